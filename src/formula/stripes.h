/* Finding and mending the stripes of sinograms[view][pixel], where a pixel is a row and a column.
 */
#pragma once

#include "formula/interpolate.h"
#include "formula/rank.h"

/* Sums over the views are made in segments, which gives a GPU enough threads. */
enum { SEGMENT_VIEWS = 32 };

struct sinograms {
    float *values;
    size_t views, rows, columns;
};

FORMULA size_t sinograms_pixels(struct sinograms sinograms)
{
    return sinograms.rows * sinograms.columns;
}

FORMULA size_t segment_end(size_t segment, size_t views)
{
    return (segment + 1) * SEGMENT_VIEWS < views ? (segment + 1) * SEGMENT_VIEWS : views;
}

/* Extent: 1, segments, pixels. How much a pixel changes from view to view. */
struct unrest_map {
    struct sinograms sinograms;
    float *parts; /* [segment][pixel] */
};

FORMULA void unrest_at(const struct unrest_map *map, size_t plane, size_t segment, size_t pixel)
{
    (void)plane;
    const size_t pixels = sinograms_pixels(map->sinograms);
    const size_t end = segment_end(segment, map->sinograms.views - 1);
    const float *values = map->sinograms.values + pixel;
    float sum = 0;
    for (size_t view = segment * SEGMENT_VIEWS; view < end; view++)
        sum += fabsf(values[(view + 1) * pixels] - values[view * pixels]);
    map->parts[segment * pixels + pixel] = sum;
}

/* Extent: 1, 1, count. */
struct total_map {
    const float *parts; /* [segment][count] */
    size_t segments, count;
    float *totals;
};

FORMULA void total_at(const struct total_map *map, size_t plane, size_t row, size_t index)
{
    (void)plane, (void)row;
    float sum = 0;
    for (size_t segment = 0; segment < map->segments; segment++)
        sum += map->parts[segment * map->count + index];
    map->totals[index] = sum;
}

/* Extent: 1, 1, pixels. How far a pixel's keys lie above their medians, as the mean over some of
 * the samples. */
struct excess_map {
    struct median_map median;
    size_t first_sample, end_sample;
    bool relative; /* to the sum of the two, which are not negative */
    float *excess;
};

FORMULA void excess_at(const struct excess_map *map, size_t plane, size_t row, size_t pixel)
{
    (void)plane, (void)row;
    const size_t line = pixel * map->median.pitch;
    float sum = 0;
    for (size_t sample = map->first_sample; sample < map->end_sample; sample++) {
        const float own =
            key_value(map->median.keys[line + sampled_rank(map->median.ranks, sample)]);
        const float usual = key_value(map->median.medians[line + sample]);
        sum += map->relative && own != usual ? (own - usual) / (own + usual) : own - usual;
    }
    map->excess[pixel] = sum / (float)(map->end_sample - map->first_sample);
}

/* Extent: 1, rows, columns. Marks the outliers of a row's excess, and their neighbours. The line
 * through the quartiles of the sorted excess shows what noise alone would give. */
struct mark_map {
    const float *excess;
    const uint32_t *sorted;
    size_t columns;
    float least_noise; /* keeps data without noise from being all outliers */
    bool *marks;
};

FORMULA void mark_at(const struct mark_map *map, size_t plane, size_t row, size_t column)
{
    (void)plane;
    const float outlier_ratio = 3;
    const size_t last = map->columns - 1, start = row * map->columns;
    const uint32_t *sorted = map->sorted + start;
    const float lower = key_value(sorted[last / 4]), upper = key_value(sorted[last - last / 4]);
    const float middle = (lower + upper) / 2, noise = fmaxf(2 * (upper - lower), map->least_noise);
    /* One clear outlier on a side lets those pass that are half as far out. */
    const float clear = (0.5F + outlier_ratio) * noise, far = (0.5F + outlier_ratio / 2) * noise;
    const float high = key_value(sorted[last]) >= middle + clear ? middle + far : INFINITY;
    const float low = key_value(sorted[0]) <= middle - clear ? middle - far : -INFINITY;
    bool marked = false;
    for (size_t other = column - (column > 0); other <= column + (column < last); other++)
        marked |= map->excess[start + other] > high || map->excess[start + other] < low;
    map->marks[start + column] = marked;
}

/* Extent: views, rows, columns. Interpolates over the marked columns. */
struct bridge_map {
    struct sinograms sinograms;
    const bool *marks;
    size_t reach;
};

FORMULA struct neighbour find_unmarked(const struct bridge_map *map, const float *values,
                                       const bool *marks, size_t column, ptrdiff_t step)
{
    struct neighbour neighbour = {0, 0};
    for (size_t distance = 1; distance <= map->reach && !neighbour.distance; distance++) {
        column += (size_t)step;
        if (column < map->sinograms.columns && !marks[column]) {
            neighbour.value = values[column];
            neighbour.distance = distance;
        }
    }
    return neighbour;
}

FORMULA void bridge_at(const struct bridge_map *map, size_t view, size_t row, size_t column)
{
    const struct sinograms sinograms = map->sinograms;
    const bool *marks = map->marks + row * sinograms.columns;
    if (!marks[column])
        return;
    float *values = sinograms.values + (view * sinograms.rows + row) * sinograms.columns;
    const struct neighbour left = find_unmarked(map, values, marks, column, -1);
    const struct neighbour right = find_unmarked(map, values, marks, column, 1);
    if (left.distance || right.distance)
        values[column] = interpolate_between(left, right);
}

/* Extent: 1, pixels, ranks. A marked pixel takes the medians, and any other loses its excess. Both
 * leave the keys sorted. */
struct level_map {
    struct median_map median;
    const float *excess;
    const bool *marks;
    uint32_t *keys;
};

FORMULA void level_at(const struct level_map *map, size_t plane, size_t pixel, size_t rank)
{
    (void)plane;
    const size_t line = pixel * map->median.pitch;
    uint32_t *key = map->keys + line + rank;
    if (!map->marks[pixel]) {
        *key = key_of(key_value(*key) - map->excess[pixel]);
        return;
    }
    const struct rank_sample ranks = map->median.ranks;
    const size_t sample = rank / ranks.step, past = rank % ranks.step;
    const uint32_t *medians = map->median.medians + line + sample;
    const struct neighbour below = {key_value(medians[0]), past};
    const struct neighbour above = {key_value(medians[past > 0]),
                                    sampled_rank(ranks, sample + 1) - rank};
    *key = past && above.distance ? key_of(interpolate_between(below, above)) : medians[past > 0];
}
