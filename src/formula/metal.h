/* Inpaints the trace of metal: marks the pixels on which its voxels fall, and interpolates each row
 * across them. */
#pragma once

#include "formula/interpolate.h"
#include "formula/rays.h"

/* Consecutive voxels of one of the grid's rows. */
struct metal_run {
    uint32_t slice, row, begin, end;
};

/* Extent: 1, 1, lines. */
struct inpaint_map {
    float *values; /* [line][column], NaN in the trace */
    size_t columns;
};

/* Extent: 1, views, runs. */
struct trace_map {
    float *values; /* [view][row - first_row][column] */
    size_t first_row, rows, columns;
    const struct metal_run *runs;
    const struct view_matrix *views;
    bool fan; /* whose rows are its slices */
};

/* Marks every column that the run's box touches, in the rows whose middles it covers. */
FORMULA void trace_at(const struct trace_map *map, size_t plane, size_t view, size_t index)
{
    (void)plane;
    const struct metal_run run = map->runs[index];
    const struct view_matrix *matrix = &map->views[view];
    const double nearly_half = 0.499;
    double left = INFINITY, right = -INFINITY, low = INFINITY, high = -INFINITY;
    for (int corner = 0; corner < 8; corner++) {
        const double x = (corner & 1 ? run.end : run.begin) - 0.5;
        const double y = run.row + (corner & 2 ? 0.5 : -0.5);
        const double z = run.slice + (corner & 4 ? nearly_half : -nearly_half);
        const double depth = affine_at(matrix->depth, x, y, z);
        const double column = affine_at(matrix->column, x, y, z) / depth;
        const double row = map->fan ? z : affine_at(matrix->row, x, y, z) / depth;
        left = fmin(left, column);
        right = fmax(right, column);
        low = fmin(low, row);
        high = fmax(high, row);
    }
    const double first_row = (double)map->first_row;
    const size_t end_row = (size_t)fmin(fmax(round(high) + 1 - first_row, 0.0), (double)map->rows);
    const size_t end_column = (size_t)fmin(fmax(ceil(right) + 1, 0.0), (double)map->columns);
    for (size_t row = (size_t)fmax(round(low) - first_row, 0.0); row < end_row; row++)
        for (size_t column = (size_t)fmax(floor(left), 0.0); column < end_column; column++)
            map->values[(view * map->rows + row) * map->columns + column] = NAN;
}

FORMULA void inpaint_at(const struct inpaint_map *map, size_t plane, size_t row, size_t line)
{
    (void)plane, (void)row;
    bridge_gaps(map->values + line * map->columns, map->columns);
}
