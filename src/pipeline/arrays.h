/* The masks, bounds and starting volume that a user gives a solver as files. */
#pragma once

#include "io/scan.h"
#include "solver/iterative.h"

struct job;

struct array_file {
    const struct job *job;
    enum array_role role;
    const char *path;
    struct scan *file; /* NULL if there is none */
    float factor;      /* from the file's unit to the result's */
};

bool array_file_open(struct array_file *array, const struct job *job, enum array_role role,
                     const char *path, struct error *error);

/* Refuses a file whose shape does not fit the job's grid or detector, or whose values cannot be
 * given the result's unit. */
bool array_file_source(struct array_file *array, struct array_source *source, struct error *error);
