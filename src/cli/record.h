/* What an output says of the run that made it. */
#pragma once

#include "cli/command.h"
#include "io/output.h"

struct record {
    /* The .ini file: what was asked for as keys, and what was found as comments. */
    char *text;
    char *scan; /* the absolute path of the input; NULL if the command takes none */
    /* The settings used, named with underscores as NeXus wants. */
    struct parameter *parameters;
    size_t parameter_count;
};

/* `found` is what the run worked out for itself; each takes the place of an option of its name. The
 * record points to the numbers and units in `found` and in the invocation, so they must outlast it.
 * Destroy it even after a failure. */
bool record_create(struct record *record, const struct invocation *invocation,
                   const struct parameter *found, size_t found_count, struct error *error);

/* Makes a volume point to the record. */
void record_attach(const struct record *record, struct volume_description *volume);

void record_destroy(struct record *record);
