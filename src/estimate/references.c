#include "estimate/references.h"

#include "base/memory.h"
#include "estimate/detector.h"
#include "formula/calibrate.h"

#include <stdlib.h>

enum { STRIPS = 16 };

/* Of the open beam: the most that a dark may be off. */
static const double DARK_TOLERANCE = 0.005;

/* The most by which a flat's beam may differ from what it should be. */
static const double BEAM_FACTOR = 1.15;

/* No drift of the beam casts a deeper shadow. */
static const double DEEPEST_DRIFT = 0.25;

/* A sample only takes beam away, so the upper quartile of frames or strips is free of it. */
static const double CLEAR_QUANTILE = 0.75;

/* Of the frames that are kept. `levels` is followed by room for as many again. */
static float kept_quantile(float *levels, const bool *kept, size_t all, struct range frames,
                           double share)
{
    float *scratch = levels + all;
    for (size_t frame = frames.begin; frame < frames.end; frame++)
        scratch[frame] = kept[frame] ? levels[frame] : NAN;
    return quantile_of(scratch + frames.begin, range_length(frames), share);
}

static float *frame_levels(struct samples frames, struct error *error)
{
    float *levels = memory_alloc(2 * frames.frames, sizeof *levels, error);
    for (size_t frame = 0; levels && frame < frames.frames; frame++)
        levels[frame] = (float)samples_frame_mean(frames, frame);
    return levels;
}

bool references_screen_darks(struct samples darks, double open_beam, bool *kept,
                             struct error *error)
{
    float *levels = frame_levels(darks, error);
    if (!levels)
        return false;
    double darkest = INFINITY;
    for (size_t frame = 0; frame < darks.frames; frame++)
        darkest = levels[frame] != 0 ? fmin(darkest, levels[frame]) : darkest;
    const double beam = fmax(open_beam - darkest, 0);
    const double noise = NOISE_SIGMAS * detector_read_noise(darks, INFINITY) /
                         sqrt((double)(darks.rows * darks.columns));
    for (size_t frame = 0; frame < darks.frames; frame++)
        kept[frame] = levels[frame] != 0 && levels[frame] <= darkest + DEAD_SHARE * beam + noise;
    const float usual =
        kept_quantile(levels, kept, darks.frames, (struct range){0, darks.frames}, 0.5);
    /* Where all are zero, the camera has no offset. */
    for (size_t frame = 0; frame < darks.frames; frame++)
        kept[frame] = isnan(usual) || fabsf(levels[frame] - usual) <= DARK_TOLERANCE * beam + noise;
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

static bool average_strips(struct samples frames, struct samples *strips, struct error *error)
{
    if (!samples_create(strips, frames.frames, frames.rows, size_min(STRIPS, frames.columns),
                        error))
        return false;
    for (size_t line = 0; line < frames.frames * frames.rows; line++)
        for (size_t strip = 0; strip < strips->columns; strip++)
            samples_line(*strips, 0, line)[strip] = (float)strip_counts(
                frames, 0, line,
                range_share((struct range){0, frames.columns}, strip, strips->columns));
    return true;
}

struct screening {
    struct samples flats, views; /* in strips */
    struct detector_model noise; /* of a strip */
    float *levels;
    size_t clear; /* a flat without the sample */
};

/* The depth of the deepest shadow that a frame has and a flat has not, less the noise. Each row is
 * scaled for itself, as a beam drifts up and down. */
static double shadow_depth(const struct screening *self, struct samples frames, size_t frame,
                           size_t flat)
{
    double deepest = 0;
    for (size_t row = 0; row < frames.rows; row++) {
        float lowest[STRIPS], highest[STRIPS];
        for (size_t strip = 0; strip < frames.columns; strip++) {
            const float beam = samples_line(self->flats, flat, row)[strip];
            const float ratio = samples_line(frames, frame, row)[strip] / beam;
            const float noise = NOISE_SIGMAS * sqrtf(noise_variance(self->noise, beam)) / beam;
            const bool is_lit = beam > DEEPEST_DRIFT * self->levels[flat];
            lowest[strip] = is_lit ? ratio - noise / 2 : NAN;
            highest[strip] = is_lit ? ratio + noise : NAN;
        }
        const double open = quantile_of(lowest, frames.columns, CLEAR_QUANTILE);
        if (open > 0)
            deepest = fmax(deepest, 1 - quantile_of(highest, frames.columns, 0) / open);
    }
    return deepest;
}

/* Whether a flat has a shadow that takes most of the sample's out of some view. */
static bool hides_sample(const struct screening *self, size_t flat)
{
    const double depth = shadow_depth(self, self->flats, flat, self->clear);
    bool hides = false;
    for (size_t view = 0; !hides && depth > UNEVEN_BEAM && view < self->views.frames; view++) {
        const double of_sample = shadow_depth(self, self->views, view, self->clear);
        hides =
            of_sample > depth / 2 && shadow_depth(self, self->views, view, flat) < of_sample / 2;
    }
    return hides;
}

static size_t flat_at(const struct screening *self, float level)
{
    size_t flat = 0;
    while (flat + 1 < self->flats.frames && self->levels[flat] != level)
        flat++;
    return flat;
}

static double level_of_view_near(const struct screening *self, const double *view_places,
                                 double place)
{
    size_t nearest = 0;
    for (size_t view = 1; view < self->views.frames; view++)
        if (fabs(view_places[view] - place) < fabs(view_places[nearest] - place))
            nearest = view;
    return samples_frame_mean(self->views, nearest);
}

/* The views fade with the beam. If they have not faded as far as a series has, or brightened as
 * far, it had another exposure. */
static bool is_contradicted(const struct screening *self, double level, double place,
                            const double *flat_places, const double *view_places)
{
    const double of_flats = log(level / self->levels[self->clear]);
    const double of_views = log(level_of_view_near(self, view_places, place) /
                                level_of_view_near(self, view_places, flat_places[self->clear]));
    return fabs(of_flats - of_views) > fabs(of_views) + log(BEAM_FACTOR);
}

static void screen_flats(struct screening *self, const double *places, const double *view_places,
                         double read_noise, bool *kept)
{
    const size_t count = self->flats.frames;
    float *levels = self->levels, brightest = 0;
    for (size_t flat = 0; flat < count; flat++)
        brightest = fmaxf(brightest, levels[flat]);
    for (size_t flat = 0; flat < count; flat++)
        kept[flat] = levels[flat] > fmax(DEAD_SHARE * brightest, read_noise);
    /* The brightest may be overexposed, so it serves only if most of the others hold the sample. */
    const size_t bright =
        flat_at(self, kept_quantile(levels, kept, count, (struct range){0, count}, CLEAR_QUANTILE));
    self->clear = flat_at(self, brightest);
    if (!hides_sample(self, bright))
        self->clear = bright;

    for (size_t flat = 0; flat < count; flat++)
        kept[flat] = kept[flat] && !hides_sample(self, flat) &&
                     shadow_depth(self, self->flats, flat, self->clear) < DEEPEST_DRIFT;

    for (struct range series = {0, 0}; series.end < count; series.begin = series.end) {
        while (series.end < count && (!places || places[series.end] == places[series.begin]))
            series.end++;
        /* Of two halves, the brighter. */
        const float usual = kept_quantile(levels, kept, count, series, 0.501);
        const bool is_sound =
            !places || places[series.begin] == places[self->clear] ||
            !is_contradicted(self, usual, places[series.begin], places, view_places);
        for (size_t flat = series.begin; flat < series.end; flat++)
            kept[flat] &= is_sound && fabsf(logf(levels[flat] / usual)) < log(BEAM_FACTOR);
    }
}

bool references_screen_flats(struct timed_frames flats, struct timed_frames views,
                             struct detector_model detector, bool *kept, struct error *error)
{
    const float width = fmaxf((float)flats.counts.columns / STRIPS, 1);
    struct screening self = {.noise = {.read_noise = detector.read_noise / sqrtf(width),
                                       .photon = detector.photon / width}};
    const bool ok = average_strips(flats.counts, &self.flats, error) &&
                    average_strips(views.counts, &self.views, error) &&
                    (self.levels = frame_levels(self.flats, error));
    if (ok)
        screen_flats(&self, flats.places, views.places, detector.read_noise, kept);
    free(self.flats.values);
    free(self.views.values);
    free(self.levels);
    return ok;
}
