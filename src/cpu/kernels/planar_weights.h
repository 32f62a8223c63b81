/* The taps of a tile of voxels in a group of views, for each kind of planar back projection. */
#pragma once

#include "cpu/kernels/block.h"
#include "cpu/kernels/taps.h"

/* Those views of a group in which the block meets the detector. */
struct group {
    size_t count;
    bool backwards; /* through the tiles: every other group starts on sums that are still cached */
    size_t views[GROUP_VIEWS];
    struct range shadows[GROUP_VIEWS]; /* a window adds MARGIN columns on each side */
    struct {
        double x[GROUP_VIEWS], y[GROUP_VIEWS], constant[GROUP_VIEWS];
    } column, depth;
    float lowest[GROUP_VIEWS], highest[GROUP_VIEWS]; /* columns that may be a tap's left one */
    float column_zero[GROUP_VIEWS];                  /* which cell of the table it would be */
};

/* A function of a voxel's place in its tile, for each view. */
struct on_tile {
    float x[GROUP_VIEWS], y[GROUP_VIEWS], constant[GROUP_VIEWS];
};

/* Columns count from an anchor near the tile, so that floats hold them well. A tile does not move
 * with the size of its block, and so neither do the roundings. */
struct anchored {
    struct on_tile column, depth;
    float anchor[GROUP_VIEWS];
    float lowest[GROUP_VIEWS], highest[GROUP_VIEWS], place[GROUP_VIEWS];
    float reach[GROUP_VIEWS]; /* of BACK_TRANSPOSE: no ray further from a voxel's own weighs it */
    float last_x, last_y;     /* of the voxels within the grid; the others repeat these */
};

/* Constants, once these functions are inlined. */
struct beam_form {
    enum back_weights weights;
    bool divergent;
};

/* A ray t columns from that of a voxel weighs it if |t| depth < max(|dN/dx|, |dN/dy|), where N is
 * the column's numerator counted from that ray. This bounds t over the tile. */
INLINE void find_reach(struct anchored *tile, size_t view)
{
    const floats zero = {0};
    const floats x = floats_abs(floats_load(tile->column.x + view)),
                 y = floats_abs(floats_load(tile->column.y + view));
    const floats depth_x = floats_load(tile->depth.x + view),
                 depth_y = floats_load(tile->depth.y + view);
    const floats nearest = floats_load(tile->depth.constant + view) +
                           tile->last_x * floats_min(depth_x, zero) +
                           tile->last_y * floats_min(depth_y, zero);
    const floats turn = floats_max(floats_abs(depth_x), floats_abs(depth_y));
    const floats spread =
        (floats_abs(floats_load(tile->column.constant + view)) + (TILE_SIDE - 1) * (x + y)) /
        nearest;
    floats_store(tile->reach + view,
                 floats_select(nearest > turn,
                               (floats_max(x, y) + spread * turn) / (nearest - turn),
                               floats_repeat(INFINITY)));
}

typedef double doubles
    __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

/* Macros, as no register holds such a vector for a call. */
#define DOUBLES_AT(address) (*(const doubles *)(address))
#define NARROWED(values) CONVERTED(values, floats)

/* For LANES views, from `view` on. */
INLINE void anchor_views(const struct block *block, const struct group *group, struct tile corner,
                         size_t view, struct anchored *tile, struct beam_form form)
{
    const double x = (double)(block->share->voxels[X].begin + corner.x),
                 y = (double)(block->share->voxels[Y].begin + corner.y);
    const doubles zero = {0};
    const doubles column_x = DOUBLES_AT(group->column.x + view),
                  column_y = DOUBLES_AT(group->column.y + view),
                  depth_x = form.divergent ? DOUBLES_AT(group->depth.x + view) : zero,
                  depth_y = form.divergent ? DOUBLES_AT(group->depth.y + view) : zero;
    const doubles column = DOUBLES_AT(group->column.constant + view) + x * column_x + y * column_y;
    const doubles depth = form.divergent
                              ? DOUBLES_AT(group->depth.constant + view) + x * depth_x + y * depth_y
                              : zero + 1;
    const floats anchor = floats_floor(floats_clamp(NARROWED(column) / NARROWED(depth), 0,
                                                    (float)block->share->projection->size.columns));
    const doubles from = CONVERTED(form.weights == BACK_NEAREST ? anchor - 0.5F : anchor, doubles);
    floats_store(tile->column.x + view, NARROWED(column_x - from * depth_x));
    floats_store(tile->column.y + view, NARROWED(column_y - from * depth_y));
    floats_store(tile->column.constant + view, NARROWED(column - from * depth));
    floats_store(tile->depth.x + view, NARROWED(depth_x));
    floats_store(tile->depth.y + view, NARROWED(depth_y));
    floats_store(tile->depth.constant + view, NARROWED(depth));
    floats_store(tile->anchor + view, anchor);
    floats_store(tile->lowest + view, floats_load(group->lowest + view) - anchor);
    floats_store(tile->highest + view, floats_load(group->highest + view) - anchor);
    floats_store(tile->place + view,
                 (floats_load(group->column_zero + view) + anchor) * (float)block->stack.cell);
}

INLINE void anchor_tile(const struct block *block, const struct group *group, struct tile corner,
                        struct anchored *tile, struct beam_form form)
{
    tile->last_x = (float)size_min(TILE_SIDE, block->width - corner.x) - 1;
    tile->last_y = (float)size_min(TILE_SIDE, block->height - corner.y) - 1;
    for (size_t view = 0; view < group->count; view += LANES) {
        anchor_views(block, group, corner, view, tile, form);
        if (form.weights == BACK_TRANSPOSE)
            find_reach(tile, view);
    }
}

/* LANES voxels in one view. They fall on column / depth. */
struct patch {
    floats column, depth;
};

INLINE floats on_tile_at(const struct on_tile *map, size_t view, floats x, floats y)
{
    return floats_fma(
        x, floats_repeat(map->x[view]),
        floats_fma(y, floats_repeat(map->y[view]), floats_repeat(map->constant[view])));
}

/* These two set the weights, and return the left column. */
INLINE floats weigh_interpolation(const struct anchored *tile, size_t view, struct patch patch,
                                  struct tap *tap, struct beam_form form)
{
    const floats inverse = form.divergent ? 1 / patch.depth : floats_repeat(1);
    const floats position =
        floats_clamp(patch.column * inverse, tile->lowest[view], tile->highest[view]);
    const floats left = floats_floor(position);
    const floats fraction = form.weights == BACK_NEAREST ? (floats){0} : position - left;
    tap->right = fraction * (inverse * inverse);
    if (form.divergent)
        tap->left = (1 - fraction) * (inverse * inverse);
    return left;
}

/* Joseph's weight, but for a factor that the ray's column has already taken (see scale_window). */
INLINE floats joseph_weight(const struct anchored *tile, size_t view, struct patch patch,
                            floats column, struct beam_form form)
{
    floats width = floats_repeat(tile->reach[view]);
    if (form.divergent)
        width = floats_max(floats_abs(tile->column.x[view] - column * tile->depth.x[view]),
                           floats_abs(tile->column.y[view] - column * tile->depth.y[view]));
    return floats_max(width - floats_abs(patch.column - column * patch.depth), (floats){0});
}

/* Each round takes two more of the columns within reach. */
INLINE floats weigh_transpose(const struct anchored *tile, size_t view, struct patch patch,
                              float round, struct tap *tap, struct beam_form form)
{
    const floats before = floats_clamp(patch.column / patch.depth - tile->reach[view],
                                       -1 - tile->anchor[view], (float)MAX_COLUMNS);
    const floats left = floats_floor(before) + (1 + 2 * round);
    tap->left = joseph_weight(tile, view, patch, left, form);
    tap->right = joseph_weight(tile, view, patch, left + 1, form);
    return floats_clamp(left, tile->lowest[view], tile->highest[view]);
}

/* Fills a tap for each patch and each view that takes part in the round, and counts those views. */
INLINE size_t find_taps(const struct anchored *restrict tile, size_t views, float round, float cell,
                        struct tap taps[restrict TILE_PATCHES][GROUP_VIEWS], struct beam_form form)
{
    floats x[TILE_PATCHES], y[TILE_PATCHES];
    UNROLLED
    for (int patch = 0; patch < TILE_PATCHES; patch++) {
        x[patch] = floats_min(floats_of(lane_numbers() % HALF + patch % PATCHES_ACROSS * HALF),
                              floats_repeat(tile->last_x));
        y[patch] = floats_min(floats_of(lane_numbers() / HALF + patch / PATCHES_ACROSS * 2),
                              floats_repeat(tile->last_y));
    }
    size_t count = 0;
    for (size_t view = 0; view < views; view++) {
        if (form.weights == BACK_TRANSPOSE && !(round < tile->reach[view]))
            continue;
        UNROLLED
        for (int i = 0; i < TILE_PATCHES; i++) {
            const struct patch patch = {on_tile_at(&tile->column, view, x[i], y[i]),
                                        form.divergent ? on_tile_at(&tile->depth, view, x[i], y[i])
                                                       : floats_repeat(1)};
            struct tap *tap = &taps[i][count];
            const floats left = form.weights == BACK_TRANSPOSE
                                    ? weigh_transpose(tile, view, patch, round, tap, form)
                                    : weigh_interpolation(tile, view, patch, tap, form);
            tap->place.vector = ints_of(left * cell + tile->place[view]);
        }
        count++;
    }
    return count;
}
