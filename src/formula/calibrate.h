/* From stacks of flats and darks to one dark level and one span for each pixel. */
#pragma once

#include "formula/sample.h"

/* The count at which a detector of this type stops. Wider types hold 16-bit cameras' counts. */
FORMULA float saturation_level(enum sample_type type)
{
    return type == SAMPLE_UINT8 ? UINT8_MAX : UINT16_MAX;
}

/* Extent: 1, 1, pixels. */
struct average_map {
    const void *samples; /* [frame][pixel] */
    enum sample_type type;
    size_t frames, pixels;
    bool zero_is_fault;
    float zinger;   /* if not 0, values above the mean by this share of it are left out */
    float fallback; /* where there is no frame, or no usable value */
    float *mean;
};

FORMULA float average_up_to(const struct average_map *map, size_t pixel, float ceiling)
{
    const float saturated = saturation_level(map->type);
    double sum = 0;
    size_t count = 0, saturated_count = 0;
    for (size_t frame = 0; frame < map->frames; frame++) {
        const float value = sample_load(map->samples, map->type, frame * map->pixels + pixel);
        if (value == saturated) {
            saturated_count++;
        } else if (isfinite(value) && value <= ceiling && !(map->zero_is_fault && value == 0)) {
            sum += value;
            count++;
        }
    }
    if (saturated_count > count)
        return saturated;
    return count ? (float)(sum / (double)count) : map->fallback;
}

FORMULA void average_at(const struct average_map *map, size_t plane, size_t row, size_t pixel)
{
    (void)plane, (void)row;
    const float mean = average_up_to(map, pixel, INFINITY);
    map->mean[pixel] = map->zinger > 0 ? average_up_to(map, pixel, mean * (1 + map->zinger)) : mean;
}

/* The flat for a white level: that level, or NaN for a pixel that reads nothing between bright
 * neighbours in more than one view. Such a pixel is far off in the other views too.
 * Extent: 1, rows, columns. */
struct witness_map {
    const void *samples; /* [frame][row][column], of some projections */
    enum sample_type type;
    size_t frames, rows, columns;
    const float *dark;
    float white;
    float *flat;
};

#define BRIGHT_COUNTS 100.0F /* beside which a zero is no chance */

FORMULA float witness_counts(const struct witness_map *map, size_t frame, size_t pixel)
{
    return sample_load(map->samples, map->type, frame * map->rows * map->columns + pixel) -
           map->dark[pixel];
}

FORMULA void witness_at(const struct witness_map *map, size_t plane, size_t row, size_t column)
{
    (void)plane;
    const size_t pixel = row * map->columns + column;
    size_t failures = 0;
    for (size_t frame = 0; column > 0 && column + 1 < map->columns && frame < map->frames; frame++)
        failures += witness_counts(map, frame, pixel) <= 0 &&
                    witness_counts(map, frame, pixel - 1) > BRIGHT_COUNTS &&
                    witness_counts(map, frame, pixel + 1) > BRIGHT_COUNTS;
    map->flat[pixel] = failures > 1 ? NAN : map->white;
}

/* Also makes the flat NaN for a run of pixels that read nothing in any witness, if it ends on each
 * side at the detector's edge or at a bright pixel. Metal does that only where it hides the axis.
 * Extent: 1, rows, columns. */
struct blind_map {
    struct witness_map witness;
    float axis_column;
};

FORMULA bool is_blind(const struct witness_map *map, size_t pixel)
{
    size_t frame = 0;
    while (frame < map->frames && witness_counts(map, frame, pixel) <= 0)
        frame++;
    return frame == map->frames;
}

FORMULA bool is_mostly_bright(const struct witness_map *map, size_t pixel)
{
    size_t bright = 0;
    for (size_t frame = 0; frame < map->frames; frame++)
        bright += witness_counts(map, frame, pixel) > BRIGHT_COUNTS;
    return 2 * bright > map->frames;
}

/* A run's first pixel does the work for all of it. */
FORMULA void blind_at(const struct blind_map *map, size_t plane, size_t row, size_t column)
{
    (void)plane;
    const size_t fewest_witnesses = 8;
    const struct witness_map *witness = &map->witness;
    const size_t start = row * witness->columns;
    if (witness->frames < fewest_witnesses || !is_blind(witness, start + column) ||
        (column > 0 && !is_mostly_bright(witness, start + column - 1)))
        return;
    size_t end = column + 1;
    while (end < witness->columns && is_blind(witness, start + end))
        end++;
    const bool hides_axis = map->axis_column > (float)column - 1 && map->axis_column < (float)end;
    if (hides_axis || (end < witness->columns && !is_mostly_bright(witness, start + end)))
        return;
    for (; column < end; column++)
        witness->flat[start + column] = NAN;
}

#define FAINTEST_SPAN 0.05F /* of a live pixel, as a share of those on both sides */

/* Extent: 1, rows, columns. */
struct span_map {
    const float *flat, *dark;
    size_t columns;
    float saturated;
    float *span; /* flat - dark, or NaN for a dead pixel */
};

/* The largest span among the two pixels on one side, or infinity at the detector's edge. */
FORMULA float span_beside(const struct span_map *map, size_t row, size_t column, ptrdiff_t side)
{
    float largest = NAN;
    for (ptrdiff_t distance = 1; distance <= 2; distance++) {
        const size_t other = column + (size_t)(side * distance), at = row * map->columns + other;
        if (other < map->columns)
            largest = fmaxf(largest, map->flat[at] - map->dark[at]);
    }
    return isnan(largest) ? INFINITY : largest;
}

/* Where cameras of 10, 12 and 14 bits stop. A live pixel may read the same. */
FORMULA bool is_camera_top(float counts)
{
    return counts == (1 << 10) - 1 || counts == (1 << 12) - 1 || counts == (1 << 14) - 1;
}

FORMULA void span_at(const struct span_map *map, size_t plane, size_t row, size_t column)
{
    (void)plane;
    const float hottest_share = 1.1F;
    const size_t at = row * map->columns + column;
    const float span = map->flat[at] - map->dark[at];
    const float beside = fminf(span_beside(map, row, column, -1), span_beside(map, row, column, 1));
    const bool faint = isfinite(beside) && span < FAINTEST_SPAN * beside;
    const bool hot = map->flat[at] == map->saturated && span > hottest_share * beside;
    const bool stuck = is_camera_top(map->flat[at]) && isfinite(beside) &&
                       (span > hottest_share * beside || hottest_share * span < beside);
    map->span[at] = span > 0 && !faint && !hot && !stuck ? span : NAN;
}
