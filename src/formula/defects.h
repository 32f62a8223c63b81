/* The mask of bad samples, and the rule that fills them. Neither looks past a block's halo, so the
 * result does not depend on the split. */
#pragma once

#include "formula/interpolate.h"
#include "formula/reading.h"

enum { HALO_VIEWS = 1, HALO_ROWS = WIDEST_DEFECT };

/* With both zero, zingers stay. */
struct zinger_rule {
    size_t travel;   /* for the automatic test: the most columns that a feature moves in a view */
    float threshold; /* for the user's: in transmission, over the median of 3 x 3 */
};

/* Of a peak's height: what another must have to be the same feature, sampled otherwise. */
#define PEAK_SHARE 0.25F

enum defect { DEFECT_NONE, DEFECT_UNMEASURED, DEFECT_DROPOUT, DEFECT_ZINGER };

/* How many steps away the nearest pixel with ample beam is; more than WIDEST_DEFECT if none is. */
FORMULA ptrdiff_t steps_to_beam(const struct readout *readout, struct site site, ptrdiff_t rows,
                                ptrdiff_t columns)
{
    ptrdiff_t steps = 1;
    for (; steps <= WIDEST_DEFECT; steps++) {
        site = site_moved(site, 0, rows, columns);
        /* The detector's edge ends a run of dark pixels as a bright one does. */
        if (!site_exists(readout, site))
            return columns || readout->rows > WIDEST_DEFECT ? steps : WIDEST_DEFECT + 1;
        if (DEAD_SHARE * read_pixel(readout, site).counts > opaque_counts(readout->detector))
            break;
    }
    return steps;
}

/* No shadow is both opaque and as narrow as a defect. */
FORMULA bool is_dropout(const struct readout *readout, struct site site)
{
    const ptrdiff_t widest = WIDEST_DEFECT + 1;
    return steps_to_beam(readout, site, 0, -1) + steps_to_beam(readout, site, 0, 1) <= widest ||
           steps_to_beam(readout, site, -1, 0) + steps_to_beam(readout, site, 1, 0) <= widest;
}

INLINED_FORMULA bool stands_out(const struct readout *readout, struct reading reading,
                                float excess_counts)
{
    const float scale = readout->values == VALUES_ATTENUATION ? 1 : reading.counts;
    return (excess_counts > OUTLIER_SHARE * scale) &
           exceeds_noise(readout->detector, excess_counts, reading.counts);
}

/* The two pixels that lie just outside any zinger here. */
struct flanks {
    float left, right;
};

FORMULA struct flanks flanks_of(const struct readout *readout, struct site site)
{
    const float left = brightness_at(readout, site_moved(site, 0, 0, -WIDEST_DEFECT - 1));
    const float right = brightness_at(readout, site_moved(site, 0, 0, WIDEST_DEFECT + 1));
    const struct flanks flanks = {isnan(left) ? right : left, isnan(right) ? left : right};
    return flanks;
}

/* Whether a line has a peak within `reach` that could be the same feature. */
FORMULA bool peak_recurs(const struct readout *readout, struct site site, float height,
                         ptrdiff_t reach)
{
    for (ptrdiff_t step = -reach; step <= reach; step++) {
        const struct site other = site_moved(site, 0, 0, step);
        const struct flanks flanks = flanks_of(readout, other);
        if (brightness_at(readout, other) - (flanks.left + flanks.right) / 2 > PEAK_SHARE * height)
            return true;
    }
    return false;
}

/* The same for the lines on both sides, or for the only one that there is. */
FORMULA bool peak_continues(const struct readout *readout, struct site site, float height,
                            ptrdiff_t views, ptrdiff_t rows, ptrdiff_t reach)
{
    const struct site before = site_moved(site, -views, -rows, 0);
    const struct site after = site_moved(site, views, rows, 0);
    const bool has_before = site_exists(readout, before), has_after = site_exists(readout, after);
    return (has_before || has_after) &&
           (!has_before || peak_recurs(readout, before, height, reach)) &&
           (!has_after || peak_recurs(readout, after, height, reach));
}

/* A zinger is a small peak in one frame, which only adds. The sample's own peaks show in the next
 * views too, as a crack does, or go on along the columns, or have a fringe's trough beside them. */
FORMULA bool is_lone_peak(const struct readout *readout, struct site site, struct reading reading,
                          size_t travel)
{
    const float own = brightness_at(readout, site);
    const struct flanks flanks = flanks_of(readout, site);
    const float in_other_views = fmaxf(brightness_at(readout, site_moved(site, -1, 0, 0)),
                                       brightness_at(readout, site_moved(site, 1, 0, 0)));
    if (!stands_out(readout, reading,
                    (own - fmaxf(flanks.left, flanks.right)) * reading.open_beam) ||
        !stands_out(readout, reading, (own - in_other_views) * reading.open_beam))
        return false;
    const float height = own - (flanks.left + flanks.right) / 2;
    for (ptrdiff_t step = -WIDEST_DEFECT; step <= WIDEST_DEFECT; step++)
        if (fminf(flanks.left, flanks.right) -
                brightness_at(readout, site_moved(site, 0, 0, step)) >
            PEAK_SHARE * height)
            return false;
    return !peak_continues(readout, site, height, 0, HALO_ROWS, 1) &&
           !peak_continues(readout, site, height, HALO_VIEWS, 0, (ptrdiff_t)travel);
}

/* Of the 3 x 3 pixels that have any beam. */
FORMULA bool exceeds_median(const struct readout *readout, struct site site, float threshold)
{
    const float limit = transmission_of(readout, brightness_at(readout, site)) - threshold;
    int darker = 0, others = 0;
    for (ptrdiff_t cell = 0; cell < 9 && others < 5; cell++) {
        const struct site other = site_moved(site, 0, cell / 3 - 1, cell % 3 - 1);
        if (!site_exists(readout, other))
            continue;
        const struct reading reading = read_pixel(readout, other);
        if (!is_measured(reading) || is_opaque(readout, reading))
            continue;
        const bool is_darker = transmission_of(readout, reading.counts / reading.open_beam) < limit;
        darker += is_darker;
        others += !is_darker;
    }
    return darker > others;
}

OUTLINED_FORMULA enum defect defect_at(const struct readout *readout, struct site site,
                                       struct zinger_rule zingers)
{
    const struct reading reading = read_pixel(readout, site);
    if (!is_measured(reading))
        return DEFECT_UNMEASURED;
    if (is_opaque(readout, reading))
        return is_dropout(readout, site) ? DEFECT_DROPOUT : DEFECT_NONE;
    const bool is_zinger =
        zingers.threshold > 0
            ? exceeds_median(readout, site, zingers.threshold)
            : zingers.travel && is_lone_peak(readout, site, reading, zingers.travel);
    return is_zinger ? DEFECT_ZINGER : DEFECT_NONE;
}

/* What may fill a sample. In other lines zingers are not looked for, which would need a wider halo,
 * and for the same reason only a pixel with beam may fill a dropout. */
struct fill_rule {
    struct zinger_rule zingers;
    bool is_own_line, needs_beam;
};

FORMULA bool can_fill(const struct readout *readout, struct site site, struct fill_rule rule)
{
    const struct reading reading = read_pixel(readout, site);
    return is_measured(reading) && !(rule.needs_beam && is_opaque(readout, reading)) &&
           !(rule.is_own_line && defect_at(readout, site, rule.zingers));
}

/* In another line, the sample at the same column will do if it is good. */
OUTLINED_FORMULA float fill_along_row(const struct readout *readout, struct site site,
                                      struct fill_rule rule)
{
    if (!site_exists(readout, site) || isinf(read_pixel(readout, site).open_beam))
        return NAN;
    if (!rule.is_own_line && can_fill(readout, site, rule))
        return brightness_at(readout, site);
    struct neighbour sides[2] = {{0, 0}, {0, 0}};
    for (int side = 0; side < 2; side++)
        for (ptrdiff_t step = 1; step <= FILL_REACH && !sides[side].distance; step++) {
            const struct site other = site_moved(site, 0, 0, side ? step : -step);
            if (site_exists(readout, other) && can_fill(readout, other, rule)) {
                sides[side].value = brightness_at(readout, other);
                sides[side].distance = (size_t)step;
            }
        }
    return interpolate_between(sides[0], sides[1]);
}

FORMULA float fill_across(const struct readout *readout, struct site site, ptrdiff_t views,
                          ptrdiff_t rows, struct fill_rule rule)
{
    const ptrdiff_t reach = views ? HALO_VIEWS : HALO_ROWS;
    struct neighbour sides[2] = {{0, 0}, {0, 0}};
    for (int side = 0; side < 2; side++)
        for (ptrdiff_t step = 1; step <= reach && !sides[side].distance; step++) {
            const ptrdiff_t by = side ? step : -step;
            sides[side].value =
                fill_along_row(readout, site_moved(site, views * by, rows * by, 0), rule);
            sides[side].distance = isnan(sides[side].value) ? 0 : (size_t)step;
        }
    return interpolate_between(sides[0], sides[1]);
}

/* Interpolates between the nearest good samples: along the row or, if it has none in reach, between
 * the views, or else the rows. NaN if there are none at all. */
FORMULA float fill_defect(const struct readout *readout, struct site site, enum defect defect,
                          struct zinger_rule zingers)
{
    struct fill_rule rule = {zingers, true, defect == DEFECT_DROPOUT};
    float brightness = fill_along_row(readout, site, rule);
    /* A neighbour that was measured, and yet would not do, lies in a row that has dropped out. */
    rule.needs_beam |= !isnan(brightness_at(readout, site_moved(site, 0, 0, site.column ? -1 : 1)));
    rule.is_own_line = false;
    if (isnan(brightness))
        brightness = fill_across(readout, site, 1, 0, rule);
    return isnan(brightness) ? fill_across(readout, site, 0, 1, rule) : brightness;
}
