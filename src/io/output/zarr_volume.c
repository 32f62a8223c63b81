/* Cuts slices into the chunks of an OME-Zarr's first level. */
#include "base/file.h"
#include "base/memory.h"
#include "io/output/zarr.h"

#include <stdlib.h>
#include <string.h>

static bool is_a_part(const char *path)
{
    const char *name = name_last(path);
    return strspn(name, "0123456789") == strlen(name) || strcmp(name, ".zgroup") == 0 ||
           strcmp(name, ".zattrs") == 0 || strcmp(name, ".zarray") == 0;
}

static const struct product zarr_product = {
    .suffix = "", .is_folder = true, .is_ours = is_a_part, .is_our_tree = zarr_is_ours};

/* A shell completes the name of an earlier output with a slash. */
static bool accepts(const char *path)
{
    return name_ends_in(name_trim(path).text, ".zarr");
}

static size_t bytes(const struct stored_volume *stored)
{
    const struct zarr zarr = zarr_plan(stored);
    size_t total = 0;
    for (const struct zarr_level *level = zarr.levels; level < zarr.levels + zarr.level_count;
         level++)
        total += level->sides[ZARR_Z] * zarr_chunks_along(level, ZARR_Y) *
                 zarr_chunks_along(level, ZARR_X) * zarr_chunk_bytes(&zarr, level);
    return total;
}

static bool close_writer(void *context, bool ok, struct error *error)
{
    struct zarr *zarr = context;
    ok = staging_close_folder(zarr->stored->staging, zarr->folder, ok, error);
    free(zarr);
    return ok;
}

static void *open_writer(const struct stored_volume *stored, struct error *error)
{
    struct zarr plan = zarr_plan(stored), *zarr = NULL;
    if (staging_open_folder(stored->staging, &zarr_product, &plan.folder, error))
        zarr = memory_copy(&plan, 1, sizeof plan, error);
    if (comm_agree(stored->staging->comm, zarr, error))
        return zarr;
    staging_close_folder(stored->staging, plan.folder, false, error);
    free(zarr);
    return NULL;
}

struct zarr_slice {
    const struct zarr *zarr;
    size_t slice;
    char *lines; /* room for a chunk */
};

/* `samples` begin with the first of `rows`, which lie in one chunk. */
static bool put_part(const struct zarr_slice *slice, struct range rows, size_t across,
                     const char *samples, struct error *error)
{
    const struct zarr *zarr = slice->zarr;
    const struct staging *staging = zarr->stored->staging;
    const size_t *chunk = zarr->levels->chunk;
    const size_t row_bytes = stored_row_bytes(zarr->stored);
    const size_t line_bytes = chunk[ZARR_X] * sample_size(zarr->stored->encoding.type);
    const struct range filled = range_piece((struct range){0, row_bytes}, across, line_bytes);
    for (size_t row = 0; row < range_length(rows); row++) {
        char *line = slice->lines + row * line_bytes;
        memcpy(line, samples + row * row_bytes + filled.begin, range_length(filled));
        memset(line + range_length(filled), 0, line_bytes - range_length(filled));
    }

    const size_t place[] = {slice->slice, rows.begin / chunk[ZARR_Y], across};
    const size_t first_line = rows.begin % chunk[ZARR_Y];
    const int descriptor = zarr_open_chunk(zarr, zarr->levels, place, first_line == 0);
    if (descriptor < 0)
        return staging_write_failure(staging, error);
    const bool ok = file_write_at(descriptor, staging_name(staging), slice->lines,
                                  range_length(rows) * line_bytes, first_line * line_bytes, error);
    return staging_close(staging, descriptor, ok, error);
}

static bool put_piece(void *context, struct range rows, const void *samples, struct error *error)
{
    const struct zarr_slice *slice = context;
    const struct zarr_level *level = slice->zarr->levels;
    const size_t row_bytes = stored_row_bytes(slice->zarr->stored);
    for (struct range band = {rows.begin, 0}; band.begin < rows.end; band.begin = band.end) {
        band.end = size_min(size_round_up(band.begin + 1, level->chunk[ZARR_Y]), rows.end);
        const char *first = (const char *)samples + (band.begin - rows.begin) * row_bytes;
        for (size_t across = 0; across < zarr_chunks_along(level, ZARR_X); across++)
            if (!put_part(slice, band, across, first, error))
                return false;
    }
    return true;
}

static bool write_slice(void *context, size_t number, const struct sample_source *source,
                        struct error *error)
{
    const struct zarr *zarr = context;
    struct zarr_slice slice = {zarr, number,
                               memory_alloc_aligned(zarr_chunk_bytes(zarr, zarr->levels), error)};
    const bool ok = slice.lines &&
                    sample_source_pour(source, zarr->stored->volume->ny, put_piece, &slice, error);
    free(slice.lines);
    return ok;
}

static bool check_slice(const struct stored_volume *stored, const char *path, size_t slice,
                        struct error *error)
{
    const struct zarr zarr = zarr_plan(stored);
    const struct zarr_level *level = zarr.levels;
    for (size_t down = 0; down < zarr_chunks_along(level, ZARR_Y); down++)
        for (size_t across = 0; across < zarr_chunks_along(level, ZARR_X); across++) {
            const struct name chunk = zarr_chunk_name(level, (size_t[]){slice, down, across});
            if (!stored_check_length(name_printf("%s/%s", path, chunk.text).text,
                                     zarr_chunk_bytes(&zarr, level), error))
                return false;
        }
    return true;
}

static bool complete(void *context, struct error *error)
{
    const struct zarr *zarr = context;
    return zarr_build_pyramid(zarr, error) &&
           (zarr->stored->staging->comm->rank != 0 || zarr_write_metadata(zarr, error));
}

const struct volume_format zarr_volume_format = {.product = &zarr_product,
                                                 .accepts = accepts,
                                                 .bytes = bytes,
                                                 .open = open_writer,
                                                 .write_slice = write_slice,
                                                 .check_slice = check_slice,
                                                 .has_identity = zarr_has_identity,
                                                 .complete = complete,
                                                 .close = close_writer};
