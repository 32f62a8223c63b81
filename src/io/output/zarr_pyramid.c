/* A voxel of a level is the mean of up to 2 x 2 x 2 in the level before, read back from the disk.
 */
#include "io/output/zarr.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_CHUNK_SIDE = 512, LONGEST_SIDE_OF_LAST_LEVEL = 256 };

/* Equal chunks waste the least at the edge. With even sides, none straddles two of the next level.
 */
static size_t chunk_side(size_t side)
{
    const size_t chunks = size_divide_up(side, LONGEST_CHUNK_SIDE);
    return size_min(side, size_round_up(size_divide_up(side, chunks), 2));
}

static bool halve(struct zarr_level *level, int first_axis)
{
    size_t longest = 0;
    for (int axis = first_axis; axis < ZARR_AXES; axis++) {
        longest = size_max(longest, level->sides[axis]);
        level->joined[axis] *= size_min(level->sides[axis], 2);
        level->sides[axis] = size_divide_up(level->sides[axis], 2);
        level->chunk[axis] = size_min(level->chunk[axis], level->sides[axis]);
    }
    level->number++;
    return longest > LONGEST_SIDE_OF_LAST_LEVEL;
}

struct zarr zarr_plan(const struct stored_volume *stored)
{
    const struct volume_description *volume = stored->volume;
    struct zarr zarr = {.stored = stored, .folder = -1};
    struct zarr_level level = {.sides = {volume->nz, volume->ny, volume->nx},
                               .chunk = {1, chunk_side(volume->ny), chunk_side(volume->nx)},
                               .joined = {1, 1, 1}};
    /* Viewers expect a pyramid, so even a small volume gets a second level. */
    zarr.levels[zarr.level_count++] = level;
    while (halve(&level, volume->series ? ZARR_Y : ZARR_Z) || zarr.level_count == 1)
        zarr.levels[zarr.level_count++] = level;
    return zarr;
}

int zarr_open_chunk(const struct zarr *zarr, const struct zarr_level *level,
                    const size_t place[ZARR_AXES], bool create)
{
    struct name path = zarr_chunk_name(level, place);
    if (!create)
        return openat(zarr->folder, path.text, O_RDWR | O_CLOEXEC);

    for (char *slash = path.text; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        if (mkdirat(zarr->folder, path.text, ACCESSPERMS) != 0 && errno != EEXIST)
            return -1;
    }
    const int descriptor =
        openat(zarr->folder, path.text, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0 || ftruncate(descriptor, (off_t)zarr_chunk_bytes(zarr, level)) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

struct halving {
    const struct zarr *zarr;
    const struct zarr_level *fine, *coarse;
    size_t first_chunk; /* of this rank's share */
    float *buffers;     /* for each worker */
};

/* A worker's buffers, each as large as a fine chunk of floats. */
enum { SUMS, SAMPLES, BUFFERS };

static size_t factor_along(const struct halving *halving, int axis)
{
    return halving->coarse->joined[axis] / halving->fine->joined[axis];
}

/* The fine chunks under a coarse one. */
static struct range parts_along(const struct halving *halving, const size_t place[ZARR_AXES],
                                int axis)
{
    return range_piece((struct range){0, zarr_chunks_along(halving->fine, axis)}, place[axis],
                       factor_along(halving, axis));
}

static size_t filled_along(const struct zarr_level *level, const size_t place[ZARR_AXES], int axis)
{
    return range_length(
        range_piece((struct range){0, level->sides[axis]}, place[axis], level->chunk[axis]));
}

/* A last column that has no partner counts twice. */
static inline void add_pairs(const void *row, enum sample_type type, size_t columns, float weight,
                             float *restrict sums)
{
    for (size_t x = 0; x < columns / 2; x++)
        sums[x] += weight * (sample_load(row, type, 2 * x) + sample_load(row, type, 2 * x + 1));
    if (columns % 2)
        sums[columns / 2] += weight * 2 * sample_load(row, type, columns - 1);
}

static bool add_part(const struct halving *halving, const size_t part[ZARR_AXES], size_t slices,
                     void *samples, float *sums, struct error *error)
{
    const struct zarr *zarr = halving->zarr;
    const struct zarr_level *fine = halving->fine;
    const struct staging *staging = zarr->stored->staging;
    const int descriptor = zarr_open_chunk(zarr, fine, part, false);
    if (descriptor < 0)
        return staging_write_failure(staging, error);
    const bool ok = file_read_at(descriptor, staging_name(staging), samples,
                                 zarr_chunk_bytes(zarr, fine), 0, error);
    close(descriptor);

    const enum sample_type type = zarr->stored->encoding.type;
    const size_t rows = filled_along(fine, part, ZARR_Y),
                 columns = filled_along(fine, part, ZARR_X);
    const size_t top = part[ZARR_Y] % 2 * fine->chunk[ZARR_Y] / 2;
    const size_t left = part[ZARR_X] % 2 * fine->chunk[ZARR_X] / 2;
    for (size_t y = 0; ok && y < rows; y++) {
        const size_t partners = size_min(rows - y / 2 * 2, 2);
        add_pairs((char *)samples + y * fine->chunk[ZARR_X] * sample_size(type), type, columns,
                  1 / (float)(2 * partners * slices),
                  sums + (top + y / 2) * halving->coarse->chunk[ZARR_X] + left);
    }
    return ok;
}

static bool make_chunk(void *context, size_t item, size_t worker, struct error *error)
{
    const struct halving *halving = context;
    const struct zarr *zarr = halving->zarr;
    const struct zarr_level *coarse = halving->coarse;
    const struct staging *staging = zarr->stored->staging;
    const size_t across = zarr_chunks_along(coarse, ZARR_X),
                 down = zarr_chunks_along(coarse, ZARR_Y);
    const size_t index = halving->first_chunk + item;
    const size_t place[] = {index / across / down, index / across % down, index % across};
    float *sums = halving->buffers + (worker * BUFFERS + SUMS) * zarr_chunk_voxels(halving->fine);
    void *samples =
        halving->buffers + (worker * BUFFERS + SAMPLES) * zarr_chunk_voxels(halving->fine);

    if (!staging_may_go_on(staging, error))
        return false;
    memset(sums, 0, zarr_chunk_voxels(coarse) * sizeof *sums);
    const struct range zs = parts_along(halving, place, ZARR_Z),
                       ys = parts_along(halving, place, ZARR_Y),
                       xs = parts_along(halving, place, ZARR_X);
    for (size_t z = zs.begin; z < zs.end; z++)
        for (size_t y = ys.begin; y < ys.end; y++)
            for (size_t x = xs.begin; x < xs.end; x++)
                if (!add_part(halving, (size_t[]){z, y, x}, range_length(zs), samples, sums, error))
                    return false;
    encoding_round(zarr->stored->encoding.type, sums, zarr_chunk_voxels(coarse), samples);

    const int descriptor = zarr_open_chunk(zarr, coarse, place, true);
    if (descriptor < 0)
        return staging_write_failure(staging, error);
    const bool ok = file_write_at(descriptor, staging_name(staging), samples,
                                  zarr_chunk_bytes(zarr, coarse), 0, error);
    return staging_close(staging, descriptor, ok, error);
}

bool zarr_build_pyramid(const struct zarr *zarr, struct error *error)
{
    const struct comm *comm = zarr->stored->staging->comm;
    const size_t threads = size_max(zarr->stored->volume->threads, 1);
    float *buffers = memory_alloc_aligned(
        threads * BUFFERS * zarr_chunk_voxels(zarr->levels) * sizeof(float), error);
    bool ok = comm_agree(comm, buffers, error);
    for (size_t number = 1; ok && number < zarr->level_count; number++) {
        const struct zarr_level *coarse = &zarr->levels[number];
        const size_t chunks = coarse->sides[ZARR_Z] * zarr_chunks_along(coarse, ZARR_Y) *
                              zarr_chunks_along(coarse, ZARR_X);
        const struct range share = range_share((struct range){0, chunks}, comm->rank, comm->ranks);
        struct halving halving = {zarr, coarse - 1, coarse, share.begin, buffers};
        ok = comm_agree(
            comm, workers_run(threads, range_length(share), make_chunk, &halving, error), error);
    }
    free(buffers);
    return ok;
}
