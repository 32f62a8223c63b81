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
};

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

INLINE void block_write(const struct block *block, bool add)
{
    const struct projection *projection = block->share->projection;
    const struct range *voxels = block->share->voxels;
    const size_t nx = projection->size.nx, ny = projection->size.ny;
    for (size_t y = 0; y < block->height; y++) {
        const struct range chord = viewing_chord(projection->circle, voxels[Y].begin + y);
        const size_t above = (voxels[Y].begin + y) * nx;
        float *row = block->share->result + voxels[Z].begin * ny * nx + above;
        for (size_t x = 0; x < block->width; x += LANES) {
            const ints at = (int32_t)(voxels[X].begin + x) + lane_numbers();
            const floats gains = projection->gains
                                     ? floats_load_padded(projection->gains + above, at[0], nx)
                                     : floats_repeat(1);
            stack_put(
                block->stack, block_sums(block, x, y), block_sums(block, x + HALF, y),
                (struct run){.values = row + voxels[X].begin + x,
                             .count = size_min(LANES, block->width - x),
                             .slice_stride = ny * nx,
                             .wanted = (at >= (int32_t)chord.begin) & (at < (int32_t)chord.end),
                             .factor = gains * projection->scale,
                             .add = add});
        }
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
        block_write(&block, pass > 0 || share->projection->add);
    }
}
