/* Counts what the repair leaves of rows and of parts of frames that show no beam, so that they are
 * not taken for metal. pipeline/blank_views.c judges the counts. */
#pragma once

#include "formula/relight.h"

/* For each row of the detector: its lines, those with any beam, and their sampled pixels that are
 * dead or at the dark level. */
enum { ROW_LINES, ROW_LIT, ROW_BAD, ROW_SUMS };

/* Extent: 1, views, rows, from `first` on and unbinned. */
struct blanks_map {
    struct readout readout;
    struct site first;
    uint64_t *view_sums, *row_sums; /* from `first` on, added to */
};

/* A pixel's transmission, or NaN for a dead one that is repaired or is dead in all views. */
FORMULA float beam_shown(const struct readout *readout, struct site site)
{
    const struct reading reading = read_pixel(readout, site);
    if (reading.state != READING_DEAD)
        return reading.value;
    if (isnan(read_span(readout, site.view, site.row * readout->columns + site.column)))
        return NAN;
    for (ptrdiff_t side = -1; side <= 1; side += 2) {
        const struct site other = site_moved(site, ALONG_VIEWS, side);
        if (site_exists(readout, other) && read_pixel(readout, other).state == READING_DEAD)
            return 0;
    }
    return NAN;
}

/* Whether the columns from the site's to `last` are blank, and all but a few lit in the view on one
 * side. The shadow of metal does not move so far in a step. */
OUTLINED_FORMULA bool is_lit_in_view_beside(const struct readout *readout, struct site site,
                                            size_t last, ptrdiff_t side)
{
    const size_t fewest_columns = 8;
    const float least_over_noise = 20; /* over its positive part, which is 0.4 deviations */
    if (!site_exists(readout, site_moved(site, ALONG_VIEWS, side)))
        return false;
    last = last < site.column + fewest_columns ? site.column + fewest_columns : last;
    float own = 0, noise = 0, beside = 0;
    size_t count = 0, unlit = 0;
    for (const size_t first = site.column; site.column <= last && site_exists(readout, site);
         site.column++) {
        const float here = beam_shown(readout, site);
        const float there = beam_shown(readout, site_moved(site, ALONG_VIEWS, side));
        if (isnan(here) || isnan(there))
            continue;
        own += here, noise += fmaxf(here, 0), beside += there, count++;
        unlit += there < FAINTEST_TRANSMISSION;
        if (unlit * fewest_columns > last - first)
            return false;
    }
    return count >= fewest_columns && is_blank_beside(own, beside) &&
           beside > least_over_noise * noise;
}

/* At a slit's edge the beam comes and goes as the slit trembles. */
FORMULA bool is_at_slit(const struct readout *readout, struct site site)
{
    const float steepest = 2; /* the ratio between the flats of rows so far apart */
    const float own = read_span(readout, site.view, site.row * readout->columns + site.column);
    for (ptrdiff_t side = -1; side <= 1; side += 2) {
        const struct site other = site_moved(site, ALONG_ROWS, side * WIDEST_DEFECT);
        if (!site_exists(readout, other))
            continue;
        const float beside =
            read_span(readout, site.view, other.row * readout->columns + site.column);
        if (!(own < steepest * beside && beside < steepest * own))
            return true;
    }
    return false;
}

OUTLINED_FORMULA void count_stretches(const struct readout *readout, struct site site,
                                      unsigned faint, uint64_t *sums)
{
    if (find_light(readout, site).axis != ALONG_COLUMNS)
        return;
    uint64_t stretches = 0, fallen = 0, rising = 0;
    for (size_t i = 0; i + 1 < BEAM_SAMPLES; i++) {
        site.column = sampled_column(i, readout->columns);
        if ((faint >> i & 3) != 3 || is_at_slit(readout, site))
            continue;
        const size_t last = sampled_column(i + 1, readout->columns);
        stretches++;
        fallen += is_lit_in_view_beside(readout, site, last, -1);
        rising += is_lit_in_view_beside(readout, site, last, 1);
    }
    formula_add(&sums[BEAM_STRETCHES], stretches);
    formula_add(&sums[BEAM_FALLEN], fallen);
    formula_add(&sums[BEAM_RISING], rising);
}

FORMULA void blanks_at(const struct blanks_map *map, size_t plane, size_t view, size_t row)
{
    (void)plane;
    struct site site = {map->first.view + view, map->first.row + row, 0};
    unsigned faint = 0; /* a bit for each sampled column */
    uint64_t bad = 0, lit = 0;
    for (size_t i = 0; i < BEAM_SAMPLES; i++) {
        site.column = sampled_column(i, map->readout.columns);
        const float value = beam_shown(&map->readout, site);
        faint |= (unsigned)(value < BLANK_SHARE) << i;
        lit |= value >= BLANK_SHARE;
        bad += !(value > 0);
    }
    uint64_t *sums = map->row_sums + row * ROW_SUMS;
    formula_add(&sums[ROW_LINES], 1);
    formula_add(&sums[ROW_LIT], lit);
    if (bad)
        formula_add(&sums[ROW_BAD], bad);
    if (faint & faint >> 1)
        count_stretches(&map->readout, site, faint, map->view_sums + view * BEAM_SUMS);
}
