/* What a format must provide for output.c to write volumes in it. */
#pragma once

#include "io/output/encoding.h"
#include "io/output/ledger.h"
#include "io/output/provenance.h"

#include <sys/stat.h>

/* As a slice_source, but in the samples that are to be stored. */
struct sample_source {
    size_t piece_rows;
    const void *(*fetch)(void *context, struct range rows, struct error *error);
    void *context;
};

/* What a writer is to store, and where. */
struct stored_volume {
    const struct staging *staging;
    const struct volume_description *volume;
    struct encoding encoding;
    const char *record;
    struct provenance provenance;
    bool reopens; /* the product holds saved slices, and `remember` will follow `open` */
};

struct volume_format {
    const struct product *product;
    const struct product *companion; /* a second file of the format's own, or NULL */
    bool floats_only;
    bool (*accepts)(const char *path);

    /* The room that the samples take, if it is more than their own. May be NULL. */
    size_t (*bytes)(const struct stored_volume *stored);

    /* Collective; the ranks agree on the result. Returns the writer that the others take. `stored`
     * outlasts it. */
    void *(*open)(const struct stored_volume *stored, struct error *error);

    /* Many threads may call it at a time. It fetches every row. */
    bool (*write_slice)(void *writer, size_t slice, const struct sample_source *source,
                        struct error *error);

    /* Lists what a writer that reopens must know, as peaks. May be NULL. */
    void (*remember)(void *writer, struct ledger *ledger);

    /* Refuses a slice that an earlier run wrote to the product at `path`, if it is gone or cut
     * short. A product that is one file has its full length from the start, and answers for all
     * slices. */
    bool (*check_slice)(const struct stored_volume *stored, const char *path, size_t slice,
                        struct error *error);

    /* Whether the finished product at `path` holds the identity that `stored` has. */
    bool (*has_identity)(const struct stored_volume *stored, const char *path);

    /* Collective. Adds what is known only once all slices are written. May be NULL. */
    bool (*complete)(void *writer, struct error *error);

    /* If `ok`, syncs what this rank wrote; if not, leaves the error as it is. Frees the writer. */
    bool (*close)(void *writer, bool ok, struct error *error);
};

extern const struct volume_format nexus_volume_format, tiff_volume_format, zarr_volume_format,
    raw_volume_format;

static inline bool stored_refuse_lost(const char *path, struct error *error)
{
    return BAD_INPUT(error, "%s is missing or cut short", path);
}

static inline bool stored_check_length(const char *path, size_t least_bytes, struct error *error)
{
    struct stat status;
    return (stat(path, &status) == 0 && (size_t)status.st_size >= least_bytes) ||
           stored_refuse_lost(path, error);
}

typedef bool piece_function(void *context, struct range rows, const void *samples,
                            struct error *error);

/* Gives each piece of a slice of `ny` rows to `put`, from the top. */
static inline bool sample_source_pour(const struct sample_source *source, size_t ny,
                                      piece_function *put, void *context, struct error *error)
{
    for (size_t piece = 0; piece < size_divide_up(ny, source->piece_rows); piece++) {
        const struct range rows = range_piece((struct range){0, ny}, piece, source->piece_rows);
        const void *samples = source->fetch(source->context, rows, error);
        if (!samples || !put(context, rows, samples, error))
            return false;
    }
    return true;
}

static inline size_t stored_row_bytes(const struct stored_volume *stored)
{
    return stored->volume->nx * sample_size(stored->encoding.type);
}

static inline size_t stored_slice_bytes(const struct stored_volume *stored)
{
    return stored->volume->ny * stored_row_bytes(stored);
}

static inline const char *volume_units(const struct volume_description *volume)
{
    if (volume->is_back_projection)
        return volume->in_millimetres ? "mm" : "pixel";
    return volume->in_millimetres ? "1/mm" : "1/pixel";
}

static inline const char *volume_quantity(const struct volume_description *volume)
{
    return volume->is_back_projection ? "back projection" : "linear attenuation";
}
