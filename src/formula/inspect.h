/* Attenuation as in attenuate.h, with the slower searches for faults that only a comparison with
 * other pixels shows. */
#pragma once

#include "formula/attenuate.h"
#include "formula/brightness.h"

enum { WATCHED_VIEWS = 4 }; /* on each side of a pixel's own */

#define FADED_SHARE 0.8F /* of both neighbours, under which a pixel may be fading out */

struct inspect_map {
    struct attenuate_map plain;
    bool watches_views;     /* for pixels that are stuck, or fade out */
    float zinger;           /* the threshold, in transmission; 0 for none */
    bool bins_transmission; /* which lets the fringes of phase contrast cancel */
};

INLINED_FORMULA bool is_still(const struct readout *readout, struct site site)
{
    const float sample = read_sample(readout, site);
    for (ptrdiff_t i = 2; i < 2 * (WATCHED_VIEWS + 1); i++) {
        const struct site other = site_moved(site, ALONG_VIEWS, i % 2 ? i / 2 : -i / 2);
        if (site_exists(readout, other) && read_sample(readout, other) != sample)
            return false;
    }
    return true;
}

/* The nearest pixel on one side that is not still, if it is a good one. */
FORMULA struct neighbour find_lively(const struct readout *readout, struct site site,
                                     ptrdiff_t side)
{
    struct neighbour neighbour = {0, 0};
    for (size_t distance = 1; distance <= WIDEST_DEFECT; distance++) {
        site = site_moved(site, ALONG_COLUMNS, side);
        if (site_exists(readout, site) && !is_still(readout, site)) {
            const struct reading reading = read_pixel(readout, site);
            neighbour.value = reading.value;
            neighbour.distance = reading.state == READING_GOOD ? distance : 0;
            break;
        }
    }
    return neighbour;
}

/* A still pixel is stuck if it lies between lively ones, and well outside their range. */
OUTLINED_FORMULA float unstick(const struct attenuate_map *map, struct site site, float value)
{
    const struct readout *readout = &map->readout;
    const struct neighbour left = find_lively(readout, site, -1);
    const struct neighbour right = find_lively(readout, site, 1);
    if (!left.distance || !right.distance || !run_is_narrow(readout, site.column, left, right))
        return value;
    const float expected = interpolate_between(left, right);
    return fabsf(value - expected) > fabsf(left.value - right.value)
               ? record_fate(map, site, PIXEL_REPAIRED, expected)
               : value;
}

/* A pixel that reads nothing in some views reads far too little just before and after. Only between
 * bright neighbours is such a zero no chance. */
FORMULA float revive(const struct attenuate_map *map, struct site site, float value)
{
    const struct readout *readout = &map->readout;
    const struct neighbour left = find_neighbour(readout, site, ALONG_COLUMNS, -1, 1);
    const struct neighbour right = find_neighbour(readout, site, ALONG_COLUMNS, 1, 1);
    const float beside = fminf(left.value, right.value);
    if (value >= FADED_SHARE * beside ||
        beside * read_span(readout, site.view, site.row * readout->columns + site.column) <
            BRIGHT_COUNTS)
        return value;
    for (ptrdiff_t distance = -WATCHED_VIEWS; distance <= WATCHED_VIEWS; distance++) {
        const struct site other = site_moved(site, ALONG_VIEWS, distance);
        if (site_exists(readout, other) && read_pixel(readout, other).state == READING_DARK)
            return record_fate(map, site, PIXEL_REPAIRED, interpolate_between(left, right));
    }
    return value;
}

FORMULA float transmission_of(const struct readout *readout, float value)
{
    return readout->values == VALUES_ATTENUATION ? expf(-value) : value;
}

/* A zinger is brighter by the threshold than the median of the good pixels among its 3 x 3. That
 * median is then among the darker ones, so only those are listed. NaN for any other pixel.
 * `blank_rows` has a bit for each of the three rows, set if it is left out. */
FORMULA float median_under(const struct readout *readout, struct site site, float limit,
                           unsigned blank_rows)
{
    enum { AROUND = 8 };
    float darker[AROUND];
    size_t count = 0, others = 1;
    for (ptrdiff_t i = 0; i < AROUND && others <= AROUND / 2; i++) {
        const ptrdiff_t cell = i + (i >= AROUND / 2);
        const struct site other =
            site_moved(site_moved(site, ALONG_ROWS, cell / 3 - 1), ALONG_COLUMNS, cell % 3 - 1);
        if (!site_exists(readout, other) || blank_rows >> (cell / 3) & 1)
            continue;
        const struct reading reading = read_pixel(readout, other);
        const float transmission = transmission_of(readout, reading.value);
        if (reading.state != READING_GOOD || transmission >= limit) {
            others += reading.state == READING_GOOD;
            continue;
        }
        size_t place = count++;
        for (; place > 0 && darker[place - 1] > transmission; place--)
            darker[place] = darker[place - 1];
        darker[place] = transmission;
    }
    return count > others ? darker[(count + others) / 2] : NAN;
}

/* Half the pixels of a row that shows only noise about the dark level pass for good ones. */
OUTLINED_FORMULA float median_of_lit_rows(const struct readout *readout, struct site site,
                                          float limit)
{
    const float own = line_brightness(readout, site, INFINITY);
    unsigned blank_rows = 0;
    for (ptrdiff_t side = -1; side <= 1; side += 2) {
        const struct site other = site_moved(site, ALONG_ROWS, side);
        if (site_exists(readout, other) &&
            is_blank_beside(line_brightness(readout, other, BLANK_SHARE), own))
            blank_rows |= 1U << (1 + side);
    }
    return median_under(readout, site, limit, blank_rows);
}

FORMULA float remove_zinger(const struct attenuate_map *map, struct site site, float value,
                            float threshold)
{
    const struct readout *readout = &map->readout;
    const float limit = transmission_of(readout, value) - threshold;
    float median = median_under(readout, site, limit, 0);
    if (!isnan(median) && readout->values != VALUES_ATTENUATION)
        median = median_of_lit_rows(readout, site, limit);
    if (isnan(median))
        return value;
    return record_fate(
        map, site, PIXEL_ZINGER,
        readout->values == VALUES_ATTENUATION ? -logf(fmaxf(median, TRANSMISSION_FLOOR)) : median);
}

FORMULA float inspect_pixel(const struct inspect_map *map, struct site site)
{
    const struct attenuate_map *plain = &map->plain;
    const struct reading reading = read_pixel(&plain->readout, site);
    float value = repaired(plain, site, reading);
    if (map->watches_views && reading.state == READING_GOOD)
        value = is_still(&plain->readout, site) ? unstick(plain, site, value)
                                                : revive(plain, site, value);
    return map->zinger > 0 ? remove_zinger(plain, site, value, map->zinger) : value;
}

FORMULA float bin_term(const struct inspect_map *map, float value)
{
    const struct readout *readout = &map->plain.readout;
    return map->bins_transmission ? transmission_of(readout, value)
                                  : attenuation_of(readout, value);
}

FORMULA float bin_attenuation(const struct inspect_map *map, float sum_of_terms)
{
    const float mean = sum_of_terms / (float)(map->plain.bin * map->plain.row_bin);
    return map->bins_transmission ? -logf(fmaxf(mean, TRANSMISSION_FLOOR)) : mean;
}

FORMULA void inspect_at(const struct inspect_map *map, size_t view, size_t row, size_t column)
{
    const size_t bin = map->plain.bin, row_bin = map->plain.row_bin;
    const struct site corner = bin_corner(&map->plain, view, row, column);
    float sum = 0;
    for (struct site site = corner; site.row < corner.row + row_bin; site.row++)
        for (site.column = corner.column; site.column < corner.column + bin; site.column++)
            sum += bin_term(map, inspect_pixel(map, site));
    *bin_result(&map->plain, view, row, column) = bin_attenuation(map, sum);
}
