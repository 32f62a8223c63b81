#include "estimate/detector.h"

#include "formula/calibrate.h"

#include <string.h>

enum { MOST_LINES = 64, MOST_DIFFERENCES = 255, MOST_PIXELS = 2048 };

float detector_top(enum sample_type type)
{
    static const float tops[] = {
        [SAMPLE_UINT8] = UINT8_MAX,          [SAMPLE_INT8] = INT8_MAX,
        [SAMPLE_UINT16] = UINT16_MAX,        [SAMPLE_INT16] = INT16_MAX,
        [SAMPLE_UINT32] = (float)UINT32_MAX, [SAMPLE_INT32] = (float)INT32_MAX,
        [SAMPLE_UINT64] = (float)UINT64_MAX, [SAMPLE_INT64] = (float)INT64_MAX,
        [SAMPLE_FLOAT32] = UINT16_MAX,       [SAMPLE_FLOAT64] = UINT16_MAX};
    return tops[type];
}

struct brightness detector_brightness(struct samples frames, float top)
{
    float varying[MOST_PIXELS], all[MOST_PIXELS];
    const size_t pixels = frames.frames ? frames.rows * frames.columns : 0,
                 count = size_min(pixels, MOST_PIXELS);
    size_t varied = 0;
    for (size_t i = 0; i < count; i++) {
        /* A prime stride falls on all columns. */
        const float *pixel = frames.values + (count < pixels ? i * 7919 % pixels : i);
        float lowest = INFINITY, highest = NAN;
        for (size_t frame = 0; frame < frames.frames; frame++) {
            lowest = fminf(lowest, pixel[frame * pixels]);
            highest = fmaxf(highest, pixel[frame * pixels]);
        }
        all[i] = highest;
        if (highest > lowest)
            varying[varied++] = highest;
    }
    const bool is_noisy = varied > count / 4 * 3;
    const bool saturates = quantile_of(all, count, 0.25) == top;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (all[i] != top || saturates)
            all[kept++] = all[i];
    float *values = is_noisy ? varying : all;
    const size_t length = is_noisy ? varied : kept;
    return (struct brightness){quantile_of(values, length, 0.5),
                               (1 + OUTLIER_SHARE) * quantile_of(values, length, 0.99), is_noisy};
}

struct line_noise {
    float counts, variance;
};

/* A difference between both frames and columns cancels what the beam and the sample do. */
static struct line_noise noise_of_line(const float *line, const float *next_frame, size_t columns,
                                       float most_counts)
{
    float differences[MOST_DIFFERENCES];
    const size_t count = size_min(columns / 2, MOST_DIFFERENCES);
    for (size_t i = 0; i < count; i++) {
        const size_t at = i * (columns / 2) / count * 2;
        const float counts = (line[at] + line[at + 1] + next_frame[at] + next_frame[at + 1]) / 4;
        differences[i] = counts <= most_counts
                             ? fabsf(line[at] - line[at + 1] - next_frame[at] + next_frame[at + 1])
                             : NAN;
    }
    const double deviation = quantile_of(differences, count, 0.5) / MEDIAN_DEVIATION / 2;
    return (struct line_noise){(float)mean_of_values(line, columns), (float)pow(deviation, 2)};
}

static size_t measure_lines(struct samples frames, float most_counts,
                            struct line_noise lines[MOST_LINES])
{
    const size_t all = frames.frames / 2 * frames.rows, count = size_min(all, MOST_LINES);
    for (size_t i = 0; i < count; i++) {
        const size_t pick = i * all / count, frame = pick / frames.rows * 2;
        lines[i] = noise_of_line(samples_line(frames, frame, pick % frames.rows),
                                 samples_line(frames, frame + 1, pick % frames.rows),
                                 frames.columns, most_counts);
    }
    return count;
}

double detector_read_noise(struct samples frames, float most_counts)
{
    struct line_noise lines[MOST_LINES];
    float variances[MOST_LINES];
    const size_t count = measure_lines(frames, most_counts, lines);
    for (size_t i = 0; i < count; i++)
        variances[i] = lines[i].variance;
    return sqrt(fmax(quantile_of(variances, count, 0.5), 0));
}

double detector_photon(struct samples frames, double read_noise)
{
    struct line_noise lines[MOST_LINES];
    float photons[MOST_LINES], brightest = 0;
    const size_t count = measure_lines(frames, INFINITY, lines);
    for (size_t i = 0; i < count; i++)
        brightest = fmaxf(brightest, lines[i].counts);
    for (size_t i = 0; i < count; i++)
        photons[i] = lines[i].counts > brightest / 2
                         ? (float)((lines[i].variance - read_noise * read_noise) / lines[i].counts)
                         : NAN;
    return fmax(quantile_of(photons, count, 0.5), 0);
}

struct range detector_lit_rows(const float *row_counts, size_t rows, bool *is_gap)
{
    float brightest = 0;
    for (size_t row = 0; row < rows; row++)
        brightest = fmaxf(brightest, row_counts[row]);
    struct range lit = {0, 0};
    for (size_t row = 0; row < rows; row++) {
        if (!(row_counts[row] > DEAD_SHARE * brightest))
            continue;
        /* A sample's shadow deepens by degrees, and is seldom so even. */
        const float least =
            lit.end ? DEAD_SHARE * fminf(row_counts[lit.end - 1], row_counts[row]) : 0;
        size_t blank = 0;
        for (size_t between = lit.end; lit.end && between < row; between++)
            blank += !(row_counts[between] > least);
        if (blank > WIDEST_DEFECT && blank + WIDEST_DEFECT >= row - lit.end)
            memset(is_gap + lit.end, true, row - lit.end);
        lit = range_hull(lit, (struct range){row, row + 1});
    }
    return lit.end ? lit : (struct range){0, rows};
}

double detector_negative_share(struct samples frames, double noise)
{
    const size_t pixels = frames.rows * frames.columns;
    size_t fewest = frames.frames ? pixels : 0;
    for (size_t frame = 0; frame < frames.frames; frame++) {
        const double least = -fmax(noise, DEAD_SHARE * fabs(samples_frame_mean(frames, frame)));
        size_t negative = 0;
        for (size_t pixel = 0; pixel < pixels; pixel++)
            negative += samples_line(frames, frame, 0)[pixel] < least;
        fewest = size_min(fewest, negative);
    }
    return (double)fewest / (double)pixels;
}
