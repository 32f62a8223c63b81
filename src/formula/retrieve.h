/* The steps around the two transforms of Paganin's filter. Its response is real and even, so one
 * complex frame carries two views. It holds the transmission less 1, which rounds finer. */
#pragma once

#include "formula/convolve.h"
#include "formula/reading.h"

/* Attenuation as [view][row % capacity][column], where new rows take the place of old ones. */
struct kept_rows {
    float *values;
    size_t capacity, columns;
};

FORMULA float *kept_row(struct kept_rows kept, size_t view, size_t row)
{
    return kept.values + (view * kept.capacity + row % kept.capacity) * kept.columns;
}

/* The same, from one of its views on. */
FORMULA struct kept_rows kept_from(struct kept_rows kept, size_t view)
{
    kept.values = kept_row(kept, view, 0);
    return kept;
}

/* Extent: views, rows, columns. Copies between the kept rows and values[view][row][column]. */
struct keep_map {
    struct kept_rows kept;
    float *values;
    size_t first_row, rows;
    bool fetch;
};

FORMULA void keep_at(const struct keep_map *map, size_t view, size_t row, size_t column)
{
    float *kept = kept_row(map->kept, view, map->first_row + row) + column;
    float *value = map->values + (view * map->rows + row) * map->kept.columns + column;
    *(map->fetch ? value : kept) = *(map->fetch ? kept : value);
}

/* frames[pair of views][height][width]. The rows that are wanted begin after the halo. */
struct frame_batch {
    struct complex_float *frames;
    size_t height, width, halo;
    size_t views, first_row, rows;
};

FORMULA struct complex_float *frame_line(struct frame_batch batch, size_t pair, size_t line)
{
    return batch.frames + (pair * batch.height + line) * batch.width;
}

/* Extent: pairs, height, width. Beyond the detector its edge values go on. */
struct expose_map {
    struct frame_batch batch;
    struct kept_rows kept;
    size_t last_row; /* that is needed and kept */
};

FORMULA void expose_at(const struct expose_map *map, size_t pair, size_t line, size_t index)
{
    const struct frame_batch batch = map->batch;
    const size_t columns = map->kept.columns, raised = batch.first_row + line;
    const size_t row = raised < batch.halo ? 0 : raised - batch.halo;
    const size_t edge = index < (columns + batch.width) / 2 ? columns - 1 : 0;
    const float *at = kept_row(map->kept, 2 * pair, row < map->last_row ? row : map->last_row) +
                      (index < columns ? index : edge);
    const struct complex_float both = {
        expm1f(-at[0]), 2 * pair + 1 < batch.views ? expm1f(-at[map->kept.capacity * columns]) : 0};
    frame_line(batch, pair, line)[index] = both;
}

/* Extent: pairs, height, width. */
struct damp_map {
    struct frame_batch batch;
    const float *gains; /* [height / 2 + 1][width / 2 + 1] */
};

FORMULA size_t frequency_of(size_t index, size_t length)
{
    return 2 * index <= length ? index : length - index;
}

FORMULA void damp_at(const struct damp_map *map, size_t pair, size_t line, size_t index)
{
    const struct frame_batch batch = map->batch;
    const float gain = map->gains[frequency_of(line, batch.height) * (batch.width / 2 + 1) +
                                  frequency_of(index, batch.width)];
    struct complex_float *at = frame_line(batch, pair, line) + index;
    const struct complex_float product = {at->real * gain, at->imaginary * gain};
    *at = product;
}

/* Extent: views, rows, columns. */
struct retrieve_map {
    struct frame_batch batch;
    size_t columns;
    float *attenuation; /* [view][row][column] */
};

FORMULA void retrieve_at(const struct retrieve_map *map, size_t view, size_t row, size_t column)
{
    const struct frame_batch batch = map->batch;
    const struct complex_float both = frame_line(batch, view / 2, batch.halo + row)[column];
    map->attenuation[(view * batch.rows + row) * map->columns + column] =
        -log1pf(fmaxf(view % 2 ? both.imaginary : both.real, LEAST_TRANSMISSION - 1));
}
