#include "estimate/air.h"

#include "formula/calibrate.h"
#include "formula/interpolate.h"

/* From one strip to the next, a plateau climbs by less than this share of the outline's height. The
 * edge of a cylinder of any width climbs by three times as much, or more. */
static const double LEVEL_SHARE = 0.02;

/* An attenuation that is not worth correcting. */
static const double HARMLESS_LEVEL = 0.005;

struct edge {
    double level, climb; /* NaN if there is none */
};

/* Slits and dead borders leave the outermost strips bad. */
static struct edge edge_of(const struct sinogram *sinogram, size_t view, size_t row, size_t side)
{
    for (size_t strip = 0; strip + 1 < sinogram->strips.columns / 2; strip++) {
        const double level = sinogram_from_edge(sinogram, view, row, side, strip);
        if (!isnan(level))
            return (struct edge){level,
                                 sinogram_from_edge(sinogram, view, row, side, strip + 1) - level};
    }
    return (struct edge){NAN, NAN};
}

static struct edge plateau_at(const struct sinogram *sinogram, size_t view, size_t side,
                              double highest)
{
    const size_t rows = sinogram->strips.rows;
    const double noise = NOISE_SIGMAS * sinogram->noise;
    float levels[SINOGRAM_ROWS], climbs[SINOGRAM_ROWS];
    double count = 0, lit_rows = 0;
    for (size_t row = 0; row < rows; row++) {
        const struct edge edge = edge_of(sinogram, view, row, side);
        const bool is_level = fabs(edge.climb) < LEVEL_SHARE * (highest - edge.level) + noise;
        levels[row] = is_level ? (float)edge.level : NAN;
        climbs[row] = is_level ? (float)edge.climb : NAN;
        count += is_level;
        lit_rows += !isnan(edge.level);
    }
    const struct edge plateau = {
        (quantile_of(levels, rows, 0.49) + quantile_of(levels, rows, 0.51)) / 2,
        mean_of_values(climbs, rows)};
    const double height = highest - plateau.level;
    return 2 * count >= lit_rows && height > sinogram_least_outline(sinogram) &&
                   fabs(plateau.climb) < LEVEL_SHARE * height + noise / sqrt(count)
               ? plateau
               : (struct edge){NAN, NAN};
}

static double rim_level(const struct sinogram *sinogram, size_t view, size_t side)
{
    float levels[SINOGRAM_ROWS];
    for (size_t row = 0; row < sinogram->rims.rows; row++)
        levels[row] = samples_line(sinogram->rims, view, row)[side];
    return quantile_of(levels, sinogram->rims.rows, 0.5);
}

/* Nothing reads lower than air, so a plateau over the other side's rim is the inside of a tube. */
static struct edge plateau_of(const struct sinogram *sinogram, size_t view, double *height)
{
    const double highest = samples_frame_peak(sinogram->strips, view);
    const double tolerance =
        2 * UNEVEN_BEAM + NOISE_SIGMAS * sinogram->rim_noise / sqrt((double)sinogram->rims.rows);
    struct edge sum = {0, 0};
    double count = 0;
    for (size_t side = 0; side < 2; side++) {
        const struct edge plateau = plateau_at(sinogram, view, side, highest);
        if (isnan(plateau.level) || plateau.level > rim_level(sinogram, view, !side) + tolerance)
            continue;
        sum = (struct edge){sum.level + plateau.level, sum.climb + plateau.climb};
        count++;
    }
    *height = highest - sum.level / count;
    return (struct edge){sum.level / count, sum.climb / count};
}

/* A change of the beam moves a view's total as far as its edges. The edges of a sample that comes
 * and goes move alone, so that taking them off would make the totals less steady. */
static bool totals_follow(const struct sinogram *sinogram, const float *levels)
{
    const double mean = mean_of_values(levels, sinogram->strips.frames);
    double squares = 0, products = 0;
    for (size_t view = 0; view < sinogram->strips.frames; view++)
        if (!isnan(levels[view])) {
            squares += pow(levels[view] - mean, 2);
            products += (levels[view] - mean) * samples_frame_mean(sinogram->strips, view);
        }
    return products > squares / 2;
}

/* A plate or a square tank always absorbs, by an amount that swings smoothly as it turns. A beam
 * fades steadily, or jumps. */
static bool follows_angle(const float *levels, size_t views, double mean)
{
    const double trend = (levels[views - 1] - levels[0]) / (double)size_max(views - 1, 1);
    double least = INFINITY, lowest = INFINITY, highest = -INFINITY, jump = 0;
    for (size_t view = 0; view < views; view++) {
        least = fmin(least, levels[view]);
        lowest = fmin(lowest, levels[view] - trend * (double)view);
        highest = fmax(highest, levels[view] - trend * (double)view);
        jump = view ? fmax(jump, fabs(levels[view] - levels[view - 1] - trend)) : 0;
    }
    const double swing = highest - lowest;
    return least > UNEVEN_BEAM && swing > OUTLIER_SHARE * mean && jump < swing / 2;
}

/* Leaves NaN for a view without one. Returns their mean climb, or NaN if they are too few or not
 * level. Noise hides the climb of a wide sample in one view, but not in the mean of all. */
static double find_plateaus(const struct sinogram *sinogram, float *levels)
{
    const size_t views = sinogram->strips.frames;
    double count = 0, outlines = 0, climb = 0, height, brightest = INFINITY;
    for (size_t view = 0; view < views; view++) {
        brightest = fmin(brightest, plateau_of(sinogram, view, &height).level);
        levels[view] = (float)height;
    }
    const double usual_height = quantile_of(levels, views, 0.5);
    for (size_t view = 0; view < views; view++) {
        const struct edge plateau = plateau_of(sinogram, view, &height);
        /* What blocks a view may seem level too, but it is very dark or very high. */
        const bool is_lit =
            plateau.level < brightest - logf(DEAD_SHARE) && height < 2 * usual_height;
        levels[view] = is_lit ? (float)plateau.level : NAN;
        count += is_lit;
        outlines +=
            samples_frame_peak(sinogram->strips, view) - samples_frame_mean(sinogram->rims, view) >
            sinogram_least_outline(sinogram);
        climb += is_lit ? plateau.climb : 0;
    }
    return 2 * count >= fmax(outlines, (double)views / 5) &&
                   fabs(climb) < LEVEL_SHARE * usual_height * count
               ? climb / count
               : NAN;
}

struct air air_measure(const struct sinogram *sinogram, float *levels)
{
    const size_t views = sinogram->strips.frames;
    const double climb = find_plateaus(sinogram, levels);
    if (isnan(climb))
        return (struct air){0};
    if (totals_follow(sinogram, levels)) {
        bridge_gaps(levels, views);
    } else {
        const float steady = quantile_of(levels, views, 0.25);
        for (size_t view = 0; view < views; view++)
            levels[view] = steady;
    }

    double squares = 0, lowest = INFINITY, highest = -INFINITY;
    for (size_t view = 0; view < views; view++) {
        squares += pow(levels[view], 2);
        lowest = fmin(lowest, levels[view]);
        highest = fmax(highest, levels[view]);
    }
    const double noise = sinogram->noise / sqrt((double)sinogram->strips.rows);
    const struct air air = {.found = true,
                            .is_off = sqrt(squares / (double)views) > HARMLESS_LEVEL + noise ||
                                      fmax(highest, -lowest) > UNEVEN_BEAM + NOISE_SIGMAS * noise,
                            .mean = mean_of_values(levels, views),
                            .spread = highest - lowest};
    /* A wide matrix climbs little beside its dense grains, but much for its own level. */
    const double climb_to_middle = (climb - noise / 2) * (double)sinogram->strips.columns / 2;
    const bool is_matrix =
        air.mean > UNEVEN_BEAM && climb_to_middle > fmax(OUTLIER_SHARE * air.mean, UNEVEN_BEAM);
    return is_matrix || follows_angle(levels, views, air.mean) ? (struct air){0} : air;
}
