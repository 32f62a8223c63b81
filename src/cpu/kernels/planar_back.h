/* Planar back projection of a block. The views pass by in groups, and of each only the window on
 * which the block falls is copied. A tile then adds up the whole group in registers, from parts of
 * the windows that fit the level 1 cache. */
#pragma once

#include "cpu/kernels/planar_weights.h"
#include "cpu/kernels/rays.h"
#include "cpu/kernels/sheet.h"

enum { GROUPS_PER_PASS = 256 };

INLINE void find_group(const struct block *block, struct range views, struct group *group)
{
    const struct share *share = block->share;
    const double margin = share->projection->weights == BACK_TRANSPOSE;
    *group = (struct group){0};
    for (size_t index = views.begin; index < views.end; index++) {
        const struct view_matrix view = viewing_matrix(share, index);
        struct shadow shadow;
        if (!viewing_shadow(share, &view, share->voxels, margin, &shadow))
            continue;
        const size_t slot = group->count++;
        group->views[slot] = index;
        group->shadows[slot] = shadow.columns;
        group->column.x[slot] = view.column.x;
        group->column.y[slot] = view.column.y;
        group->column.constant[slot] = view.column.constant;
        group->depth.x[slot] = view.depth.x;
        group->depth.y[slot] = view.depth.y;
        group->depth.constant[slot] = view.depth.constant;
        group->lowest[slot] = (float)shadow.columns.begin - MARGIN;
        group->highest[slot] = (float)shadow.columns.end;
        group->column_zero[slot] = (float)(slot * share->windows.columns) - group->lowest[slot];
    }
}

INLINE struct sheet sinograms_of(const struct share *share, size_t view)
{
    const struct projection_size *size = &share->projection->size;
    return (struct sheet){share->input +
                              (view * size->rows + share->voxels[Z].begin) * size->columns,
                          range_length(share->voxels[Z]), size->columns, size->columns};
}

/* Multiplies each column by its ray's step length, over the width that joseph_weight gives it. */
OUTLINE void scale_window(const struct table *table, const struct view_matrix *view, float first,
                          size_t count, float *window)
{
    const struct pencil directions = viewing_directions(view);
    const struct stack stack = table->stack;
    for (size_t column = 0; column < count; column += LANES, window += LANES * stack.cell) {
        const struct pixels pixels = {.column = floats_from(first + (float)column)};
        const floats width = floats_max(floats_abs(pencil_at(&directions, X, pixels)),
                                        floats_abs(pencil_at(&directions, Y, pixels)));
        const floats factors = rays_density(&directions, pixels) / (width * width);
        if (stack_is_thin(stack))
            for (size_t slice = 0; slice < stack.slices; slice++) {
                float *values = window + slice * table->slice_stride;
                floats_store(values, floats_load(values) * factors);
            }
        else
            for (size_t at = 0; at < LANES * stack.cell; at += LANES)
                *(floats *)(window + at) *= factors[at >> __builtin_ctzl(stack.cell)];
    }
}

INLINE struct table load_windows(const struct block *block, const struct group *group)
{
    const struct share *share = block->share;
    float *windows = share->workspace + PLANAR_SUMS_FLOATS + GUARD_FLOATS;
    const struct table table = {windows, block->stack,
                                share->windows.group_views * share->windows.columns};
    const size_t cell = block->stack.cell;
    for (size_t slot = 0; slot < group->count; slot++) {
        const struct sheet sinograms = sinograms_of(share, group->views[slot]);
        const ptrdiff_t first = (ptrdiff_t)group->lowest[slot];
        const size_t count = range_length(group->shadows[slot]) + 2 * MARGIN;
        float *window = windows + slot * share->windows.columns * cell;
        if (stack_is_thin(block->stack))
            sheet_copy(sinograms, first, count, window, table.slice_stride);
        else
            sheet_transpose(sinograms, cell, first, count, window, cell);
        if (share->projection->weights == BACK_TRANSPOSE) {
            const struct view_matrix view = viewing_matrix(share, group->views[slot]);
            scale_window(&table, &view, (float)first, count, window);
        }
    }
    return table;
}

/* Some lines of the next group's windows. Line i is slice i / GROUP_VIEWS of view i % GROUP_VIEWS.
 */
struct upcoming {
    const struct share *share;
    const struct group *group;
    struct range lines;
};

INLINE void prefetch_windows(const struct upcoming *upcoming, struct range lines)
{
    const struct group *group = upcoming->group;
    for (size_t line = lines.begin; line < lines.end; line++) {
        const size_t slot = line % GROUP_VIEWS;
        if (slot < group->count) {
            const struct sheet sinograms = sinograms_of(upcoming->share, group->views[slot]);
            prefetch_line(sinograms.values + line / GROUP_VIEWS * sinograms.stride,
                          group->shadows[slot]);
        }
    }
}

/* Fetches a little with each patch, as a core stalls once some 16 fetches are under way. */
OUTLINE void add_to_tile(const struct table *table, struct tap taps[TILE_PATCHES][GROUP_VIEWS],
                         size_t count, float *sums, const struct upcoming *upcoming,
                         bool weighs_left)
{
    for (size_t patch = 0; patch < TILE_PATCHES; patch++, sums += stack_floats(table->stack)) {
        prefetch_windows(upcoming, range_share(upcoming->lines, patch, TILE_PATCHES));
        if (weighs_left)
            taps_add(table, taps[patch], count, (floats *)sums, (struct tap_form){true, false});
        else
            taps_add(table, taps[patch], count, (floats *)sums, (struct tap_form){false, false});
    }
}

/* Fetches the next group from memory meanwhile. */
INLINE void add_group(const struct block *block, const struct table *table,
                      const struct group *group, const struct group *next, struct beam_form form)
{
    const bool transpose = form.weights == BACK_TRANSPOSE;
    const size_t rounds = transpose ? size_divide_up(block->share->projection->size.columns, 2) : 1;
    const struct range lines = {0, next->count > 0 ? GROUP_VIEWS * block->stack.slices : 0};
    const size_t lines_per_tile = size_divide_up(lines.end, block->tile_count);
    for (size_t index = 0; index < block->tile_count; index++) {
        const struct tile corner =
            block->tiles[group->backwards ? block->tile_count - 1 - index : index];
        struct upcoming upcoming = {block->share, next, range_piece(lines, index, lines_per_tile)};
        struct anchored tile;
        anchor_tile(block, group, corner, &tile, form);
        for (size_t round = 0; round < rounds; round++) {
            struct tap taps[TILE_PATCHES][GROUP_VIEWS];
            const size_t count =
                find_taps(&tile, group->count, (float)round, (float)block->stack.cell, taps, form);
            if (count == 0)
                break;
            add_to_tile(table, taps, count, block_sums(block, corner.x, corner.y), &upcoming,
                        transpose || form.divergent);
            upcoming.lines = (struct range){0, 0};
        }
    }
}

INLINE void add_group_with(const struct block *block, const struct group *group,
                           const struct group *next, enum back_weights weights)
{
    const struct table table = load_windows(block, group);
    if (block->share->windows.divergent)
        add_group(block, &table, group, next, (struct beam_form){weights, true});
    else
        add_group(block, &table, group, next, (struct beam_form){weights, false});
}

OUTLINE void add_planar_views(const struct block *block, struct range views)
{
    const enum back_weights weights = block->share->projection->weights;
    const size_t group_views = block->share->windows.group_views;
    struct group groups[2];
    find_group(block, range_piece(views, 0, group_views), &groups[0]);
    for (size_t index = 0; index * group_views < range_length(views); index++) {
        struct group *group = &groups[index % 2], *next = &groups[(index + 1) % 2];
        find_group(block, range_piece(views, index + 1, group_views), next);
        if (group->count == 0)
            continue;
        group->backwards = index % 2;
        if (weights == BACK_TRANSPOSE)
            add_group_with(block, group, next, BACK_TRANSPOSE);
        else if (weights == BACK_NEAREST)
            add_group_with(block, group, next, BACK_NEAREST);
        else
            add_group_with(block, group, next, BACK_LINEAR);
    }
}

OUTLINE void planar_back(const struct share *share)
{
    const size_t slices = range_length(share->voxels[Z]);
    block_project(share, stack_of(slices, slices <= HALF), add_planar_views,
                  GROUPS_PER_PASS * share->windows.group_views);
}
