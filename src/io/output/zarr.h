/* A volume as OME-Zarr 0.4: an array for each level of a pyramid, in uncompressed chunks that are
 * one slice deep, so that no two threads or ranks share a file. */
#pragma once

#include "io/output/volume_format.h"

enum { ZARR_Z, ZARR_Y, ZARR_X, ZARR_AXES };
enum { ZARR_MOST_LEVELS = 20 }; /* halving ends the longest axis before that */

struct zarr_level {
    size_t number;
    size_t sides[ZARR_AXES], chunk[ZARR_AXES];
    size_t joined[ZARR_AXES]; /* the voxels of level 0 along one of this level's */
};

struct zarr {
    const struct stored_volume *stored;
    int folder;
    size_t level_count;
    struct zarr_level levels[ZARR_MOST_LEVELS];
};

static inline size_t zarr_chunks_along(const struct zarr_level *level, int axis)
{
    return size_divide_up(level->sides[axis], level->chunk[axis]);
}

static inline size_t zarr_chunk_voxels(const struct zarr_level *level)
{
    return level->chunk[ZARR_Y] * level->chunk[ZARR_X];
}

/* Chunks along an edge are as large as the others. */
static inline size_t zarr_chunk_bytes(const struct zarr *zarr, const struct zarr_level *level)
{
    return zarr_chunk_voxels(level) * sample_size(zarr->stored->encoding.type);
}

static inline struct name zarr_chunk_name(const struct zarr_level *level,
                                          const size_t place[ZARR_AXES])
{
    return name_printf("%zu/%zu/%zu/%zu", level->number, place[0], place[1], place[2]);
}

/* zarr_pyramid.c */

/* Works out the levels; the folder is not open. */
struct zarr zarr_plan(const struct stored_volume *stored);

/* Returns a descriptor for reading or writing, or -1 with errno. A new chunk is all zeros. */
int zarr_open_chunk(const struct zarr *zarr, const struct zarr_level *level,
                    const size_t place[ZARR_AXES], bool create);

/* Collective; the ranks agree on the result. Makes each further level from the one before. */
bool zarr_build_pyramid(const struct zarr *zarr, struct error *error);

/* zarr_metadata.c */

/* For one rank, once every level has its folder. */
bool zarr_write_metadata(const struct zarr *zarr, struct error *error);

bool zarr_is_ours(const char *folder);
bool zarr_has_identity(const struct stored_volume *stored, const char *folder);
