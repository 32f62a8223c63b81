/* A volume on its way to disk, with its preview and record. It has its name only once it is whole.
 */
#pragma once

#include "base/name.h"
#include "base/sizes.h"
#include "comm/comm.h"

/* A record begins with this, and so a later run knows that it may replace the file. */
#define RECORD_MARK "; Written by raysum"

enum depth { DEPTH_FLOAT, DEPTH_16, DEPTH_8 };

struct value_range {
    double low, high;
};

struct storage_request {
    enum depth depth;
    struct value_range range; /* that whole numbers span; if empty, that of the volume's values */
};

/* Where to write, and what must not be harmed. */
struct output_target {
    const char *path; /* its ending picks the format */
    bool overwrite, resume;
    const char *const *inputs;
    size_t input_count;
    /* The --config file, or NULL. It is an input too, unless it is this output's own record. */
    const char *config;
    struct storage_request storage;
    const char *hints; /* for MPI-IO, as KEY=VALUE,...; or NULL */
    bool picture_only; /* writes PATH.png and nothing else */
};

/* A setting that the run used. */
struct parameter {
    const char *name;
    const char *text;      /* NULL if it is numbers */
    const double *numbers; /* one is stored as a scalar */
    size_t count;
    const char *units; /* may be NULL */
};

/* A stack whose slices show one place, each with another value of a setting. */
struct series {
    const char *option; /* as it is typed, without the dashes before it */
    const char *name;   /* as a parameter */
    const char *units;  /* may be NULL */
    const double *values;
    const char *const *labels; /* the values as the option takes them */
};

struct volume_description {
    size_t nx, ny, nz;
    bool in_millimetres;     /* if not, the unit of length is a pixel of the unbinned detector */
    bool is_back_projection; /* unfiltered, so its values are lengths and not attenuation */
    double voxel;
    double first_x, first_y, first_z; /* the place of voxel [0][0][0]; y falls as the rows go on */
    const struct series *series;      /* NULL if the slices lie above each other */
    size_t threads;                   /* for the work that is left once all slices are in */
    const char *scan;                 /* the path of the input */
    const struct parameter *parameters;
    size_t parameter_count;
    const char *record;                     /* the text of the .ini file */
    bool (*is_of_machine)(const char *key); /* of the record; such may differ in a resumed run */

    /* The caller's numbers that add up over the written slices and the ranks. They are saved with
     * the slices, and restored to rank 0. Only a volume that has them can be saved or resumed. */
    double *tallies;
    size_t tally_count;

    /* A solver's, before its first iteration and after each. Only the count need be known at first;
     * output_finish reads the values, on rank 0. */
    const double *residuals;
    size_t residual_count;
};

/* Gives a slice piece by piece, so that no thread has to hold a whole one. */
struct slice_source {
    size_t piece_rows;
    /* Returns at most piece_rows rows, which last until the next call. */
    const float *(*fetch)(void *context, struct range rows, struct error *error);
    void *context;
};

struct output;

/* Refuses, without touching anything, a target that output_create would refuse. */
bool output_check(const struct output_target *target, struct error *error);

/* The room that the output needs on its disk, for a target that output_check takes. */
size_t output_bytes(const struct output_target *target, const struct volume_description *volume);

/* Collective; the ranks agree on the result. Both arguments must outlast the output. */
struct output *output_create(const struct comm *comm, const struct output_target *target,
                             const struct volume_description *volume, struct error *error);

/* Many threads may call it at a time. Some rank must write each slice once. */
bool output_write_slice(struct output *output, size_t slice, const struct slice_source *source,
                        struct error *error);

/* Collective; the ranks agree on the result. If `ok` on every rank, syncs the output and gives it
 * its name. If not, keeps the first error, and removes what was written unless work was saved.
 * Frees the output. */
bool output_finish(struct output *output, bool ok, struct error *error);

/* Saving and resuming */

/* In place of output_check for a run that resumes, and so may find its output finished. */
bool output_check_to_resume(const struct output_target *target, struct error *error);

/* Collective; the ranks agree. Gives their names to any whole products that a killed run left, and
 * finds out whether this very volume is finished. Refuses another, unless it may be replaced. */
bool output_find_whole(const struct comm *comm, const struct output_target *target,
                       const struct volume_description *volume, bool *whole, struct error *error);

/* Adds the remedy to an error in the saved work, and returns false. */
bool output_refuse_saved(const struct output_target *target, struct error *error);

/* On rank 0: the other version of raysum whose saved work this run has taken over, or NULL. None of
 * its slices are kept, as this version may make them differently. */
const char *output_other_version(const struct output *output);

/* Straight after output_create or output_save: whether the slice is safe on the disk. */
bool output_was_saved(const struct output *output, size_t slice);

/* A file in this folder counts as saved work too. */
struct name output_saved_folder(const struct output *output);

/* Notes what this rank has written, at a time when no slice is under way. */
bool output_take_stock(struct output *output, size_t *slices, struct error *error);

/* Collective; the ranks agree. Syncs and records the slices so noted. Writing may go on beside it.
 */
bool output_save(struct output *output, struct error *error);
