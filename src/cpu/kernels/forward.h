/* Forward projection. A brick stays in the level 2 cache while all the share's rays cross it. */
#pragma once

#include "cpu/kernels/taps.h"
#include "cpu/kernels/walk.h"

/* The share's rays from a column on, in as many rows as a stack has slices. Starts to fetch them.
 */
INLINE struct run open_run(const struct share *share, size_t view, struct range rows, size_t column)
{
    const struct projection_size *size = &share->projection->size;
    const struct run run = {
        .values = share->result + (view * size->rows + rows.begin) * size->columns + column,
        .count = size_min(LANES, share->columns.end - column),
        .slice_stride = size->columns,
        .wanted = ~(ints){0},
        .factor = floats_repeat(share->projection->scale),
        .add = true,
    };
    for (size_t row = 0; row < range_length(rows); row++)
        __builtin_prefetch(run.values + row * run.slice_stride + run.count - 1, 0, 1);
    return run;
}

/* The lanes are columns. */
OUTLINE void cast_planar(const struct share *share, const struct brick *brick,
                         const struct beam_part *beam, size_t view, struct range columns)
{
    const struct table table = {brick_middle(brick, true), brick->stack, brick->strides[Z]};
    const float cell = (float)table.stack.cell, plane_stride = (float)brick->strides[brick->major];
    const struct bounds bounds = brick->bounds[brick->along];
    for (size_t column = columns.begin / LANES * LANES; column < columns.end; column += LANES) {
        struct walk walk;
        if (!find_walk(brick, beam, (struct pixels){.column = floats_from((float)column)}, true,
                       &walk))
            continue;
        struct run run = open_run(share, view, brick->voxels[Z], column);
        run.factor *= walk.step_length;
        struct tap taps[BRICK_PLANES];
        size_t count = 0;
        floats plane = floats_repeat((float)walk.first);
        for (int i = walk.first; i <= walk.last; i++, count++, plane += 1) {
            const struct split at = split_position(track_at(walk.along, plane), bounds, false);
            taps[count].place.vector = ints_of(at.whole * cell + plane * plane_stride);
            taps[count].right = at.fraction;
        }
        floats sums[CPU_PROJECTOR_SLICES + 1]; /* stack_put loads half a vector too many */
        memset(sums, 0, stack_floats(table.stack) * sizeof(float));
        taps_add(&table, taps, count, sums, (struct tap_form){.in_a_row = true});
        stack_put(table.stack, (float *)sums, run);
    }
}

INLINE floats sum_planes(const struct brick *brick, const float *middle, const struct walk *walk,
                         bool upright)
{
    const struct plane plane = {middle, (ptrdiff_t)brick->strides[brick->across],
                                brick->bounds[brick->across], brick->bounds[brick->along]};
    const float stride = (float)brick->strides[brick->major];
    struct probe probes[BRICK_PLANES], *end = probes;
    floats at = floats_repeat((float)walk->first);
    for (int i = walk->first; i <= walk->last; i++, at += 1)
        probe_set(end++, &plane, split_position(track_at(walk->across, at), plane.across, false),
                  split_position(track_at(walk->along, at), plane.along, false), at * stride);
    floats sum = {0};
    for (const struct probe *probe = probes; probe < end; probe++)
        sum += probe_read(probe, &plane, upright);
    return sum * walk->step_length;
}

/* The lanes are rows, which in an upright view cross each plane between the same two lines. */
OUTLINE void cast_spatial(const struct share *share, const struct brick *brick,
                          const struct beam_part *beam, size_t view, struct range columns)
{
    const float *middle = brick_middle(brick, false);
    const bool upright = brick->along == Z && beam->upright;
    for (size_t piece = 0; piece * LANES < range_length(beam->shadow.rows); piece++) {
        const struct range rows = range_piece(beam->shadow.rows, piece, LANES);
        for (size_t first = columns.begin / LANES * LANES; first < columns.end; first += LANES) {
            const struct run run = open_run(share, view, rows, first);
            const struct range wanted =
                range_overlap(columns, (struct range){first, first + LANES});
            floats sums[LANES] = {0};
            for (size_t column = wanted.begin; column < wanted.end; column++) {
                const struct pixels pixels = {floats_repeat((float)column),
                                              floats_from((float)rows.begin)};
                struct walk walk;
                if (find_walk(brick, beam, pixels, false, &walk))
                    sums[column - first] = upright && walk.all_follow
                                               ? sum_planes(brick, middle, &walk, true)
                                               : sum_planes(brick, middle, &walk, false);
            }
            stack_put(stack_of(range_length(rows), false), (float *)sums, run);
        }
    }
}

/* Copies the brick only once a ray needs it. */
INLINE void cast_views(const struct share *share, struct brick *brick)
{
    const struct range box[AXES] = {brick->voxels[X], brick->voxels[Y],
                                    share->planar ? (struct range){0, 1} : brick->voxels[Z]};
    bool loaded = false;
    for (size_t view = share->views.begin; view < share->views.end; view++) {
        const struct view_matrix matrix = viewing_matrix(share, view);
        struct beam_part beam;
        if (!viewing_shadow(share, &matrix, box, 1, &beam.shadow))
            continue;
        const struct range columns = range_overlap(beam.shadow.columns, share->columns);
        beam.directions = viewing_directions(&matrix);
        if (range_length(columns) == 0 ||
            !viewing_may_follow(&beam.directions, &beam.shadow, brick->major))
            continue;
        beam.column = (float)range_middle(beam.shadow.columns);
        beam.row = (float)range_middle(beam.shadow.rows);
        const struct view_matrix local = viewing_from_middle(&matrix, box, beam.column, beam.row);
        beam.upright = viewing_is_upright(&matrix);
        beam.moments = viewing_moments(&local);
        if (!loaded)
            brick_load(brick, share);
        loaded = true;
        (share->planar ? cast_planar : cast_spatial)(share, brick, &beam, view, columns);
    }
}

INLINE void clear_rays(const struct share *share)
{
    const struct projection_size *size = &share->projection->size;
    const struct range rows = share->planar ? share->voxels[Z] : (struct range){0, size->rows};
    for (size_t view = share->views.begin; view < share->views.end; view++)
        for (size_t row = rows.begin; row < rows.end; row++)
            memset(share->result + (view * size->rows + row) * size->columns + share->columns.begin,
                   0, range_length(share->columns) * sizeof(float));
}

OUTLINE void forward(const struct share *share)
{
    if (!share->projection->add)
        clear_rays(share);
    for (int major = X; major < (share->planar ? Z : AXES); major++) {
        struct brick brick = brick_for(major, share->planar);
        for (size_t index = 0; brick_move(&brick, share, index); index++)
            cast_views(share, &brick);
    }
}
