/* From raw samples to attenuation: flat and dark correction, repair, logarithm and binning. A
 * repair looks no further than a block's margins, so the result does not depend on the split. */
#pragma once

#include "formula/reading.h"

enum pixel_fate {
    PIXEL_REPAIRED, /* taken from its neighbours */
    PIXEL_FLOORED,  /* in a wide patch that no beam got through */
    PIXEL_LOST,     /* dead, with no live neighbour: taken as air */
    PIXEL_ZINGER,
    PIXEL_FATES,
};

#define TRANSMISSION_FLOOR 1e-5F

enum {
    WIDEST_DEFECT = 2, /* a wider dark, saturated or still run belongs to the sample */
    REPAIR_REACH = 32, /* spans the gaps between a detector's modules */
};

/* Extent: the views from first_view on, binned rows, binned columns. */
struct attenuate_map {
    struct readout readout;
    size_t first_view, first_row;
    size_t bin, row_bin, binned_rows, binned_columns;
    bool flip_rows;
    float *attenuation;
    uint64_t *fates; /* [view][fate], added to */
    bool retracts;   /* takes back the fates that an earlier pass recorded */
};

FORMULA float record_fate(const struct attenuate_map *map, struct site site, enum pixel_fate fate,
                          float value)
{
    formula_add(&map->fates[(site.view - map->first_view) * PIXEL_FATES + fate],
                map->retracts ? UINT64_MAX : 1);
    return value;
}

/* Of the run of bad pixels around one of `count`, which ends at these neighbours or at an edge. */
FORMULA size_t run_length(size_t place, size_t count, struct neighbour before,
                          struct neighbour after)
{
    return (before.distance ? before.distance - 1 : place) + 1 +
           (after.distance ? after.distance - 1 : count - 1 - place);
}

FORMULA bool run_is_narrow(const struct readout *readout, size_t column, struct neighbour left,
                           struct neighbour right)
{
    return (left.distance || right.distance) &&
           run_length(column, readout->columns, left, right) <= WIDEST_DEFECT;
}

/* How many views or rows in a run are repaired from those beside them. */
FORMULA size_t widest_across(enum site_axis axis)
{
    return axis == ALONG_ROWS ? WIDEST_DEFECT : 1;
}

FORMULA bool run_across_is_narrow(const struct readout *readout, struct site site,
                                  enum site_axis axis, struct neighbour before,
                                  struct neighbour after)
{
    const size_t length = axis == ALONG_ROWS ? run_length(site.row, readout->rows, before, after)
                                             : run_length(site.view, readout->views, before, after);
    return (before.distance || after.distance) && length <= widest_across(axis);
}

/* A pixel, or the nearest good one where a bad column crosses its line. NaN if there is none. */
FORMULA float good_value_near(const struct readout *readout, struct site site)
{
    for (int step = 1; step <= 2 * WIDEST_DEFECT + 1; step++) {
        if (site_exists(readout, site)) {
            const struct reading reading = read_pixel(readout, site);
            if (reading.state == READING_GOOD)
                return reading.value;
        }
        site = site_moved(site, ALONG_COLUMNS, step % 2 ? step : -step);
    }
    return NAN;
}

FORMULA struct neighbour find_across(const struct readout *readout, struct site site,
                                     enum site_axis axis, ptrdiff_t side)
{
    struct neighbour neighbour = {0, 0};
    for (size_t distance = 1; !neighbour.distance && distance <= widest_across(axis); distance++) {
        site = site_moved(site, axis, side);
        neighbour.value = good_value_near(readout, site);
        neighbour.distance = isnan(neighbour.value) ? 0 : distance;
    }
    return neighbour;
}

/* From the next views or rows, or NaN. Darkness may be the sample's, so its run must be narrow. */
FORMULA float repair_across(const struct readout *readout, struct site site, enum site_axis axis,
                            enum reading_state state)
{
    const struct neighbour before = find_across(readout, site, axis, -1);
    const struct neighbour after = find_across(readout, site, axis, 1);
    const bool sure = state == READING_DEAD
                          ? before.distance || after.distance
                          : run_across_is_narrow(readout, site, axis, before, after);
    return sure ? interpolate_between(before, after) : NAN;
}

/* Behind metal a pixel still reads the camera's offset, so one that reads zero has failed. */
FORMULA bool has_dropped_out(const struct readout *readout, struct site site)
{
    const float least_offset = 16; /* counts; under this, noise may reach zero */
    return read_sample(readout, site) == 0 &&
           readout->dark[site.row * readout->columns + site.column] >= least_offset;
}

/* Such a row stays dark, for the search for blank rows and views. */
FORMULA bool row_has_dropped_out(const struct readout *readout, struct site site)
{
    const struct site first = {site.view, site.row, 0};
    const struct site last = {site.view, site.row, readout->columns - 1};
    return has_dropped_out(readout, first) && has_dropped_out(readout, last);
}

OUTLINED_FORMULA float repair_pixel(const struct attenuate_map *map, struct site site,
                                    struct reading reading)
{
    const struct readout *readout = &map->readout;
    const size_t reach = reading.state == READING_SATURATED ? WIDEST_DEFECT : REPAIR_REACH;
    const struct neighbour left = find_neighbour(readout, site, ALONG_COLUMNS, -1, reach);
    const struct neighbour right = find_neighbour(readout, site, ALONG_COLUMNS, 1, reach);
    const bool found = left.distance || right.distance;
    if (has_dropped_out(readout, site) && (found || !row_has_dropped_out(readout, site)))
        reading.state = READING_DEAD;
    if (reading.state == READING_DEAD ? found : run_is_narrow(readout, site.column, left, right))
        return record_fate(map, site, PIXEL_REPAIRED, interpolate_between(left, right));
    if (reading.state == READING_SATURATED)
        return reading.value;

    /* A frame that was dropped or taken behind the shutter, or else a dead row. */
    float value = found ? NAN : repair_across(readout, site, ALONG_VIEWS, reading.state);
    if (!found && isnan(value))
        value = repair_across(readout, site, ALONG_ROWS, reading.state);
    if (!isnan(value))
        return record_fate(map, site, PIXEL_REPAIRED, value);
    if (reading.state == READING_DARK)
        return record_fate(map, site, PIXEL_FLOORED, TRANSMISSION_FLOOR);
    return record_fate(map, site, PIXEL_LOST, readout->values == VALUES_ATTENUATION ? 0 : 1);
}

FORMULA float repaired(const struct attenuate_map *map, struct site site, struct reading reading)
{
    return reading.state == READING_GOOD ? reading.value : repair_pixel(map, site, reading);
}

FORMULA float attenuation_of(const struct readout *readout, float value)
{
    return readout->values == VALUES_ATTENUATION ? value : -logf(value);
}

/* The first raw pixel of a binned one. */
FORMULA struct site bin_corner(const struct attenuate_map *map, size_t view, size_t row,
                               size_t column)
{
    const struct site corner = {map->first_view + view, map->first_row + row * map->row_bin,
                                column * map->bin};
    return corner;
}

FORMULA float *bin_result(const struct attenuate_map *map, size_t view, size_t row, size_t column)
{
    if (map->flip_rows)
        row = map->binned_rows - 1 - row;
    return map->attenuation + (view * map->binned_rows + row) * map->binned_columns + column;
}

/* Bins after the logarithm, which keeps the mean attenuation. */
FORMULA void attenuate_at(const struct attenuate_map *map, size_t view, size_t row, size_t column)
{
    const size_t bin = map->bin, row_bin = map->row_bin;
    const struct site corner = bin_corner(map, view, row, column);
    float sum = 0;
    for (struct site site = corner; site.row < corner.row + row_bin; site.row++)
        for (site.column = corner.column; site.column < corner.column + bin; site.column++)
            sum +=
                attenuation_of(&map->readout, repaired(map, site, read_pixel(&map->readout, site)));
    *bin_result(map, view, row, column) = sum / (float)(bin * row_bin);
}
