/* Loads the rows of the level detector into a filter's lines, with every weight that comes before
 * the ramp. */
#pragma once

#include "formula/convolve.h"
#include "formula/rays.h"

/* Aligned, so that a GPU reads the first four at once. */
struct __attribute__((aligned(16))) view_weight {
    float axis, foot_row;          /* the pixel nearest to the source; the axis is on its column */
    float column_slope, row_slope; /* a step over the source's distance; 0 if the rays keep apart */
    float weight;
    float arc; /* radians from the start of a short scan */
};

/* How a ray shares its weight with the opposite one, so that the two make 2. */
struct redundancy {
    float overlap; /* columns from the axis to an offset detector's short side, which is the last
                      if this is negative; 0 for none */
    float range;   /* of a short scan, in radians; 0 for none */
};

/* Rises from 0 to 1 over a width, which may be none. */
FORMULA float smooth_rise(float place, float width)
{
    return place < width ? 0.5F - 0.5F * cosf((float)M_PI * fmaxf(place, 0) / width) : 1;
}

/* Parker's: the ray at (arc, fan) comes again at (arc + pi - 2 fan, -fan). */
FORMULA float short_scan_weight(float range, float arc, float fan)
{
    const float spare = range - (float)M_PI;
    return smooth_rise(arc, spare + 2 * fan) * smooth_rise(range - arc, spare - 2 * fan);
}

/* Extent: 1, views, columns. The part of the weights that all rows share. */
struct weigh_map {
    const struct view_weight *views;
    struct redundancy redundancy;
    size_t columns;
    float *weights;
};

FORMULA void weigh_at(const struct weigh_map *map, size_t plane, size_t index, size_t column)
{
    (void)plane;
    const struct view_weight view = map->views[index];
    const float offset = (float)(int)column - view.axis;
    float weight = view.weight;
    if (map->redundancy.overlap != 0)
        weight *= 2 * smooth_rise(offset / map->redundancy.overlap + 1, 2);
    if (map->redundancy.range != 0)
        weight *= 2 * short_scan_weight(map->redundancy.range, view.arc,
                                        atanf(offset * view.column_slope));
    map->weights[index * map->columns + column] = weight;
}

struct real_rows {
    const float *values; /* [view][row - first_row][column] */
    size_t first_row, rows, columns;
};

struct line_source {
    struct line_batch batch;
    size_t first_row, columns; /* on the level detector */
    const struct view_weight *views;
    const float *column_weights; /* from weigh_map */
    bool diverges;
    struct real_rows real;
};

FORMULA float inverse_root(float value)
{
#ifdef __CUDA_ARCH__
    return rsqrtf(value);
#else
    return 1 / sqrtf(value);
#endif
}

/* With the cosine between the ray and the detector's normal. */
FORMULA float pixel_weight(const struct line_source *source, size_t index, size_t row,
                           size_t column)
{
    const float weight = source->column_weights[index * source->columns + column];
    if (!source->diverges)
        return weight;
    const struct view_weight view = source->views[index];
    const float across = ((float)(int)column - view.axis) * view.column_slope;
    const float up = ((float)(int)row - view.foot_row) * view.row_slope;
    return weight * inverse_root(1 + across * across + up * up);
}

/* The formula of a map that has a line_source, from its value at a view, row and column. */
#define LINE_LOADER(name, value_at)                                                                \
    FORMULA void name##_at(const struct name##_map *map, size_t plane, size_t line, size_t column) \
    {                                                                                              \
        (void)plane;                                                                               \
        const struct line_batch batch = map->source.batch;                                         \
        const struct line_place place = line_place_of(batch, line);                                \
        const size_t row = map->source.first_row + place.row;                                      \
        const struct complex_float pair = {value_at(map, place.view, row, column),                 \
                                           value_at(map, place.view + place.paired, row, column)}; \
        batch.lines[line * batch.length + column] = pair;                                          \
    }

/* Extent: 1, lines, columns. For a real detector that is level already. */
struct gather_map {
    struct line_source source;
    size_t row_offset; /* from a level row to the real one */
};

FORMULA float gathered(const struct gather_map *map, size_t view, size_t row, size_t column)
{
    const struct real_rows *real = &map->source.real;
    const size_t line = view * real->rows + row + map->row_offset - real->first_row;
    return real->values[line * real->columns + column] *
           pixel_weight(&map->source, view, row, column);
}

LINE_LOADER(gather, gathered)

/* Extent: 1, lines, columns. For any other detector. Its edge values go on past its edges. */
struct resample_map {
    struct line_source source;
    const struct view_matrix *maps; /* from (column, row, 0) to the real detector */
    bool fan;                       /* whose rows do not shrink with the depth */
    size_t row_samples;
    size_t first_seen, end_seen; /* the other rows are zero */
};

struct real_place {
    double column, row;
};

FORMULA struct real_place real_place_of(const struct view_matrix *map, bool fan, double column,
                                        double row)
{
    const double inverse_depth = 1 / affine_at(map->depth, column, row, 0);
    const struct real_place place = {affine_at(map->column, column, row, 0) * inverse_depth,
                                     affine_at(map->row, column, row, 0) *
                                         (fan ? 1 : inverse_depth)};
    return place;
}

struct neighbours {
    size_t lower, upper; /* counted from the first that is at hand */
    float upper_share;
};

/* A place this near a pixel is that pixel, whatever the rounding. */
#define PIXEL_TOLERANCE 1e-6

FORMULA struct neighbours neighbours_of(double place, size_t first, size_t count)
{
    const double last = (double)(int)(first + count - 1);
    const double above_first = place > (double)(int)first ? place : (double)(int)first;
    const double within = above_first < last ? above_first : last;
    const int lower = (int)(within + PIXEL_TOLERANCE);
    const bool between = within - lower > PIXEL_TOLERANCE;
    const struct neighbours pair = {(size_t)lower - first, (size_t)lower - first + between,
                                    between ? (float)(within - lower) : 0};
    return pair;
}

FORMULA float blend_columns(const float *row, struct neighbours columns)
{
    return row[columns.lower] + columns.upper_share * (row[columns.upper] - row[columns.lower]);
}

FORMULA float real_value(const struct real_rows *real, size_t view, struct real_place place)
{
    const struct neighbours rows = neighbours_of(place.row, real->first_row, real->rows);
    const struct neighbours columns = neighbours_of(place.column, 0, real->columns);
    const float *frame = real->values + view * real->rows * real->columns;
    const float lower = blend_columns(frame + rows.lower * real->columns, columns);
    const float upper = blend_columns(frame + rows.upper * real->columns, columns);
    return lower + rows.upper_share * (upper - lower);
}

/* How far from the middle of a row the first of its samples lies. */
FORMULA double first_sample_offset(size_t samples)
{
    return 0.5 / (double)(int)samples - 0.5;
}

FORMULA float resampled(const struct resample_map *map, size_t view, size_t row, size_t column)
{
    if (row < map->first_seen || row >= map->end_seen)
        return 0;
    const int samples = (int)map->row_samples;
    const double first = (int)row + first_sample_offset(map->row_samples), step = 1.0 / samples;
    float sum = 0;
    for (int sample = 0; sample < samples; sample++)
        sum += real_value(
            &map->source.real, view,
            real_place_of(&map->maps[view], map->fan, (int)column, first + sample * step));
    return sum * (float)step * pixel_weight(&map->source, view, row, column);
}

LINE_LOADER(resample, resampled)
