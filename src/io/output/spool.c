#include "io/output/spool.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/workers.h"
#include "io/output/extremes.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_BYTES MIB

struct spool {
    const struct staging *staging;
    const struct volume_description *volume;
    struct extremes extremes;
    spool_taker *take;
    void *context;
    bool holds[]; /* for each slice */
};

struct spool *spool_create(const struct staging *staging, const struct volume_description *volume,
                           struct error *error)
{
    struct spool *spool = memory_alloc(1, sizeof *spool + volume->nz * sizeof(bool), error);
    if (!spool)
        return NULL;
    spool->staging = staging;
    spool->volume = volume;
    spool->extremes = NO_EXTREMES;
    return spool;
}

/* A file for each slice, as most file systems let one thread at a time write to a file. */
static struct name path_of(const struct spool *spool, size_t slice)
{
    return destination_path(&spool->staging->destination,
                            name_printf(PARTIAL_SUFFIX "/floats_%zu", slice).text);
}

struct spooled_slice {
    struct spool *spool;
    int descriptor;
    float *piece; /* for reading */
};

static bool put_piece(void *context, struct range rows, const void *floats, struct error *error)
{
    const struct spooled_slice *slice = context;
    struct spool *spool = slice->spool;
    const size_t nx = spool->volume->nx, count = range_length(rows) * nx;
    extremes_take(&spool->extremes, floats, count);
    return file_write_at(slice->descriptor, staging_name(spool->staging), floats,
                         count * sizeof(float), rows.begin * nx * sizeof(float), error);
}

bool spool_put(struct spool *spool, size_t slice, const struct sample_source *floats,
               struct error *error)
{
    struct spooled_slice file = {spool, creat(path_of(spool, slice).text, DEFFILEMODE), NULL};
    if (file.descriptor < 0)
        return staging_write_failure(spool->staging, error);
    spool->holds[slice] = true;
    const bool ok = sample_source_pour(floats, spool->volume->ny, put_piece, &file, error);
    return staging_close(spool->staging, file.descriptor, ok, error);
}

void spool_remember(struct spool *spool, struct ledger *ledger)
{
    extremes_remember(&spool->extremes, ledger);
}

bool spool_check(const struct spool *spool, size_t slice, struct error *error)
{
    return stored_check_length(path_of(spool, slice).text,
                               spool->volume->ny * spool->volume->nx * sizeof(float), error);
}

void spool_adopt(struct spool *spool, size_t slice)
{
    spool->holds[slice] = true;
}

/* The same float, as the number that the record shows; so --range with it repeats the run. */
static double as_recorded(double value)
{
    return 0 + strtod(name_printf("%.9g", value).text, NULL);
}

/* Nothing is clipped, as the few densest voxels may be what the user is looking for. */
struct value_range spool_range(const struct spool *spool)
{
    struct value_range range = extremes_join(&spool->extremes, spool->staging->comm);
    if (range.low == range.high)
        range.high += fmax(fabs(range.low), 1);
    return (struct value_range){as_recorded(range.low), as_recorded(range.high)};
}

static const float *fetch_piece(void *context, struct range rows, struct error *error)
{
    const struct spooled_slice *slice = context;
    const size_t row_bytes = slice->spool->volume->nx * sizeof(float);
    const bool ok =
        file_read_at(slice->descriptor, staging_name(slice->spool->staging), slice->piece,
                     range_length(rows) * row_bytes, rows.begin * row_bytes, error);
    return ok ? slice->piece : NULL;
}

static bool drain_slice(void *context, size_t slice, size_t worker, struct error *error)
{
    (void)worker;
    struct spool *spool = context;
    if (!spool->holds[slice])
        return true;
    if (!staging_may_go_on(spool->staging, error))
        return false;
    const struct name path = path_of(spool, slice);
    struct spooled_slice file = {spool, open(path.text, O_RDONLY | O_CLOEXEC), NULL};
    if (file.descriptor < 0)
        return staging_write_failure(spool->staging, error);
    const size_t row_bytes = spool->volume->nx * sizeof(float);
    const struct slice_source source = {size_divide_up(PIECE_BYTES, row_bytes), fetch_piece, &file};
    file.piece = memory_alloc_aligned(source.piece_rows * row_bytes, error);
    const bool ok = file.piece && spool->take(spool->context, slice, &source, error);
    free(file.piece);
    close(file.descriptor);
    if (!spool->staging->has_saved_slices)
        unlink(path.text);
    return ok;
}

bool spool_drain(struct spool *spool, spool_taker *take, void *context, struct error *error)
{
    spool->take = take;
    spool->context = context;
    return workers_run(spool->volume->threads, spool->volume->nz, drain_slice, spool, error);
}
