/* Extends truncated rows past the detector's edges. The square of an even cylinder's projection is
 * a parabola, so each row goes on from its edge's value along one, down to zero. */
#pragma once

#include "formula/formula.h"

/* Of the squared attenuation, against the columns past the edge. Neither is positive. */
struct parabola {
    float slope, curvature;
};

/* Extent: views, rows, the extended columns. */
struct extend_map {
    const float *rows; /* [view][row][column] */
    float *extended;
    size_t first_row, height, columns;
    size_t added[2];                  /* columns at the left and the right */
    const struct parabola *parabolas; /* [view][fitted row][side] */
    float bin;                        /* the columns that they count, in one of these */
    size_t fitted_rows;
    float first_place, place_step; /* of row 0 and of a step, among the fitted rows */
};

FORMULA void extend_at(const struct extend_map *map, size_t view, size_t row, size_t place)
{
    const size_t line = view * map->height + row, column = place - map->added[0];
    const float *measured = map->rows + line * map->columns;
    float *result = map->extended + line * (map->added[0] + map->columns + map->added[1]) + place;
    if (column < map->columns) {
        *result = measured[column];
        return;
    }
    const size_t side = place >= map->added[0], last = map->columns - 1;
    const float edge = fmaxf(measured[side * last], 0);
    const float distance = map->bin * (float)(int)(side ? column - last : map->added[0] - place);
    const float among =
        fminf(fmaxf(map->first_place + map->place_step * (float)(int)(map->first_row + row), 0),
              (float)(int)(map->fitted_rows - 1));
    const int lower = (int)among;
    const float share = among - (float)lower;
    const struct parabola *a =
        map->parabolas + (view * map->fitted_rows + (size_t)lower) * 2 + side;
    const struct parabola *b = share > 0 ? a + 2 : a;
    const float slope = a->slope + share * (b->slope - a->slope);
    const float curvature = a->curvature + share * (b->curvature - a->curvature);
    *result = sqrtf(fmaxf(edge * edge + distance * (slope + distance * curvature), 0));
}
