#include "estimate/leaps.h"

#include "base/memory.h"
#include "formula/calibrate.h"

#include <stdlib.h>

/* The share of itself by which the total may change in a degree, as a wide plate turns edge on. */
static const double STEEPEST_CHANGE = 0.1;

struct totals {
    const struct sinogram *sinogram;
    const float *means; /* in the order of the angles */
    double usual, least, noise;
};

static double degrees_at(const struct totals *totals, size_t place)
{
    return totals->sinogram->degrees[totals->sinogram->order[place]];
}

/* What lies at an edge may cross it, and so lets the total change as fast as it is large itself. */
static double edge_at(const struct totals *totals, size_t place)
{
    const struct sinogram *sinogram = totals->sinogram;
    return samples_frame_mean(sinogram->rims, sinogram->order[place]);
}

/* Follows the total from a trusted view to one end, no faster than a sample can change it. A leap
 * lasts until the total is back, or has come to rest nearby. */
static void follow(const struct totals *totals, size_t trusted, ptrdiff_t step, bool *leaping)
{
    const size_t views = totals->sinogram->strips.frames;
    double level = totals->means[trusted], edge = edge_at(totals, trusted), greatest = 0;
    for (size_t place = trusted + (size_t)step; place < views; place += (size_t)step) {
        const size_t next = place + (size_t)step < views ? place + (size_t)step : place;
        const double turn =
            fabs(degrees_at(totals, place) - degrees_at(totals, place - (size_t)step));
        const double drift = STEEPEST_CHANGE * turn * fmax(fmax(fabs(level), edge), totals->usual);
        const double mean = totals->means[place], off = fabs(mean - level);
        const double allowed = totals->least + totals->noise + drift;
        const bool rests =
            off < OUTLIER_SHARE * greatest && fabs(totals->means[next] - mean) <= allowed;
        if (off <= allowed || rests) {
            level = off > allowed ? mean : level + fmax(fmin(mean - level, drift), -drift);
            edge = edge_at(totals, place);
            greatest = 0;
        } else {
            leaping[totals->sinogram->order[place]] = true;
            greatest = fmax(greatest, off);
        }
    }
}

/* Whatever blocks the beam comes and goes by degrees, so a leap takes in the views beside it for as
 * long as their total changes. */
static void widen(const struct totals *totals, ptrdiff_t step, bool *leaping)
{
    const size_t views = totals->sinogram->strips.frames, *order = totals->sinogram->order;
    for (size_t place = step > 0 ? 1 : views - 2; place > 0 && place < views - 1;
         place += (size_t)step)
        leaping[order[place]] |=
            leaping[order[place - (size_t)step]] &&
            totals->means[place] - totals->means[place + (size_t)step] > totals->noise;
}

/* The median total of the views that have beam and, unless those are few, show the sample. */
static float trusted_total(const struct sinogram *sinogram, const float *means, float *scratch)
{
    const size_t views = sinogram->strips.frames;
    float brightest = INFINITY;
    for (size_t place = 0; place < views; place++)
        brightest = fminf(brightest, means[place]);
    for (int needs_sample = 1;; needs_sample--) {
        const double faintest = needs_sample ? sinogram_least_outline(sinogram) : -INFINITY;
        size_t count = 0;
        for (size_t place = 0; place < views; place++)
            if (means[place] < brightest - logf(DEAD_SHARE) &&
                samples_frame_peak(sinogram->strips, sinogram->order[place]) > faintest)
                scratch[count++] = means[place];
        if (!needs_sample || count > views / 10)
            return quantile_of(scratch, count, 0.5);
    }
}

bool leaps_find(const struct sinogram *sinogram, double least, bool *leaping, struct error *error)
{
    const size_t views = sinogram->strips.frames;
    float *means = memory_alloc(2 * views, sizeof *means, error);
    if (!means)
        return false;
    float *scratch = means + views;
    for (size_t place = 0; place < views; place++)
        means[place] = (float)samples_frame_mean(sinogram->strips, sinogram->order[place]);
    const float trusted_mean = trusted_total(sinogram, means, scratch);
    size_t trusted = 0;
    while (trusted < views && means[trusted] != trusted_mean)
        trusted++;
    for (size_t place = 1; place < views; place++)
        scratch[place] = fabsf(means[place] - means[place - 1]);
    const double scatter =
        fmax(quantile_of(scratch + 1, views - 1, 0.25), 0) / (MEDIAN_DEVIATION / 2);

    const double usual = fmax(fabsf(trusted_mean), least);
    const struct totals totals = {sinogram, means, usual, least,
                                  OUTLIER_SHARE / 2 * usual + NOISE_SIGMAS * scatter};
    for (ptrdiff_t step = -1; trusted < views && step <= 1; step += 2)
        follow(&totals, trusted, step, leaping);
    for (ptrdiff_t step = -1; step <= 1; step += 2)
        widen(&totals, step, leaping);
    free(means);
    return true;
}
