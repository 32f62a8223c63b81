/* Kriging across a seam. A point at depth y moves y pixels a radian, so detail of frequency f in
 * two views an angle t apart is correlated by the mean of cos(f y t) over the sample. The weights
 * make the expected difference between the two sides least. They average where views are close
 * against the detail, and interpolate or extrapolate where they are not. */
#include "correct/seam.h"

#include <float.h>
#include <math.h>

/* Noise is taken to disturb a view as much as a shift by this many pixels. */
static const double NOISE_SHIFT = 0.1;

static const double MAX_LEAK = 0.5;

typedef double matrix[MAX_SEAM_VIEWS][MAX_SEAM_VIEWS];

/* `rate` is the deviation of the phase that a radian's turn causes. */
static double correlation(const struct seam *seam, size_t i, size_t j, double rate)
{
    const double phase = rate * (seam->views[i].radians - seam->views[j].radians);
    return exp(-phase * phase / 2);
}

/* Gauss-Jordan elimination for two right-hand sides. A positive definite matrix needs no pivots. */
static void solve(matrix system, double sides[][SIDES], size_t count)
{
    for (size_t pivot = 0; pivot < count; pivot++)
        for (size_t i = 0; i < count; i++) {
            if (i == pivot)
                continue;
            const double factor = system[i][pivot] / system[pivot][pivot];
            for (size_t j = pivot; j < count; j++)
                system[i][j] -= factor * system[pivot][j];
            for (enum side side = 0; side < SIDES; side++)
                sides[i][side] -= factor * sides[pivot][side];
        }
    for (size_t i = 0; i < count; i++)
        for (enum side side = 0; side < SIDES; side++)
            sides[i][side] /= system[i][i];
}

/* The weights of least variance that add up to 1 at the front and to -1 at the back. */
static void weigh_difference(const struct seam *seam, double rate, double noise, double *weights)
{
    matrix covariance;
    double basis[MAX_SEAM_VIEWS][SIDES] = {0};
    for (size_t i = 0; i < seam->count; i++) {
        for (size_t j = 0; j < seam->count; j++)
            covariance[i][j] = correlation(seam, i, j, rate) + (i == j ? noise : 0);
        basis[i][seam->views[i].side] = 1;
    }
    solve(covariance, basis, seam->count);

    double sums[SIDES][SIDES] = {0};
    for (size_t i = 0; i < seam->count; i++)
        for (enum side side = 0; side < SIDES; side++)
            sums[seam->views[i].side][side] += basis[i][side];
    const double determinant = sums[0][0] * sums[1][1] - sums[0][1] * sums[1][0];
    const double front = (sums[1][1] + sums[0][1]) / determinant;
    const double back = -(sums[0][0] + sums[1][0]) / determinant;
    for (size_t i = 0; i < seam->count; i++)
        weights[i] = front * basis[i][SIDE_FRONT] + back * basis[i][SIDE_BACK];
}

static double leak(const struct seam *seam, double rate, const double *weights)
{
    double difference = 0, sides = 0;
    for (size_t i = 0; i < seam->count; i++)
        for (size_t j = 0; j < seam->count; j++) {
            const double term = weights[i] * weights[j] * correlation(seam, i, j, rate);
            difference += term;
            sides += seam->views[i].side == seam->views[j].side ? term : 0;
        }
    return fabs(difference) / (sides / SIDES);
}

struct blend seams_blend(const struct seams *seams, double frequency, double depth)
{
    const double rate = frequency * depth;
    struct blend blend = {0};
    for (size_t s = 0; s < seams->count; s++) {
        const struct seam *seam = &seams->items[s];
        double weights[MAX_SEAM_VIEWS];
        weigh_difference(seam, rate, pow(frequency * NOISE_SHIFT, 2), weights);
        for (size_t i = 0; i < seam->count; i++)
            blend.weights[s][i] =
                (float)(seam->views[i].side == SIDE_FRONT ? weights[i] : -weights[i]);
        blend.leak += leak(seam, rate, weights) / (double)seams->count;
    }
    blend.usable = blend.leak <= MAX_LEAK;
    return blend;
}

/* The slope of the straight line that fits best. */
static void weigh_motion(const struct seam *seam, enum side side, size_t most_views, float *weights)
{
    size_t chosen[MAX_SEAM_VIEWS], count = 0;
    for (size_t i = 0; i < seam->count && count < most_views; i++)
        if (seam->views[i].side == side)
            chosen[count++] = i;
    double mean = 0, spread = DBL_MIN;
    for (size_t i = 0; i < count; i++)
        mean += seam->views[chosen[i]].radians / (double)count;
    for (size_t i = 0; i < count; i++)
        spread += pow(seam->views[chosen[i]].radians - mean, 2);
    for (size_t i = 0; i < count; i++)
        weights[chosen[i]] = (float)((seam->views[chosen[i]].radians - mean) / spread);
}

struct blend seams_motion(const struct seams *seams, size_t most_views)
{
    struct blend blend = {.usable = true};
    for (size_t s = 0; s < seams->count; s++)
        for (enum side side = 0; side < SIDES; side++)
            weigh_motion(&seams->items[s], side, most_views, blend.weights[s]);
    return blend;
}
