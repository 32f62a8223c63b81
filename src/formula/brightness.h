/* How much of the beam each view shows after its repair, from a few columns of every row. */
#pragma once

#include "formula/reading.h"

#define BLANK_SHARE 0.02F
#define FAINTEST_TRANSMISSION 0.01F

enum { BEAM_SAMPLES = 16 }; /* of a row */

FORMULA size_t sampled_column(size_t sample, size_t columns)
{
    return sample * (columns - 1) / (BEAM_SAMPLES - 1);
}

/* A sample darkens by degrees, and a shutter at once. So a mean transmission is blank if it is a
 * small share of the sound one beside it, unless that is itself too faint to tell. */
FORMULA bool is_blank_beside(float transmission, float sound)
{
    return sound >= FAINTEST_TRANSMISSION && transmission < BLANK_SHARE * sound;
}

/* The mean transmission of a few columns of a line, which is one row of one view, or infinity as
 * soon as one is above the limit. */
FORMULA float line_brightness(const struct readout *readout, struct site site, float limit)
{
    float sum = 0;
    for (size_t i = 0; i < BEAM_SAMPLES; i++) {
        site.column = sampled_column(i, readout->columns);
        const struct reading reading = read_pixel(readout, site);
        if (reading.state == READING_GOOD && reading.value > limit)
            return INFINITY;
        sum += reading.state == READING_GOOD ? reading.value : 0;
    }
    return sum / BEAM_SAMPLES;
}

/* For each view. Sums of whole numbers, which do not depend on their order. */
enum {
    BEAM_SHOWN,
    BEAM_OPEN,
    BEAM_STRETCHES, /* of its lines, from one faint sampled column to the next */
    BEAM_FALLEN,    /* those that were lit in the view before */
    BEAM_RISING,    /* and in the view after */
    BEAM_SUMS,
};

/* Extent: 1, views, rows. */
struct brightness_map {
    const float *attenuation; /* [view][row][column] */
    size_t rows, columns;
    uint64_t *sums; /* [view][sum], added to */
};

FORMULA void brightness_at(const struct brightness_map *map, size_t plane, size_t view, size_t row)
{
    (void)plane;
    const uint64_t open_beam = 1 << 16;
    const float *line = map->attenuation + (view * map->rows + row) * map->columns;
    float sum = 0;
    for (size_t i = 0; i < BEAM_SAMPLES; i++)
        sum += fminf(expf(-line[sampled_column(i, map->columns)]), 1);
    formula_add(&map->sums[view * BEAM_SUMS + BEAM_SHOWN],
                (uint64_t)(sum / BEAM_SAMPLES * (float)open_beam));
    formula_add(&map->sums[view * BEAM_SUMS + BEAM_OPEN], open_beam);
}
