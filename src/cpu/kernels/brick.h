/* A copy of a box of voxels, amid zeros, laid out for the rays of one major axis. A line integral
 * is the sum of those through the bricks. */
#pragma once

#include "cpu/kernels/bilinear.h"
#include "cpu/kernels/sheet.h"
#include "cpu/kernels/stack.h"

struct brick {
    /* Planes follow each other along the major axis, their lines lie side by side `across`, and run
     * `along`. In a planar geometry the lines are the slices. */
    int major, across, along;
    struct range voxels[AXES];
    struct bounds bounds[AXES];

    /* Set by brick_load. */
    size_t sides[AXES], strides[AXES];
    struct stack stack; /* of a planar geometry */
    float *corner;
};

INLINE struct brick brick_for(int major, bool planar)
{
    const int along = planar ? X + Y - major : major == Z ? X : Z;
    return (struct brick){.major = major, .across = X + Y + Z - major - along, .along = along};
}

INLINE size_t brick_side(const struct brick *brick, int axis)
{
    return axis == brick->major ? BRICK_PLANES : axis == brick->along ? BRICK_LENGTH : BRICK_LINES;
}

/* Moves to one of the share's bricks. Returns false past the last. */
INLINE bool brick_move(struct brick *brick, const struct share *share, size_t index)
{
    for (int axis = X; axis < AXES; axis++) {
        const size_t side = brick_side(brick, axis);
        const size_t count = size_divide_up(range_length(share->voxels[axis]), side);
        if (count == 0)
            return false;
        brick->voxels[axis] = range_piece(share->voxels[axis], index % count, side);
        brick->bounds[axis] = bounds_of(brick->voxels[axis]);
        index /= count;
    }
    return index == 0;
}

/* Copies fill whole vectors. The zeros after one line or plane are those before the next. */
INLINE void brick_lay_out(struct brick *brick, const struct share *share)
{
    for (int axis = X; axis < AXES; axis++)
        brick->sides[axis] = range_length(brick->voxels[axis]);
    /* An odd pitch spreads the lines over the sets of the cache. */
    const size_t pitch = size_round_up(brick->sides[brick->along], LANES) + MARGIN + 1;
    const size_t planes = size_round_up(brick->sides[brick->major], LANES);
    const size_t lines = brick->sides[brick->across];
    size_t *strides = brick->strides, before = 0, floats_used = 0;
    if (share->planar) {
        brick->stack = stack_of(lines, lines <= HALF);
        const size_t cell = brick->stack.cell;
        strides[brick->along] = before = cell;
        strides[brick->major] = pitch * cell;
        strides[brick->across] = stack_is_thin(brick->stack) ? planes * pitch : 1;
        floats_used = planes * pitch * size_max(lines, cell);
    } else {
        strides[brick->along] = 1;
        strides[brick->across] = pitch;
        strides[brick->major] = (size_round_up(lines, LANES) + MARGIN) * pitch;
        before = pitch + 1;
        floats_used = planes * strides[brick->major];
    }
    memset(share->workspace, 0, (before + floats_used) * sizeof(float));
    brick->corner = share->workspace + before;
}

OUTLINE void brick_load(struct brick *brick, const struct share *share)
{
    const struct range *voxels = brick->voxels;
    if (brick->sides[X] != range_length(voxels[X]) || brick->sides[Y] != range_length(voxels[Y]) ||
        brick->sides[Z] != range_length(voxels[Z]))
        brick_lay_out(brick, share);
    const size_t nx = share->projection->size.nx, ny = share->projection->size.ny;
    const size_t from[AXES] = {1, nx, ny * nx}, *to = brick->strides, *sides = brick->sides;
    const int inner = to[Z] == 1 ? Z : Y, outer = Y + Z - inner;
    const float *values = share->input + voxels[Z].begin * from[Z] + voxels[Y].begin * from[Y];
    for (size_t i = 0; i < sides[outer]; i++) {
        const struct sheet sheet = {values + i * from[outer], sides[inner], nx, from[inner]};
        for (size_t line = 0; i + 1 < sides[outer] && line < sheet.lines; line++)
            prefetch_line(sheet.values + from[outer] + line * sheet.stride, voxels[X]);
        float *copy = brick->corner + i * to[outer];
        if (to[X] == 1)
            sheet_copy(sheet, (ptrdiff_t)voxels[X].begin, sides[X], copy, to[inner]);
        else
            sheet_transpose(sheet, sides[inner], (ptrdiff_t)voxels[X].begin, sides[X], copy, to[X]);
    }
}

/* The voxel from which positions count. In a planar geometry, that of the first slice. */
INLINE const float *brick_middle(const struct brick *brick, bool planar)
{
    const float *middle = brick->corner;
    for (int axis = X; axis < (planar ? Z : AXES); axis++)
        middle += brick->sides[axis] / 2 * brick->strides[axis];
    return middle;
}
