/* The steps of Fourier gridding. A view's spectrum is a spoke through the origin of its slice's
 * spectrum. Each sample of a spoke is spread over the cells of a grid as a blob; the grid is
 * transformed, and divided by the blob's own transform. One complex line or grid carries two
 * slices, and all slices share the weights. */
#pragma once

#include "formula/convolve.h"
#include "formula/planar.h"

enum { QUAD = 4, MOST_QUADS = 4, GRIDDED_SLICES = QUAD * MOST_QUADS };

/* One sample of four slices: one load on a GPU, and one register on a CPU. */
struct __attribute__((aligned(16))) quad {
#ifdef __CUDACC__
    float values[QUAD];
#else
    float values __attribute__((vector_size(QUAD * sizeof(float))));
#endif
};

FORMULA void quad_add(struct quad *sum, float weight, struct quad quad)
{
#ifdef __CUDACC__
    for (int lane = 0; lane < QUAD; lane++)
        sum->values[lane] += weight * quad.values[lane];
#else
    sum->values += weight * quad.values;
#endif
}

/* In cells. */
#define BLOB_RADIUS 2.5F

enum { BLOB_DEGREE = 6, BLOB_TRANSFORM_TERMS = 12 };

/* The blob is the sum of these times q, q^2, ..., with q = 1 - (distance / radius)^2. They give the
 * least aliasing, in the mean square, within a third of the grid's period from its origin. */
FORMULA float blob_coefficient(int power)
{
    const float coefficients[BLOB_DEGREE] = {0.0130994F, 0.0514791F,  0.0023356F,
                                             0.8725811F, -0.8073632F, 0.8678681F};
    return coefficients[power - 1];
}

/* The odd and the even powers are two short chains, which a CPU runs side by side. */
FORMULA float blob(float q)
{
    const float square = q * q;
    const float odd =
        (blob_coefficient(5) * square + blob_coefficient(3)) * square + blob_coefficient(1);
    const float even =
        (blob_coefficient(6) * square + blob_coefficient(4)) * square + blob_coefficient(2);
    return odd * q + even * square;
}

/* Where the middle voxel falls in a view. */
struct anchor {
    int column;
    float fraction;
};

/* lines[view][pair of slices][length] */
struct view_lines {
    struct complex_float *values;
    const struct anchor *anchors;
    size_t slices, length;
};

FORMULA struct complex_float *view_line(struct view_lines lines, size_t view, size_t pair)
{
    return lines.values + (view * ((lines.slices + 1) / 2) + pair) * lines.length;
}

/* Extent: views, pairs, length. A line is a ring that starts at the anchor. */
struct wind_map {
    struct view_lines lines;
    const float *filtered; /* [view][slice][column] */
    size_t columns;
};

FORMULA void wind_at(const struct wind_map *map, size_t view, size_t pair, size_t index)
{
    const struct view_lines lines = map->lines;
    const size_t column = (size_t)(ptrdiff_t)lines.anchors[view].column + index -
                          (2 * index < lines.length ? 0 : lines.length);
    struct complex_float value = {0, 0};
    if (column < map->columns) {
        const float *at = map->filtered + (view * lines.slices + 2 * pair) * map->columns + column;
        value.real = at[0];
        value.imaginary = 2 * pair + 1 < lines.slices ? at[map->columns] : 0;
    }
    view_line(lines, view, pair)[index] = value;
}

/* quads[view][sample][quad]. The middle one of an odd number of samples is frequency 0. */
struct spoke_samples {
    struct quad *quads;
    size_t count, quads_each;
};

/* Extent: 1, views, samples. From the transformed lines, moved by the anchor's fraction. */
struct shape_map {
    struct view_lines lines;
    const float *gains; /* for each sample */
    struct spoke_samples samples;
};

FORMULA void shape_at(const struct shape_map *map, size_t plane, size_t view, size_t sample)
{
    (void)plane;
    const struct view_lines lines = map->lines;
    const int frequency = (int)sample - (int)(map->samples.count / 2), length = (int)lines.length;
    const int index = frequency < 0 ? frequency + length : frequency;
    const float phase =
        2 * (float)M_PI * lines.anchors[view].fraction * (float)frequency / (float)length;
    const float real = map->gains[sample] * cosf(phase),
                imaginary = map->gains[sample] * sinf(phase);
    struct quad *quads =
        map->samples.quads + (view * map->samples.count + sample) * map->samples.quads_each;
    for (size_t i = 0; i < map->samples.quads_each; i++) {
        struct quad quad = {{0}};
        UNROLLED
        for (size_t lane = 0; lane < QUAD; lane += 2)
            if (i * QUAD + lane < lines.slices) {
                const struct complex_float bin =
                    view_line(lines, view, (i * QUAD + lane) / 2)[index];
                quad.values[lane] = bin.real * real - bin.imaginary * imaginary;
                quad.values[lane + 1] = bin.real * imaginary + bin.imaginary * real;
            }
        quads[i] = quad;
    }
}

/* grids[pair of slices][row][column] */
struct grids {
    struct complex_float *values;
    int columns, rows;
    size_t slices;
};

FORMULA struct complex_float *grid_cell(struct grids grids, size_t pair, int row, int column)
{
    return grids.values + (pair * (size_t)grids.rows + (size_t)row) * (size_t)grids.columns +
           column;
}

/* Extent: 1, ny, nx. From the transformed grids, whose origin is the middle voxel. */
struct harvest_map {
    struct grids grids;
    float blob_transform[BLOB_TRANSFORM_TERMS]; /* a series in the square of the place in periods */
    struct circle circle;
    size_t nx, ny;
    float *slices;
};

FORMULA float blob_damping(const struct harvest_map *map, int x, int y)
{
    const float share_x = (float)x / (float)map->grids.columns,
                share_y = (float)y / (float)map->grids.rows;
    float damping = 0;
    UNROLLED
    for (int term = BLOB_TRANSFORM_TERMS - 1; term >= 0; term--)
        damping = damping * (share_x * share_x + share_y * share_y) + map->blob_transform[term];
    return damping;
}

FORMULA void harvest_at(const struct harvest_map *map, size_t plane, size_t row, size_t column)
{
    (void)plane;
    const struct grids grids = map->grids;
    const int x = (int)column - (int)(map->nx / 2), y = (int)row - (int)(map->ny / 2);
    const double from_x = (int)column - map->circle.x, from_y = (int)row - map->circle.y;
    const bool inside =
        from_x * from_x + from_y * from_y <= map->circle.radius * map->circle.radius;
    const float gain = 1 / blob_damping(map, x, y);
    for (size_t slice = 0; slice < grids.slices; slice += 2) {
        const struct complex_float pair =
            *grid_cell(grids, slice / 2, y < 0 ? y + grids.rows : y, x < 0 ? x + grids.columns : x);
        float *at = map->slices + (slice * map->ny + row) * map->nx + column;
        at[0] = inside ? gain * pair.real : 0;
        if (slice + 1 < grids.slices)
            at[map->ny * map->nx] = inside ? gain * pair.imaginary : 0;
    }
}
