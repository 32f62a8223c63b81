/* The middle step of Fourier gridding: from the samples on the spokes to the cells of a grid. */
#pragma once

#include "formula/gridding.h"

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

/* The hub's cells, about the origin, meet so many spokes that one thread each would finish long
 * after the rest. They are gathered beforehand, in parts. */
enum { HUB_SIDE = 64, HUB_PARTS = 32 };

/* Bands of rows, whose samples stay in the cache, are dealt into sets of about equal work. */
enum { BAND_SETS = 32, BAND_ROWS = 16 };

/* Each cell gathers the blobs that cover it. Extent: BAND_SETS, the rows of as many bands as a set
 * needs, columns; or, for the hub, HUB_PARTS, HUB_SIDE, HUB_SIDE. */
struct spread_map {
    struct wheel wheel;
    struct spoke_samples samples;
    struct quad *hub; /* [part][row][column][quad] */
    bool fills_hub;
    struct grids grids;
    int reach_x, reach_y; /* no blob leaves the ellipse with these half axes */
};

INLINED_FORMULA void add_spoke(const struct spread_map *map, struct spoke spoke, int x, int y,
                               int quads, struct quad *sums)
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

INLINED_FORMULA void add_spokes(const struct spread_map *map, struct spoke_run run, int x, int y,
                                int quads, struct quad *sums)
{
    const struct wheel wheel = map->wheel;
    for (uint32_t i = run.first; i < run.first + run.count; i++)
        add_spoke(map, wheel.spokes[i < wheel.count ? i : i - wheel.count], x, y, quads, sums);
}

FORMULA struct quad *hub_cell(const struct spread_map *map, int part, int x, int y, int quads)
{
    const int cell = (part * HUB_SIDE + y + HUB_SIDE / 2) * HUB_SIDE + x + HUB_SIDE / 2;
    return map->hub + (ptrdiff_t)cell * quads;
}

INLINED_FORMULA void gather_hub(const struct spread_map *map, int part, int x, int y, int quads)
{
    const struct spoke_run all = spokes_near(map->wheel, (float)x, (float)y);
    const uint32_t before = all.count * (uint32_t)part / HUB_PARTS;
    const struct spoke_run run = {all.first + before,
                                  all.count * (uint32_t)(part + 1) / HUB_PARTS - before};
    struct quad sums[MOST_QUADS] = {{{0}}};
    add_spokes(map, run, x, y, quads, sums);
    UNROLLED
    for (int j = 0; j < quads; j++)
        hub_cell(map, part, x, y, quads)[j] = sums[j];
}

INLINED_FORMULA void add_alias(const struct spread_map *map, int x, int y, int quads,
                               struct quad *sums)
{
    if ((unsigned)(x + HUB_SIDE / 2) >= HUB_SIDE || (unsigned)(y + HUB_SIDE / 2) >= HUB_SIDE) {
        add_spokes(map, spokes_near(map->wheel, (float)x, (float)y), x, y, quads, sums);
        return;
    }
    for (int part = 0; part < HUB_PARTS; part++) {
        UNROLLED
        for (int j = 0; j < quads; j++)
            quad_add(&sums[j], 1, hub_cell(map, part, x, y, quads)[j]);
    }
}

/* The grid is periodic, and the spokes may be longer than half of it. */
FORMULA int first_alias(int index, int period, int reach)
{
    while (index - period >= -reach)
        index -= period;
    return index;
}

INLINED_FORMULA void gather_cell(const struct spread_map *map, int row, int column, int quads)
{
    const struct grids grids = map->grids;
    const float per_x = 1 / (float)map->reach_x, per_y = 1 / (float)map->reach_y;
    struct quad sums[MOST_QUADS] = {{{0}}};
    const int first_x = first_alias(column, grids.columns, map->reach_x);
    for (int y = first_alias(row, grids.rows, map->reach_y); y <= map->reach_y; y += grids.rows)
        for (int x = first_x; x <= map->reach_x; x += grids.columns) {
            const float share_x = (float)x * per_x, share_y = (float)y * per_y;
            if (share_x * share_x + share_y * share_y <= 1)
                add_alias(map, x, y, quads, sums);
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

INLINED_FORMULA void spread_quads(const struct spread_map *map, int set, int index, int column,
                                  int quads)
{
    const int row = (index / BAND_ROWS * BAND_SETS + set) * BAND_ROWS + index % BAND_ROWS;
    if (map->fills_hub)
        gather_hub(map, set, column - HUB_SIDE / 2, index - HUB_SIDE / 2, quads);
    else if (row < map->grids.rows)
        gather_cell(map, row, column, quads);
}

/* With a constant count of quads, the sums stay in registers. */
OUTLINED_FORMULA void spread_at(const struct spread_map *map, size_t set, size_t index,
                                size_t column)
{
    if (map->samples.quads_each == 1)
        spread_quads(map, (int)set, (int)index, (int)column, 1);
    else if (map->samples.quads_each == 2)
        spread_quads(map, (int)set, (int)index, (int)column, 2);
    else
        spread_quads(map, (int)set, (int)index, (int)column, MOST_QUADS);
}
