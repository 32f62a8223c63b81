/* Repairs a line, one row of one view, that shows only noise about the dark level while the lines
 * beside it show the beam. No pixel can tell that alone, so this follows attenuate or inspect. */
#pragma once

#include "formula/brightness.h"
#include "formula/inspect.h"

/* Extent: 1, the views from first_view on, binned rows. */
struct relight_map {
    struct inspect_map inspect;
};

/* The lines that one is repaired from; along the columns if it needs none, or there are none. */
struct light {
    enum site_axis axis;
    struct neighbour before, after;
};

/* The nearest line on one side that is far brighter than the site's own. */
FORMULA struct neighbour find_lit_line(const struct readout *readout, struct site site,
                                       enum site_axis axis, ptrdiff_t side, float own)
{
    struct neighbour line = {0, 0};
    for (size_t distance = 1; !line.distance && distance <= widest_across(axis); distance++) {
        site = site_moved(site, axis, side);
        if (!site_exists(readout, site))
            break;
        line.value = line_brightness(readout, site, INFINITY);
        line.distance = is_blank_beside(own, line.value) ? distance : 0;
    }
    return line;
}

OUTLINED_FORMULA struct light light_along(const struct readout *readout, struct site site,
                                          enum site_axis axis, float own)
{
    struct light light = {axis, find_lit_line(readout, site, axis, -1, own),
                          find_lit_line(readout, site, axis, 1, own)};
    if (!run_across_is_narrow(readout, site, axis, light.before, light.after))
        light.axis = ALONG_COLUMNS;
    return light;
}

FORMULA struct light find_light(const struct readout *readout, struct site site)
{
    const struct light none = {ALONG_COLUMNS, {0, 0}, {0, 0}};
    const float own = line_brightness(readout, site, BLANK_SHARE);
    if (isinf(own))
        return none;
    const struct light light = light_along(readout, site, ALONG_VIEWS, own);
    return light.axis == ALONG_VIEWS ? light : light_along(readout, site, ALONG_ROWS, own);
}

/* A line without any good pixel has had its repair. */
FORMULA bool needs_light(const struct readout *readout, struct site site)
{
    if (find_light(readout, site).axis == ALONG_COLUMNS)
        return false;
    while (site.column < readout->columns && read_pixel(readout, site).state != READING_GOOD)
        site.column++;
    return site.column < readout->columns;
}

FORMULA float relight_pixel(const struct inspect_map *map, struct site site, struct light light)
{
    const struct readout *readout = &map->plain.readout;
    if (light.axis == ALONG_COLUMNS)
        return inspect_pixel(map, site);
    light.before.value =
        good_value_near(readout, site_moved(site, light.axis, -(ptrdiff_t)light.before.distance));
    light.after.value =
        good_value_near(readout, site_moved(site, light.axis, (ptrdiff_t)light.after.distance));
    const float value = interpolate_between(light.before, light.after);
    return isnan(value) ? inspect_pixel(map, site)
                        : record_fate(&map->plain, site, PIXEL_REPAIRED, value);
}

OUTLINED_FORMULA void relight_bins(const struct inspect_map *map, size_t view, size_t row)
{
    const struct attenuate_map *plain = &map->plain;
    const struct site corner = bin_corner(plain, view, row, 0);
    float *line = bin_result(plain, view, row, 0);
    for (size_t column = 0; column < plain->binned_columns; column++)
        line[column] = 0;
    struct inspect_map undo = *map;
    undo.plain.retracts = true;
    for (struct site start = corner; start.row < corner.row + plain->row_bin; start.row++) {
        const struct light light = find_light(&plain->readout, start);
        for (struct site site = start; site.column < plain->binned_columns * plain->bin;
             site.column++) {
            inspect_pixel(&undo, site);
            line[site.column / plain->bin] += bin_term(map, relight_pixel(map, site, light));
        }
    }
    for (size_t column = 0; column < plain->binned_columns; column++)
        line[column] = bin_attenuation(map, line[column]);
}

FORMULA void relight_at(const struct relight_map *map, size_t plane, size_t view, size_t row)
{
    (void)plane;
    const struct attenuate_map *plain = &map->inspect.plain;
    const struct site corner = bin_corner(plain, view, row, 0);
    for (struct site site = corner; site.row < corner.row + plain->row_bin; site.row++)
        if (needs_light(&plain->readout, site)) {
            relight_bins(&map->inspect, view, row);
            return;
        }
}
