/* Reads a few rows of some frames, for what must be known before the run is planned. */
#pragma once

#include "correct/center.h"
#include "estimate/samples.h"
#include "pipeline/machine.h"

struct job;

struct probe {
    const struct job *job;
    const struct machine *machine;
    bool is_exact; /* all flats and darks are applied, and bad samples are left as NaN */
};

/* Picks up to `most` of so many indices, evenly spread. */
struct index_list probe_spread(size_t count, size_t most, size_t *indices);

/* The raw samples of a stack, in up to so many columns, evenly spread. Those that are not finite
 * become NaN. The caller frees the values, even on failure. */
bool probe_samples(const struct probe *probe, enum stack_role role, struct index_list frames,
                   struct index_list rows, size_t most_columns, struct samples *samples,
                   struct error *error);

/* Gets the attenuation of some of the listed views, from the one at `first` on. It is called from
 * many threads, and `worker` is as in workers.h. */
typedef void probe_consumer(void *context, size_t first, size_t worker, struct samples attenuation);

/* Corrects rows of the unbinned detector, a batch of views at a time. It does so on the CPU, so
 * that the estimates are the same whichever device reconstructs. */
bool probe_correct(const struct probe *probe, struct index_list views, struct index_list rows,
                   probe_consumer *consume, void *context, struct error *error);

/* The same as a center_reader, which takes a struct probe. */
bool probe_read(void *context, struct index_list views, struct index_list rows, float *result,
                struct error *error);
