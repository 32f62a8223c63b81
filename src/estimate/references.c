#include "estimate/references.h"

#include "base/memory.h"
#include "estimate/detector.h"
#include "formula/calibrate.h"

#include <stdlib.h>
#include <string.h>

enum { STRIPS = 16 };

/* The frame that is trusted has this share of the others on its wrong side. */
static const double TRUSTED_QUANTILE = 0.25;

/* Of the open beam: the most that a dark may be off. */
static const double DARK_TOLERANCE = 0.005;

/* The beam may change by the first factor within a series, and by the second over a scan. */
static const double SERIES_FACTOR = 1.15, SCAN_FACTOR = 2;

/* A flat holds the sample if it has this share of the contrast of a view. */
static const double SAMPLE_SHARE = 0.25;

/* Of the frames that are kept. `scratch` has room for all. */
static float trusted_level(const float *levels, const bool *kept, struct range frames, double share,
                           float *scratch)
{
    for (size_t frame = frames.begin; frame < frames.end; frame++)
        scratch[frame] = kept[frame] ? levels[frame] : NAN;
    return quantile_of(scratch + frames.begin, range_length(frames), share);
}

bool references_screen_darks(struct samples darks, double open_beam, bool *kept,
                             struct error *error)
{
    float *levels = memory_alloc(2 * darks.frames, sizeof *levels, error);
    if (!levels)
        return false;
    for (size_t frame = 0; frame < darks.frames; frame++)
        levels[frame] = (float)samples_frame_mean(darks, frame);
    memset(kept, true, darks.frames);
    const float trusted = trusted_level(levels, kept, (struct range){0, darks.frames},
                                        TRUSTED_QUANTILE, levels + darks.frames);
    const double noise = detector_read_noise(darks) / sqrt((double)(darks.rows * darks.columns));
    const double tolerance = DARK_TOLERANCE * fmax(open_beam - trusted, 0) + NOISE_SIGMAS * noise;
    for (size_t frame = 0; !isnan(trusted) && frame < darks.frames; frame++)
        kept[frame] = fabsf(levels[frame] - trusted) <= tolerance;
    free(levels);
    return true;
}

/* The mean of a strip without its brightest sample, which may be a zinger. */
static double strip_counts(struct samples frames, size_t frame, size_t row, struct range columns)
{
    const float *line = samples_line(frames, frame, row);
    double sum = 0, count = 0, brightest = -INFINITY;
    for (size_t column = columns.begin; column < columns.end; column++)
        if (!isnan(line[column])) {
            sum += line[column];
            count++;
            brightest = line[column] > brightest ? line[column] : brightest;
        }
    return count > 1 ? (sum - brightest) / (count - 1) : sum / count;
}

struct trusted_flat {
    struct samples flats;
    size_t frame;
    double level;
    struct detector_model detector;
};

/* The depth of the deepest shadow that a frame has and the trusted flat has not, less the noise.
 * Each row is scaled for itself, as a beam drifts up and down. */
static double shadow_depth(const struct trusted_flat *trusted, struct samples frames, size_t frame)
{
    const size_t strips = size_min(STRIPS, frames.columns);
    double deepest = 0;
    for (size_t row = 0; row < frames.rows; row++) {
        float lowest[STRIPS], highest[STRIPS];
        for (size_t strip = 0; strip < strips; strip++) {
            const struct range columns =
                range_share((struct range){0, frames.columns}, strip, strips);
            const double beam = strip_counts(trusted->flats, trusted->frame, row, columns);
            const double ratio = strip_counts(frames, frame, row, columns) / beam;
            const double variance =
                pow(trusted->detector.read_noise, 2) + trusted->detector.photon * beam;
            const double noise =
                NOISE_SIGMAS * sqrt(variance / (double)range_length(columns)) / beam;
            const bool is_lit = beam > SAMPLE_SHARE * trusted->level;
            lowest[strip] = is_lit ? (float)(ratio - noise / 2) : NAN;
            highest[strip] = is_lit ? (float)(ratio + noise) : NAN;
        }
        const double open = quantile_of(lowest, strips, 1 - TRUSTED_QUANTILE);
        if (open > 0)
            deepest = fmax(deepest, 1 - quantile_of(highest, strips, 0) / open);
    }
    return deepest;
}

static void keep_within(const float *levels, struct range frames, double factor, bool *kept,
                        float *scratch)
{
    const float trusted = trusted_level(levels, kept, frames, 1 - TRUSTED_QUANTILE, scratch);
    for (size_t frame = frames.begin; frame < frames.end; frame++)
        kept[frame] &= levels[frame] * factor > trusted && levels[frame] < trusted * factor;
}

static void keep_unshadowed(const struct trusted_flat *trusted, struct samples views, bool *kept)
{
    double contrast = 0;
    for (size_t view = 0; view < views.frames; view++)
        contrast = fmax(contrast, shadow_depth(trusted, views, view));
    const double deepest = fmin(fmax(SAMPLE_SHARE * contrast, UNEVEN_BEAM), OUTLIER_SHARE);
    for (size_t flat = 0; flat < trusted->flats.frames; flat++)
        kept[flat] &= shadow_depth(trusted, trusted->flats, flat) <= deepest;
}

bool references_screen_flats(struct samples flats, const double *places, struct samples views,
                             struct detector_model detector, bool *kept, struct error *error)
{
    float *levels = memory_alloc(2 * flats.frames, sizeof *levels, error), brightest = 0;
    if (!levels)
        return false;
    float *scratch = levels + flats.frames;
    const struct range all = {0, flats.frames};
    for (size_t flat = 0; flat < flats.frames; flat++)
        brightest = fmaxf(brightest, levels[flat] = (float)samples_frame_mean(flats, flat));
    for (size_t flat = 0; flat < flats.frames; flat++)
        kept[flat] = levels[flat] > fmaxf(DEAD_SHARE * brightest, detector.read_noise);

    struct trusted_flat trusted = {
        flats, 0, trusted_level(levels, kept, all, 1 - TRUSTED_QUANTILE, scratch), detector};
    while (trusted.frame + 1 < flats.frames && levels[trusted.frame] != trusted.level)
        trusted.frame++;
    keep_unshadowed(&trusted, views, kept);
    keep_within(levels, all, SCAN_FACTOR, kept, scratch);
    for (struct range series = {0, 0}; series.end < flats.frames; series.begin = series.end) {
        while (series.end < flats.frames && (!places || places[series.end] == places[series.begin]))
            series.end++;
        keep_within(levels, series, SERIES_FACTOR, kept, scratch);
    }
    free(levels);
    return true;
}
