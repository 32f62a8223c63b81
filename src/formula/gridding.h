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

/* Doubles, because a float is 5e-4 of a cell off on a grid of 12,288. */
struct spoke {
    double x, y;    /* its direction, of length 1 / BLOB_RADIUS */
    double density; /* samples in BLOB_RADIUS cells */
    float spacing;  /* 1 / density */
    uint32_t view;
};

/* Rises from 0 to 1 as a line through the origin turns by half a turn. */
FORMULA float line_turn(float x, float y)
{
    return 0.5F - 0.5F * (y < 0 ? -x : x) / (fabsf(x) + fabsf(y));
}

/* The spokes in the order of line_turn. Of `sectors` equal parts of its range, number i starts at
 * spoke starts[i]. There are two more starts, both `count`. */
struct wheel {
    const struct spoke *spokes;
    const uint32_t *starts;
    uint32_t count, sectors;
};

/* It may wrap around the end. */
struct spoke_run {
    uint32_t first, count;
};

FORMULA uint32_t sector_of(struct wheel wheel, float x, float y)
{
    return (uint32_t)(int)(line_turn(x, y) * (float)(int)wheel.sectors);
}

/* All spokes between the tangents to the blob about a cell. */
FORMULA struct spoke_run spokes_near(struct wheel wheel, float x, float y)
{
    struct spoke_run run = {0, wheel.count};
    const float radii_squared = (x * x + y * y) / (BLOB_RADIUS * BLOB_RADIUS);
    if (radii_squared < 2)
        return run;
    const float cotangent = sqrtf(radii_squared - 1);
    const uint32_t first = sector_of(wheel, cotangent * x + y, cotangent * y - x);
    const uint32_t last = sector_of(wheel, cotangent * x - y, cotangent * y + x);
    run.first = wheel.starts[first];
    run.count = wheel.starts[last + 1] - run.first + (last < first ? wheel.count : 0);
    return run;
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

/* Cells near the origin meet the most spokes. So bands of rows, whose samples stay in the cache,
 * are dealt into sets of about equal work, and the first set has the origin. */
enum { BAND_SETS = 32, BAND_ROWS = 16 };

/* Extent: BAND_SETS, as many bands' rows as each set needs, columns. Each cell gathers the blobs
 * that cover it. */
struct spread_map {
    struct wheel wheel;
    struct spoke_samples samples;
    struct grids grids;
    int reach_x, reach_y; /* no blob leaves the ellipse with these half axes */
};

FORMULA void add_spoke(const struct spread_map *map, struct spoke spoke, int x, int y, int quads,
                       struct quad *sums)
{
    const float across = (float)(x * spoke.y - y * spoke.x), chord_squared = 1 - across * across;
    if (chord_squared <= 0)
        return;
    const int count = (int)map->samples.count, middle = count / 2;
    const double along = (x * spoke.x + y * spoke.y) * spoke.density + middle;
    const double half_chord = sqrtf(chord_squared) * spoke.density;
    const int lowest = (int)(along - half_chord + 1), highest = (int)(along + half_chord + 1);
    const int first = lowest > 0 ? lowest : 0, end = highest < count ? highest : count;
    const struct quad *sample =
        map->samples.quads + ((size_t)spoke.view * (size_t)count + (size_t)first) * (size_t)quads;
    float offset = (float)(first - along) * spoke.spacing;
    for (int i = first; i < end; i++, offset += spoke.spacing, sample += quads) {
        const float weight = blob(chord_squared - offset * offset);
        UNROLLED
        for (int j = 0; j < quads; j++)
            quad_add(&sums[j], weight, sample[j]);
    }
#ifndef __CUDACC__
    /* The next rows need the next samples. */
    __builtin_prefetch(sample + (ptrdiff_t)(spoke.y > 0 ? 1 : first - end - 2) * quads);
#endif
}

/* The grid is periodic, and the spokes may be longer than half of it. */
FORMULA int first_alias(int index, int period, int reach)
{
    while (index - period >= -reach)
        index -= period;
    return index;
}

FORMULA void gather_cell(const struct spread_map *map, int row, int column, int quads)
{
    const struct grids grids = map->grids;
    const struct wheel wheel = map->wheel;
    const float per_x = 1 / (float)map->reach_x, per_y = 1 / (float)map->reach_y;
    struct quad sums[MOST_QUADS] = {{{0}}};
    const int first_x = first_alias(column, grids.columns, map->reach_x);
    for (int y = first_alias(row, grids.rows, map->reach_y); y <= map->reach_y; y += grids.rows)
        for (int x = first_x; x <= map->reach_x; x += grids.columns) {
            const float share_x = (float)x * per_x, share_y = (float)y * per_y;
            if (share_x * share_x + share_y * share_y > 1)
                continue;
            const struct spoke_run run = spokes_near(wheel, (float)x, (float)y);
            for (uint32_t i = run.first; i < run.first + run.count; i++)
                add_spoke(map, wheel.spokes[i < wheel.count ? i : i - wheel.count], x, y, quads,
                          sums);
        }
    UNROLLED
    for (int slice = 0; slice < quads * QUAD; slice += 2)
        if ((size_t)slice < grids.slices) {
            const struct quad sum = sums[slice / QUAD];
            const struct complex_float pair = {sum.values[slice % QUAD],
                                               sum.values[slice % QUAD + 1]};
            *grid_cell(grids, (size_t)slice / 2, row, column) = pair;
        }
}

/* With a constant count of quads, the sums stay in registers. */
RARE_FORMULA void spread_at(const struct spread_map *map, size_t set, size_t index, size_t column)
{
    const size_t band = index / BAND_ROWS * BAND_SETS + set;
    const int shifted = (int)(band * BAND_ROWS + index % BAND_ROWS), rows = map->grids.rows;
    if (shifted >= rows)
        return;
    const int row = shifted - BAND_ROWS / 2 + (shifted < BAND_ROWS / 2 ? rows : 0);
    if (map->samples.quads_each == 1)
        gather_cell(map, row, (int)column, 1);
    else if (map->samples.quads_each == 2)
        gather_cell(map, row, (int)column, 2);
    else
        gather_cell(map, row, (int)column, MOST_QUADS);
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
