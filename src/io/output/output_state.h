/* An output's insides, for output.c and saving.c. */
#pragma once

#include "io/output/ledger.h"
#include "io/output/preview.h"
#include "io/output/sheet.h"
#include "io/output/spool.h"

#include <stdatomic.h>

struct output {
    const struct volume_format *format; /* NULL if only the picture is written */
    struct staging staging;
    struct stored_volume stored;
    struct preview *preview; /* or, of a series, the sheet */
    struct sheet *sheet;
    struct spool *spool; /* takes the slices if the writer must wait for their range */
    void *writer;
    atomic_size_t slices_written;

    char *identity;                     /* NULL unless the volume can be resumed */
    struct other_version other_version; /* whose saved work this run took over */
    bool *written; /* for each slice, by this rank; rank 0 also answers for earlier runs */
    struct ledger ledger;
};

/* NULL if the name fits none, or only the picture is written. */
const struct volume_format *output_format(const struct output_target *target);

struct destination output_destination(const struct output_target *target);

/* Collective; the ranks agree on the result. Comes once the staging has begun. */
bool saving_begin(struct output *output, struct error *error);

/* Comes once there is a writer or a spool. */
void saving_restore(struct output *output);
