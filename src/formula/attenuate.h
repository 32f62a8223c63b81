/* From raw samples to attenuation: flat and dark correction, the filling of bad samples, the
 * logarithm and binning. */
#pragma once

#include "formula/defects.h"

enum pixel_fate {
    PIXEL_REPAIRED, /* filled from its neighbours */
    PIXEL_FLOORED,  /* at the dark level, and clamped to the noise */
    PIXEL_LOST,     /* bad, with no good neighbour: taken as air */
    PIXEL_ZINGER,
    PIXEL_FATES,
};

/* Extent: the views from first_view on, binned rows, binned columns. */
struct attenuate_map {
    struct readout readout;
    struct zinger_rule zingers;
    bool keeps_mask;        /* bad samples become NaN, and are not filled */
    bool bins_transmission; /* which lets the fringes of phase contrast cancel */
    size_t first_view, first_row;
    size_t bin, row_bin, binned_rows, binned_columns;
    bool flip_rows;
    float *attenuation;
    uint64_t *fates; /* [view][fate], added to */
};

/* The brightness of a sample that is surely good, as nearly all are; NaN for any other. A zinger
 * stands out from the same pixel in another view, which takes one more load to rule out. */
INLINED_FORMULA float ordinary_brightness(const struct readout *readout, struct site site,
                                          struct zinger_rule zingers)
{
    const struct reading reading = read_pixel(readout, site);
    const float brightness = reading.counts / reading.open_beam;
    const bool is_attenuation = readout->values == VALUES_ATTENUATION;
    const ptrdiff_t to_other =
        (zingers.travel > 0) * (((site.view == 0) & (readout->views > 1)) - (site.view > 0));
    const float excess =
        read_sample(readout, site) - read_sample(readout, site_moved(site, to_other, 0, 0));
    const bool ordinary = is_measured(reading) & !is_opaque(readout, reading) &
                          (is_attenuation | (brightness >= LEAST_TRANSMISSION)) &
                          (zingers.threshold == 0) &
                          !stands_out(readout, reading, is_attenuation ? -excess : excess);
    return brightness + nan_if(!ordinary);
}

FORMULA float record_fate(const struct attenuate_map *map, struct site site, enum pixel_fate fate,
                          float brightness)
{
    formula_add(&map->fates[(site.view - map->first_view) * PIXEL_FATES + fate], 1);
    return brightness;
}

OUTLINED_FORMULA float corrected_brightness(const struct attenuate_map *map, struct site site)
{
    const struct readout *readout = &map->readout;
    const enum defect defect = defect_at(readout, site, map->zingers);
    if (defect == DEFECT_NONE) {
        const struct reading reading = read_pixel(readout, site);
        const float brightness = brightness_at(readout, site);
        const bool is_clamped = brightness > reading.counts / reading.open_beam;
        return is_clamped ? record_fate(map, site, PIXEL_FLOORED, brightness) : brightness;
    }
    if (map->keeps_mask)
        return NAN;
    const float filled = fill_defect(readout, site, defect, map->zingers);
    if (isnan(filled))
        return record_fate(map, site, PIXEL_LOST, readout->values == VALUES_ATTENUATION ? 0 : 1);
    return record_fate(map, site, defect == DEFECT_ZINGER ? PIXEL_ZINGER : PIXEL_REPAIRED, filled);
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

/* Binning after the logarithm keeps the mean attenuation. */
FORMULA float bin_term(const struct attenuate_map *map, float brightness)
{
    return map->bins_transmission ? transmission_of(&map->readout, brightness)
                                  : attenuation_of(&map->readout, brightness);
}

FORMULA float bin_attenuation(const struct attenuate_map *map, float sum_of_terms)
{
    const float mean = sum_of_terms / (float)(map->bin * map->row_bin);
    return map->bins_transmission ? -logf(mean < LEAST_TRANSMISSION ? LEAST_TRANSMISSION : mean)
                                  : mean;
}

INLINED_FORMULA float binned_attenuation(const struct attenuate_map *map, struct site corner,
                                         bool repairs)
{
    const struct readout *readout = &map->readout;
    float sum = 0;
    for (struct site site = corner; site.row < corner.row + map->row_bin; site.row++)
        for (site.column = corner.column; site.column < corner.column + map->bin; site.column++) {
            float brightness = ordinary_brightness(readout, site, map->zingers);
            if (repairs && isnan(brightness))
                brightness = corrected_brightness(map, site);
            sum += bin_term(map, brightness);
        }
    return bin_attenuation(map, sum);
}

/* The first of two passes, which leaves NaN wherever there is more to do. With nothing to call, it
 * takes few registers on a GPU, and vectors on a CPU. */
FORMULA void attenuate_at(const struct attenuate_map *map, size_t view, size_t row, size_t column)
{
    struct readout usual = map->readout;
    usual.type = SAMPLE_UINT16;
    usual.values = VALUES_COUNTS;
    const struct site corner = bin_corner(map, view, row, column);
    *bin_result(map, view, row, column) =
        map->bin == 1 && map->readout.type == usual.type && map->readout.values == usual.values
            ? attenuation_of(&usual, ordinary_brightness(&usual, corner, map->zingers))
            : binned_attenuation(map, corner, false);
}

enum { REPAIR_RUN = 8 }; /* columns, which a GPU's thread loads at once */

/* The second pass. Extent: as the first, but runs of columns. */
struct repair_map {
    struct attenuate_map first;
};

FORMULA void repair_at(const struct repair_map *map, size_t view, size_t row, size_t run)
{
    const struct attenuate_map *first = &map->first;
    float *results = bin_result(first, view, row, 0), sum = 0;
    const size_t begin = run * REPAIR_RUN, last = first->binned_columns - 1;
    UNROLLED
    for (size_t i = 0; i < REPAIR_RUN; i++)
        sum += results[begin + i < last ? begin + i : last];
    for (size_t column = begin; isnan(sum) && column < begin + REPAIR_RUN && column <= last;
         column++)
        if (isnan(results[column]))
            results[column] = binned_attenuation(first, bin_corner(first, view, row, column), true);
}
