/* The search and the refinement hear only what agrees, and in slopes, where one edge is much like
 * another. Many seams outvote such a chance, but a few cannot. The centre then needs a witness that
 * had no part in choosing it: the broad shape of the views, or their motion. */
#include "correct/center_bands.h"

#include "base/memory.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { BINS = 8 }; /* of a sketch */

/* The power of the difference between the sides over that of both, which is 1 for unrelated ones.
 */
static const double SAME_SHAPE = 0.025;
static const double SAME_MOTION = 0.1, SIMILAR_MOTION = 0.25;

static const double NOISE_MARGIN = 3; /* times the difference that noise is expected to make */
static const double SAME_RISE = 0.05; /* in attenuation */

/* Of the power of the views. If the columns that the sides share hold less, both witnesses must
 * speak. */
static const double LEAST_SHARE = 0.5;

struct hearing {
    const struct excerpt *excerpt;
    double center;
    float *line;
};

/* Part of a line in broad strokes, about its mean. */
struct sketch {
    double bins[BINS];
    double power, noise; /* summed over the pixels */
};

/* Over all rows and seams. */
struct tally {
    double difference, power, noise;
    double moment, inertia; /* sums of place times difference, and of place squared */
    double rises[SIDES];    /* from the first column to the last */
    double whole_power;     /* across the detector */
};

/* From second differences, so stripes and fine texture count too. */
static double pixel_variance(const float *line, struct range pixels)
{
    return pow(excerpt_line_noise(line + pixels.begin, range_length(pixels)), 2) * M_PI / 12;
}

/* Pixel i lies between i and i + 1 here. */
static double mean_between(const float *line, double left, double right)
{
    const size_t first = (size_t)left, last = (size_t)right;
    double sum = line[last] * (right - (double)last) - line[first] * (left - (double)first);
#pragma omp simd reduction(+ : sum)
    for (size_t i = first; i < last; i++)
        sum += line[i];
    return sum / (right - left);
}

static struct sketch sketch_about(const float *line, size_t columns, double center)
{
    const double reach = center_reach(center, columns), width = 2 * reach / BINS;
    const double left = center + 0.5 - reach, right = left + 2 * reach;
    const double mean = mean_between(line, left, right);
    struct sketch sketch = {
        .noise = BINS * pixel_variance(line, (struct range){(size_t)left, (size_t)right})};
    for (size_t bin = 0; bin < BINS; bin++) {
        const double start = left + width * (double)bin;
        sketch.bins[bin] = mean_between(line, start, start + width) - mean;
        sketch.power += width * pow(sketch.bins[bin], 2);
    }
    return sketch;
}

static struct tally compare_sides(const struct hearing *hearing, const struct blend *blend)
{
    const struct excerpt *excerpt = hearing->excerpt;
    const size_t columns = excerpt->columns;
    const double width = 2 * center_reach(hearing->center, columns) / BINS;
    struct tally tally = {0};
    for (size_t seam = 0; seam < excerpt->seams.count; seam++)
        for (size_t row = 0; row < excerpt->rows; row++) {
            struct sketch sides[SIDES];
            for (enum side side = 0; side < SIDES; side++) {
                excerpt_blend(excerpt, blend, row, seam, side, hearing->line);
                sides[side] = sketch_about(hearing->line, columns, hearing->center);
                tally.power += sides[side].power;
                tally.rises[side] += hearing->line[columns - 1] - hearing->line[0];
                tally.noise += sides[side].noise;
                tally.whole_power +=
                    sketch_about(hearing->line, columns, (double)(columns - 1) / 2).power;
            }
            const double *front = sides[SIDE_FRONT].bins, *back = sides[SIDE_BACK].bins;
            for (size_t bin = 0; bin < BINS; bin++) {
                const double difference = front[bin] - back[BINS - 1 - bin];
                const double place = width * ((double)bin - (BINS - 1) / 2.0);
                tally.difference += width * difference * difference;
                tally.moment += width * difference * place;
                tally.inertia += width * place * place;
            }
        }
    return tally;
}

/* Motion is free of the detector's fixed pattern. Noise hides it in few views, and it changes
 * over many, so the best number of them counts. */
static double motion_mismatch(const struct hearing *hearing)
{
    double least = INFINITY;
    for (size_t views = 2; views < MAX_SEAM_VIEWS; views *= 2) {
        const struct blend blend = seams_motion(&hearing->excerpt->seams, views);
        const struct tally motion = compare_sides(hearing, &blend);
        least = fmin(least, (motion.difference + DBL_MIN) / (motion.power + DBL_MIN));
    }
    return least;
}

/* A beam that slopes across the detector slopes the other way in the mirror. It differs from a wide
 * sample in that the views of both sides rise alike from end to end. */
static double difference_in_level_beam(const struct excerpt *excerpt, struct tally shape)
{
    const double lines = (double)(excerpt->seams.count * excerpt->rows);
    const double front = shape.rises[SIDE_FRONT] / lines, back = shape.rises[SIDE_BACK] / lines;
    if (fabs(front - back) > SAME_RISE * excerpt->scale)
        return shape.difference;
    const double slope = (front + back) / (double)excerpt->columns;
    return shape.difference - fmax(slope * (2 * shape.moment - slope * shape.inertia), 0);
}

static bool is_confirmed(const struct hearing *hearing)
{
    const struct excerpt *excerpt = hearing->excerpt;
    const double frequency = BINS / (2 * center_reach(hearing->center, excerpt->columns));
    const struct blend blend = seams_blend(&excerpt->seams, frequency, excerpt_depth(excerpt));
    const struct tally shape = compare_sides(hearing, &blend);
    const double pixels = (double)(excerpt->seams.count * excerpt->rows * excerpt->columns);
    const double slack = NOISE_MARGIN * shape.noise + pixels * pow(UNEVEN_BEAM * excerpt->scale, 2);
    const double allowed = SAME_SHAPE * shape.power + slack;
    if (shape.power + slack < LEAST_SHARE * shape.whole_power)
        return shape.difference <= allowed && motion_mismatch(hearing) <= SIMILAR_MOTION;
    return difference_in_level_beam(excerpt, shape) <= allowed ||
           motion_mismatch(hearing) <= SAME_MOTION;
}

bool center_confirm(const struct excerpt *excerpt, double center, bool *confirmed,
                    struct error *error)
{
    const struct hearing hearing = {excerpt, center,
                                    memory_alloc(excerpt->columns, sizeof(float), error)};
    if (!hearing.line)
        return false;
    *confirmed = excerpt->seams.count >= FEW_SEAMS || is_confirmed(&hearing);
    free(hearing.line);
    return true;
}
