/* Reads a few corrected rows of a few views, for what must be known before the run is planned. */
#pragma once

#include "correct/center.h"
#include "pipeline/job.h"
#include "pipeline/machine.h"

struct probe {
    const struct job *job;
    const struct machine *machine;
    bool brief; /* two flats and two darks will do, and one thread to apply them */
};

/* Takes a struct probe, and fills result[view][row][column] of the unbinned detector. */
bool probe_read(void *context, struct index_list views, struct index_list rows, float *result,
                struct error *error);

/* Picks up to `most` of so many indices, evenly spread. */
struct index_list probe_spread(size_t count, size_t most, size_t *indices);
