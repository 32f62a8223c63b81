#include "io/output/spool.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/workers.h"
#include "io/output/spread.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_BYTES MIB

/* Eight bits are too few to spend on stray voxels. Sixteen can hold them all. */
static const double CLIPPED_SHARE_IN_8_BITS = 1e-4;

struct spool {
    const struct staging *staging;
    const struct volume_description *volume;
    struct histogram *histogram;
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
    spool->histogram = histogram_create(error);
    if (spool->histogram)
        return spool;
    free(spool);
    return NULL;
}

void spool_destroy(struct spool *spool)
{
    if (spool)
        free(spool->histogram);
    free(spool);
}

/* A file for each slice, as most file systems let one thread at a time write to a file. */
static struct name path_of(const struct spool *spool, size_t slice)
{
    return destination_path(&spool->staging->destination,
                            name_printf(PARTIAL_SUFFIX "/floats_%zu", slice).text);
}

struct spooled_slice {
    const struct spool *spool;
    int descriptor;
    float *piece; /* for reading */
};

static bool put_piece(void *context, struct range rows, const void *floats, struct error *error)
{
    const struct spooled_slice *slice = context;
    const struct spool *spool = slice->spool;
    const size_t nx = spool->volume->nx, count = range_length(rows) * nx;
    return histogram_take(spool->histogram, floats, count, error) &&
           file_write_at(slice->descriptor, staging_name(spool->staging), floats,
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
    histogram_remember(spool->histogram, ledger);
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

struct value_range spool_range(struct spool *spool, enum sample_type type)
{
    return histogram_range(spool->histogram, spool->staging->comm,
                           type == SAMPLE_UINT8 ? CLIPPED_SHARE_IN_8_BITS : 0);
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
    const struct spool *spool = context;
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
