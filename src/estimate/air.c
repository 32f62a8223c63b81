#include "estimate/air.h"

#include "formula/calibrate.h"
#include "formula/interpolate.h"

/* From one strip to the next, a plateau climbs by less than this share of the outline's height. The
 * edge of a cylinder of any width climbs by three times as much, or more. */
static const double LEVEL_SHARE = 0.02;

/* A plateau lies within this share of the outline's height from the view's lowest edge, and so
 * many of a view's edges have one. */
static const double PLATEAU_SHARE = 0.25;

/* An attenuation that is not worth correcting. */
static const double HARMLESS_LEVEL = 0.005;

struct plateau {
    double level, climb, height; /* NaN if a view has none */
};

struct edge {
    double level, climb;
};

/* Slits and dead borders leave the outermost strips bad. */
static struct edge edge_of(const struct sinogram *sinogram, size_t view, size_t end)
{
    const size_t row = end / 2, side = end % 2;
    for (size_t strip = 0; strip + 1 < sinogram->strips.columns / 2; strip++) {
        const double level = sinogram_from_edge(sinogram, view, row, side, strip);
        if (!isnan(level))
            return (struct edge){level,
                                 sinogram_from_edge(sinogram, view, row, side, strip + 1) - level};
    }
    return (struct edge){NAN, NAN};
}

static struct plateau plateau_of(const struct sinogram *sinogram, size_t view)
{
    const struct samples strips = sinogram->strips;
    const size_t ends = 2 * strips.rows;
    float levels[2 * SINOGRAM_ROWS], highest = -INFINITY;
    for (size_t i = 0; i < strips.rows * strips.columns; i++)
        highest = fmaxf(highest, samples_line(strips, view, 0)[i]);
    for (size_t end = 0; end < ends; end++)
        levels[end] = (float)edge_of(sinogram, view, end).level;
    const double low = quantile_of(levels, ends, PLATEAU_SHARE), height = highest - low;
    const double noise = NOISE_SIGMAS * sinogram->noise;

    double climb = 0, count = 0, good_ends = 0;
    for (size_t end = 0; end < ends; end++) {
        const struct edge edge = edge_of(sinogram, view, end);
        const bool is_level = fabs(edge.level - low) < PLATEAU_SHARE * height &&
                              fabs(edge.climb) < LEVEL_SHARE * height + noise;
        levels[end] = is_level ? (float)edge.level : NAN;
        climb += is_level ? edge.climb : 0;
        count += is_level;
        good_ends += !isnan(edge.level);
    }
    const bool is_plateau = count >= PLATEAU_SHARE * good_ends &&
                            height > 2 * (UNEVEN_BEAM + noise) &&
                            fabs(climb) < count * LEVEL_SHARE * height + sqrt(count) * noise;
    const double median = (quantile_of(levels, ends, 0.49) + quantile_of(levels, ends, 0.51)) / 2;
    return (struct plateau){is_plateau ? median : NAN, climb / count, height};
}

/* A plate or a square tank always absorbs, by an amount that swings smoothly as it turns. A beam
 * fades steadily, or jumps. */
static bool follows_angle(const float *levels, size_t views, struct air air)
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
    return least > UNEVEN_BEAM && swing > OUTLIER_SHARE * air.mean && jump < swing / 2;
}

struct air air_measure(const struct sinogram *sinogram, float *levels)
{
    const size_t views = sinogram->strips.frames;
    size_t plateaus = 0;
    double climb = 0, height = 0, brightest = INFINITY;
    for (size_t view = 0; view < views; view++) {
        const struct plateau plateau = plateau_of(sinogram, view);
        brightest = fmin(brightest, plateau.level);
        levels[view] = (float)plateau.height;
    }
    const double usual_height = quantile_of(levels, views, 0.5);
    for (size_t view = 0; view < views; view++) {
        const struct plateau plateau = plateau_of(sinogram, view);
        /* What blocks a view may seem level too, but it is very dark or very high. */
        const bool is_lit =
            plateau.level < brightest - log(DEAD_SHARE) && plateau.height < 2 * usual_height;
        levels[view] = is_lit ? (float)plateau.level : NAN;
        if (!is_lit)
            continue;
        plateaus++;
        climb += plateau.climb;
        height += plateau.height;
    }
    /* Noise hides the climb of a wide sample in one view, but not in the sum of all. */
    if (2 * plateaus < views || !(fabs(climb) < LEVEL_SHARE * height))
        return (struct air){0};

    bridge_gaps(levels, views);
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
    /* The edge of a wide matrix climbs little beside its dense grains, but much for its own level.
     */
    const double strips_to_middle = (double)sinogram->strips.columns / 2;
    const bool is_matrix =
        air.mean > DOUBTFUL_AIR &&
        (climb / (double)plateaus - noise) * strips_to_middle > OUTLIER_SHARE * air.mean;
    return is_matrix || follows_angle(levels, views, air) ? (struct air){0} : air;
}
