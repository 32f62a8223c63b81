/* The sums of a block of voxels, which stay in the outer caches while the views pass by.
 *
 * A block is made of square tiles, and a tile of patches. A patch is a stack (stack.h) of LANES
 * voxels in two rows. */
#pragma once

#include "cpu/kernels/stack.h"
#include "cpu/kernels/viewing.h"

enum {
    TILE_PATCHES = TILE_SIDE * TILE_SIDE / LANES,
    PATCHES_ACROSS = TILE_SIDE / HALF,
    MOST_TILES = (PLANAR_BLOCK_SIDE / TILE_SIDE) * (PLANAR_BLOCK_SIDE / TILE_SIDE),
    MOST_RUNS = PLANAR_BLOCK_SIDE / LANES, /* in a row of a block */
    MOST_SLICES = SPATIAL_BLOCK_HEIGHT,
    SLICES_AHEAD = 8, /* a row is fetched so many slices before it is written */
};

_Static_assert(SPATIAL_BLOCK_SIDE <= PLANAR_BLOCK_SIDE && (int)CPU_PROJECTOR_SLICES <= MOST_SLICES,
               "these are the largest blocks");

struct block {
    const struct share *share;
    struct stack stack;
    size_t width, height, tiles_across;
    size_t tile_count;
    struct tile {
        size_t x, y;     /* within the block */
    } tiles[MOST_TILES]; /* those that meet the circle */
};

INLINE void block_init(struct block *block, const struct share *share, struct stack stack)
{
    block->share = share;
    block->stack = stack;
    block->width = range_length(share->voxels[X]);
    block->height = range_length(share->voxels[Y]);
    block->tiles_across = size_round_up(block->width, WIDEST_VECTOR) / TILE_SIDE;
    block->tile_count = 0;
    for (size_t y = 0; y < block->height; y += TILE_SIDE)
        for (size_t x = 0; x < block->width; x += TILE_SIDE)
            if (circle_touches(share->projection->circle, (double)(share->voxels[X].begin + x),
                               (double)(share->voxels[Y].begin + y), TILE_SIDE))
                block->tiles[block->tile_count++] = (struct tile){x, y};
}

INLINE float *block_sums(const struct block *block, size_t x, size_t y)
{
    const size_t tile = y / TILE_SIDE * block->tiles_across + x / TILE_SIDE;
    const size_t patch = y % TILE_SIDE / 2 * PATCHES_ACROSS + x % TILE_SIDE / HALF;
    return block->share->workspace + (tile * TILE_PATCHES + patch) * stack_floats(block->stack) +
           (y % 2 * HALF + x % HALF) * block->stack.cell;
}

/* From a voxel of the volume on, in the block's slices. */
INLINE struct run block_run(const struct block *block, size_t x, size_t y, struct range chord,
                            bool add)
{
    const struct share *share = block->share;
    const struct projection *projection = share->projection;
    const size_t nx = projection->size.nx, ny = projection->size.ny;
    const ints at = (int32_t)x + lane_numbers();
    const floats gains = projection->gains
                             ? floats_load_padded(projection->gains + y * nx, at[0], nx)
                             : floats_repeat(1);
    return (struct run){.values = share->result + (share->voxels[Z].begin * ny + y) * nx + x,
                        .count = size_min(LANES, share->voxels[X].end - x),
                        .slice_stride = ny * nx,
                        .wanted = (at >= (int32_t)chord.begin) & (at < (int32_t)chord.end),
                        .factor = gains * projection->scale,
                        .add = add};
}

/* One slice after another. Slices often lie a power of two apart, and written side by side they
 * would drive each other out of the same sets of the cache. */
OUTLINE void block_write_row(const struct block *block, size_t row, bool add)
{
    const struct share *share = block->share;
    const size_t y = share->voxels[Y].begin + row, nx = share->projection->size.nx;
    const size_t count = size_divide_up(block->width, LANES), slices = block->stack.slices;
    const struct range chord = viewing_chord(share->projection->circle, y);
    struct run runs[MOST_RUNS];
    floats sums[MOST_RUNS][MOST_SLICES + 1]; /* odd, for the same reason */
    for (size_t run = 0, x = 0; run < count; run++, x += LANES) {
        runs[run] = block_run(block, share->voxels[X].begin + x, y, chord, add);
        stack_unpack(block->stack, block_sums(block, x, row), block_sums(block, x + HALF, row),
                     sums[run]);
    }
    const ptrdiff_t stride = (ptrdiff_t)(nx * share->projection->size.ny);
    const ptrdiff_t lead = (ptrdiff_t)size_min(SLICES_AHEAD, slices);
    const ptrdiff_t to_next_row = (ptrdiff_t)nx + (lead - (ptrdiff_t)slices) * stride;
    for (size_t slice = 0; slice < slices; slice++) {
        const ptrdiff_t ahead = slice + SLICES_AHEAD < slices ? lead * stride : to_next_row;
        for (size_t run = 0; run < count; run++)
            put_slice(&runs[run], slice, sums[run][slice], ahead);
    }
}

typedef void views_function(const struct block *block, struct range views);

/* A float that takes many small terms drifts, so the sums move on into the volume after each pass
 * of so many views. */
OUTLINE void block_project(const struct share *share, struct stack stack, views_function *add_views,
                           size_t pass_views)
{
    struct block block;
    block_init(&block, share, stack);
    const float *end = block_sums(&block, 0, size_round_up(block.height, TILE_SIDE));
    const struct range views = {0, block.tile_count > 0 ? share->projection->size.views : 0};
    for (size_t pass = 0; pass == 0 || pass * pass_views < views.end; pass++) {
        memset(share->workspace, 0, (size_t)(end - share->workspace) * sizeof(float));
        add_views(&block, range_piece(views, pass, pass_views));
        for (size_t row = 0; row < block.height; row++)
            block_write_row(&block, row, pass > 0 || share->projection->add);
    }
}
