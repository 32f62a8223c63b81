/* From stacks of flats and darks to each pixel's dark level and open beam, and the dead pixels. */
#pragma once

#include "formula/detector.h"

/* Of a pixel's counts in a stack. All are NaN if it has none. */
struct pixel_statistics {
    float *mean, *lowest, *highest;
};

/* Extent: 1, 1, pixels. */
struct average_map {
    const void *samples; /* [frame][pixel] */
    enum sample_type type;
    size_t frames, pixels;
    const float *dark, *doses; /* of each pixel and of each frame; both NULL for the darks */
    struct detector_model detector;
    float without_frames; /* the mean of an empty stack */
    struct pixel_statistics result;
};

/* The mean leaves out the value that is farthest from it, if the others' scatter cannot explain it.
 * Of two, that is the brighter. */
FORMULA float robust_mean(struct detector_model detector, double count, double sum, double squares,
                          double lowest, double highest)
{
    const double farthest = count == 2 || highest + lowest >= 2 * sum / count ? highest : lowest;
    const double others = (sum - farthest) / (count - 1), excess = fabs(farthest - others);
    const double variance = (squares - farthest * farthest) / (count - 1) - others * others;
    const bool is_outlier = excess > OUTLIER_SHARE * fabs(others) &&
                            excess * excess > NOISE_SIGMAS * NOISE_SIGMAS * variance &&
                            exceeds_noise(detector, (float)excess, (float)fmax(farthest, others));
    return (float)(count > 1 && is_outlier ? others : count ? sum / count : NAN);
}

FORMULA void average_at(const struct average_map *map, size_t plane, size_t row, size_t pixel)
{
    (void)plane, (void)row;
    const float dark = map->dark ? map->dark[pixel] : 0;
    const float first = map->frames > 1 ? sample_load(map->samples, map->type, pixel) : 0;
    bool is_stuck_high = first > map->detector.ceiling;
    double count = 0, sum = 0, squares = 0;
    float lowest = INFINITY, highest = -INFINITY;
    for (size_t frame = 0; frame < map->frames; frame++) {
        const float sample = sample_load(map->samples, map->type, frame * map->pixels + pixel);
        const float counts = map->dark ? (sample - dark) / map->doses[frame] : sample;
        is_stuck_high &= sample == first;
        if (!isfinite(counts) || is_marked(map->detector, sample, dark))
            continue;
        count++;
        sum += counts;
        squares += (double)counts * counts;
        lowest = counts < lowest ? counts : lowest;
        highest = counts > highest ? counts : highest;
    }
    count = is_stuck_high ? 0 : count;
    map->result.mean[pixel] = map->frames
                                  ? robust_mean(map->detector, count, sum, squares, lowest, highest)
                                  : map->without_frames;
    map->result.lowest[pixel] = count ? lowest : NAN;
    map->result.highest[pixel] = count ? highest : NAN;
}

enum {
    WIDEST_DEFECT = 2, /* optics blur any shadow over more pixels than this */
    FILL_REACH = 32,   /* columns; this spans the gaps between a detector's modules */
};

#define DEAD_SHARE 0.05F /* of what the pixels on both sides show */

/* Extent: 1, rows, columns. */
struct open_beam_map {
    struct pixel_statistics flats; /* with a white level, of some projections */
    size_t frames, columns;
    const float *dark;
    const unsigned char *bad_pixels; /* may be NULL */
    struct detector_model detector;
    float white;        /* 0 if the flats are real */
    float least_counts; /* a mean flat with fewer is only noise */
    float *open_beam;   /* in counts; NaN for a dead pixel */
};

/* Whether a pixel's `high - low` is far under that of some pixel on each side. */
FORMULA bool falls_short(const struct open_beam_map *map, const float *high, const float *low,
                         size_t row, size_t column)
{
    const size_t pixel = row * map->columns + column;
    const float own = high[pixel] - (low ? low[pixel] : 0) + map->detector.floor;
    bool is_short[2] = {false, false};
    for (ptrdiff_t step = -WIDEST_DEFECT; step <= WIDEST_DEFECT; step++) {
        const size_t other = pixel + (size_t)step;
        if (step != 0 && column + (size_t)step < map->columns)
            is_short[step > 0] |= own < DEAD_SHARE * (high[other] - (low ? low[other] : 0));
    }
    return is_short[0] && is_short[1];
}

/* Whether a pixel is over all those near it by a fifth of its open beam. With a lone flat or
 * dark, that is all that shows a zinger in it. */
FORMULA bool is_spike(const struct open_beam_map *map, const float *values, size_t row,
                      size_t column, float counts)
{
    const size_t pixel = row * map->columns + column;
    float beside = NAN;
    for (ptrdiff_t step = -WIDEST_DEFECT; step <= WIDEST_DEFECT; step++)
        if (step != 0 && column + (size_t)step < map->columns)
            beside = fmaxf(beside, values[pixel + (size_t)step]);
    const float excess = values[pixel] - beside;
    return excess > counts / 5 && exceeds_noise(map->detector, excess, counts);
}

/* A dead pixel shows no beam, or far less than its neighbours, or does not
 * vary as they do. */
FORMULA void open_beam_at(const struct open_beam_map *map, size_t plane, size_t row, size_t column)
{
    (void)plane;
    const size_t frames_that_show_variation = 8, pixel = row * map->columns + column;
    const struct pixel_statistics flats = map->flats;
    const float counts = map->white > 0 ? map->white - map->dark[pixel] : flats.mean[pixel];
    bool dead = (map->bad_pixels && map->bad_pixels[pixel]) || !(counts > map->least_counts);
    if (map->white == 0)
        dead |= falls_short(map, flats.mean, NULL, row, column) ||
                is_spike(map, flats.mean, row, column, counts);
    dead |= is_spike(map, map->dark, row, column, counts);
    if (map->frames >= frames_that_show_variation) {
        dead |= falls_short(map, flats.highest, flats.lowest, row, column);
        dead |= map->white > 0 && (!(flats.highest[pixel] + map->dark[pixel] > 0) ||
                                   (flats.lowest[pixel] <= opaque_counts(map->detector) &&
                                    falls_short(map, flats.lowest, NULL, row, column)));
    }
    map->open_beam[pixel] = dead ? NAN : counts;
}

/* Extent: 1, rows, columns. Makes the open beam infinite where no live pixel is within reach, as
 * behind a slit, which spares each view the search for one. */
struct flag_unreachable_map {
    const float *live_or_nan;
    size_t columns;
    float *open_beam;
};

FORMULA void flag_unreachable_at(const struct flag_unreachable_map *map, size_t plane, size_t row,
                                 size_t column)
{
    (void)plane;
    const float *line = map->live_or_nan + row * map->columns;
    bool reachable = !isnan(line[column]);
    for (size_t step = 1; !reachable && step <= FILL_REACH; step++)
        reachable = (step <= column && !isnan(line[column - step])) ||
                    (column + step < map->columns && !isnan(line[column + step]));
    map->open_beam[row * map->columns + column] = reachable ? line[column] : INFINITY;
}
