/* What the estimates work on: a few rows of some frames in host memory, and robust statistics of
 * them. NaN stands for a bad sample, and every statistic passes over it. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"
#include "formula/detector.h"

struct samples {
    size_t frames, rows, columns;
    float *values; /* [frame][row][column] */
};

/* The attenuation that flats may leave in air. */
static const double UNEVEN_BEAM = 0.02;

/* The median magnitude of unit Gaussian noise. */
static const double MEDIAN_DEVIATION = 0.6745;

static inline float *samples_line(struct samples samples, size_t frame, size_t row)
{
    return samples.values + (frame * samples.rows + row) * samples.columns;
}

static inline size_t samples_count(struct samples samples)
{
    return samples.frames * samples.rows * samples.columns;
}

/* Filled with zeros. The caller frees the values. */
bool samples_create(struct samples *samples, size_t frames, size_t rows, size_t columns,
                    struct error *error);

/* NaN if there is no value. */
double mean_of_values(const float *values, size_t count);
double samples_frame_mean(struct samples samples, size_t frame);

/* The highest value, or minus infinity. */
float samples_frame_peak(struct samples samples, size_t frame);

/* The value with this share of the others under it, or NaN. Reorders them. */
float quantile_of(float *values, size_t count, double share);
