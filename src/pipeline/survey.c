#include "pipeline/survey.h"

#include "base/memory.h"
#include "base/order.h"
#include "estimate/leaps.h"
#include "estimate/stripes.h"
#include "pipeline/index_text.h"
#include "pipeline/job.h"

#include <stdlib.h>
#include <string.h>

/* Air that transmits more than the first has no flat at all. Without air to correct it, a view's
 * brightness is taken to be right within the second. */
static const double MOST_AIR_TRANSMISSION = 50, BRIGHTNESS_FACTOR = 2;

/* Where the rows move along the sample, only the loss of nearly all the beam is a leap. */
static const double LEAP_OF_MOVING_ROWS = 3;

struct surveyor {
    struct job *job;
    struct survey *survey;
    struct geometry geometry;
    struct orbit_fit orbit; /* about a centre that may still be unknown */
    struct sinogram sinogram;
    double *degrees;
    size_t *order;
    float *levels; /* one for each view */
    bool *flags;   /* two for each of the file's views */
};

static int compare_views(const void *a, const void *b, void *degrees)
{
    const size_t first = *(const size_t *)a, second = *(const size_t *)b;
    const int order = ORDER(((const double *)degrees)[first], ((const double *)degrees)[second]);
    return order ? order : ORDER(first, second);
}

static bool rows_move(const struct orbit_fit *orbit)
{
    return orbit->misfit || fmax(orbit_fit_rise(orbit), orbit->stray) > orbit->row_pixel;
}

/* Views that jump about, as by the golden angle, are ordered by their directions. Others keep their
 * turns apart, in which the sample may have changed. */
static void order_views(struct surveyor *self)
{
    const struct orbit_fit *orbit = &self->orbit;
    const size_t views = self->geometry.view_count;
    for (size_t view = 0; view < views; view++)
        self->levels[view] =
            view ? (float)fabs(orbit->degrees[view] - orbit->degrees[view - 1]) : NAN;
    const double step = geometry_radians(fmax(quantile_of(self->levels, views, 0.5), 0));
    self->survey->travel = 2 + (size_t)((double)self->geometry.columns / 2 * fmin(step, 2));
    const bool jumps = step > M_PI / 12 && !rows_move(orbit);
    for (size_t view = 0; view < views; view++) {
        self->degrees[view] = fmod(orbit->degrees[view] - orbit->first, jumps ? 360 : INFINITY);
        self->order[view] = view;
    }
    qsort_r(self->order, views, sizeof *self->order, compare_views, self->degrees);
}

static void subtract_from_view(const struct sinogram *sinogram, size_t view, float level)
{
    const struct samples both[] = {sinogram->strips, sinogram->rims};
    for (const struct samples *part = both; part < both + LENGTH_OF(both); part++)
        for (size_t i = 0; i < part->rows * part->columns; i++)
            samples_line(*part, view, 0)[i] -= level;
}

/* What the corrector will take off a view, whose columns of air are given. */
static float given_air(const struct sinogram *sinogram, size_t view, const size_t columns[2])
{
    double sum = 0, count = 0;
    for (size_t side = 0; side < 2; side++) {
        const size_t strips =
            size_divide_up(size_min(columns[side], sinogram->columns) * sinogram->strips.columns,
                           sinogram->columns);
        for (size_t i = 0; i < strips * sinogram->strips.rows; i++) {
            const float value = sinogram_from_edge(sinogram, view, i / strips, side, i % strips);
            sum += isnan(value) ? 0 : value;
            count += !isnan(value);
        }
    }
    return count > 0 ? (float)(sum / count) : 0;
}

static void settle_air(struct surveyor *self)
{
    struct survey *survey = self->survey;
    const struct air_settings asked = self->job->settings->corrections.air;
    if (!asked.given && !self->orbit.laminography && !survey->on_its_side)
        survey->air = air_measure(&self->sinogram, self->levels);
    for (size_t view = 0; view < survey->strips.frames; view++) {
        const float level = survey->air.is_off ? self->levels[view] : 0;
        survey->views[view].dimming += level;
        subtract_from_view(&self->sinogram, view,
                           level + given_air(&self->sinogram, view, asked.columns));
    }
}

static bool check_transmission(struct surveyor *self, struct error *error)
{
    const struct survey *survey = self->survey;
    const struct scan *scan = self->job->scan;
    for (size_t view = 0; view < survey->strips.frames; view++)
        self->levels[view] = (float)samples_frame_mean(survey->strips, view);
    const double of_views = expf(-quantile_of(self->levels, survey->strips.frames, 0.5));
    const double of_air = exp(-survey->air.mean);
    return scan->values == VALUES_ATTENUATION ||
           !(of_views > BRIGHTNESS_FACTOR || of_air > MOST_AIR_TRANSMISSION) ||
           BAD_INPUT(error, "the transmission is about %.5g, and cannot be over 1; %s",
                     fmax(of_views, of_air),
                     scan->values == VALUES_TRANSMISSION
                         ? "if it is scaled, give --values counts and the scale as --white"
                     : scan->white > 0 ? "give the counts of the open beam as --white"
                                       : "the flats are not the open beam, so name the real ones "
                                         "with --flats or --flats-path, or give --white LEVEL");
}

/* A sample only darkens. Against flats that hold it, the views are as often brighter. */
static bool is_as_often_brighter(const struct survey *survey)
{
    const size_t count = samples_count(survey->strips);
    const double least = OUTLIER_SHARE / 2 + NOISE_SIGMAS * survey->noise;
    size_t darker = 0, brighter = 0;
    for (size_t i = 0; i < count; i++) {
        darker += survey->strips.values[i] > least;
        brighter += survey->strips.values[i] < -least;
    }
    return brighter > darker / 2 && brighter > count / 100;
}

/* The views that the user has skipped are listed too, as the option is given only once. */
static char *list_views(const struct surveyor *self, const bool *chosen, bool with_skipped,
                        struct error *error)
{
    const struct scan *scan = self->job->scan;
    bool *in_file = self->flags + scan->file_views;
    memset(in_file, with_skipped, scan->file_views);
    for (size_t view = 0; view < self->job->shape.frames; view++)
        in_file[scan->view_numbers[view]] = chosen[view];
    return index_text(in_file, true, scan->file_views, error);
}

static bool refuse_views(const struct surveyor *self, const bool *spoilt, struct error *error)
{
    char *list = list_views(self, spoilt, true, error);
    if (list && strlen(list) > sizeof error->message * 3 / 4)
        error_set(error, STATUS_BAD_INPUT,
                  "views are blocked or blank at too many places to list, from %.60s on; give "
                  "--allow-blanks to keep them",
                  list);
    else if (list)
        error_set(error, STATUS_BAD_INPUT,
                  "some views are blocked or blank, as their total attenuation leaps or their "
                  "samples are missing; give --allow-blanks if that is the sample's doing, or else "
                  "--skip-views %s to leave them out",
                  list);
    free(list);
    return false;
}

/* A lone view is filled from those beside it, like any other bad samples. Several cannot be. */
static bool settle_leaps(struct surveyor *self, struct error *error)
{
    struct survey *survey = self->survey;
    const size_t views = survey->strips.frames;
    const float *bad_shares = self->job->digest.bad_shares;
    bool *spoilt = self->flags, several = false, any = false;
    const double least = rows_move(&self->orbit) ? LEAP_OF_MOVING_ROWS
                         : survey->air.found     ? UNEVEN_BEAM + survey->air.spread
                                                 : log(BRIGHTNESS_FACTOR);
    if (!leaps_find(&self->sinogram, least, spoilt, error))
        return false;
    memcpy(self->levels, bad_shares, views * sizeof *bad_shares);
    const float most_bad = quantile_of(self->levels, views, 0.25) + OUTLIER_SHARE;
    for (size_t view = 0; view < views; view++) {
        const bool beside = (view > 0 && bad_shares[view - 1] > most_bad) ||
                            (view + 1 < views && bad_shares[view + 1] > most_bad);
        spoilt[view] |= beside && bad_shares[view] > most_bad;
        several |= view > 0 && spoilt[view] && spoilt[view - 1];
    }
    if (several && !self->job->settings->corrections.allow_blanks)
        return refuse_views(self, spoilt, error);
    bool *masked = memory_alloc(views, sizeof *masked, error);
    for (size_t view = 0; masked && view < views; view++) {
        masked[view] = spoilt[view] && !(view > 0 && spoilt[view - 1]) &&
                       !(view + 1 < views && spoilt[view + 1]);
        any |= masked[view];
        if (masked[view])
            survey->views[view].dimming = MASKED_VIEW;
        if (spoilt[view])
            subtract_from_view(&self->sinogram, view, NAN);
    }
    const bool ok =
        masked && (!any || (survey->masked_views = list_views(self, masked, false, error)));
    free(masked);
    return ok;
}

/* Its rims are its first and last rows, and its few rows are too far apart for a fit. */
static void detect_on_its_side(struct surveyor *self)
{
    const struct samples strips = self->sinogram.strips;
    for (size_t end = 0; end < 2 * strips.frames * strips.rows; end++)
        self->sinogram.rims.values[end] = (float)mean_of_values(
            samples_line(strips, end / 2 / strips.rows, end % 2 * (strips.rows - 1)),
            strips.columns);
    for (size_t side = 0; side < 2; side++) {
        self->survey->truncation[side] = truncation_detect(&self->sinogram, side, UNEVEN_BEAM);
        self->survey->truncation[side].usual_reach = INFINITY;
    }
}

static bool settle_truncation(struct surveyor *self, struct error *error)
{
    struct survey *survey = self->survey;
    if (survey->on_its_side) {
        detect_on_its_side(self);
        return true;
    }
    const size_t lines = survey->strips.frames * survey->strips.rows;
    /* Flats of another brightness are seldom of quite the same shape. */
    const double uneven = survey->air.is_off ? DOUBTFUL_AIR : UNEVEN_BEAM;
    for (size_t side = 0; side < 2; side++) {
        struct truncation *truncation = &survey->truncation[side];
        if (!self->job->settings->corrections.air.columns[side])
            *truncation = truncation_detect(&self->sinogram, side, uneven);
        if (truncation->certain &&
            !((survey->parabolas ||
               (survey->parabolas = memory_alloc(2 * lines, sizeof *survey->parabolas, error))) &&
              truncation_fit(&self->sinogram, side, truncation, survey->parabolas, error)))
            return false;
    }
    return true;
}

static bool set_up(struct surveyor *self, struct error *error)
{
    struct survey *survey = self->survey;
    const struct job *job = self->job;
    const struct digest *digest = &job->digest;
    const size_t views = job->shape.frames, columns = job->shape.columns;
    survey->strips = digest->strips;
    survey->strips.values =
        memory_copy(digest->strips.values, samples_count(digest->strips), sizeof(float), error);
    survey->noise = digest->noise / sqrt(floor((double)columns / (double)digest->strips.columns));
    if (!survey->strips.values ||
        !(survey->views = memory_copy(job->calibrating.exposures[STACK_PROJECTIONS], views,
                                      sizeof *survey->views, error)) ||
        !(self->degrees = memory_alloc(views, sizeof *self->degrees, error)) ||
        !(self->order = memory_alloc(views, sizeof *self->order, error)) ||
        !(self->levels = memory_alloc(views, sizeof *self->levels, error)) ||
        !(self->flags = memory_alloc(2 * job->scan->file_views, sizeof *self->flags, error)) ||
        !acquisition_geometry(&job->acquisition, &self->geometry, error) ||
        !orbit_fit_create(&self->orbit, &self->geometry, error))
        return false;
    const struct vec3 step = self->geometry.views->column_step;
    survey->on_its_side = fabs(step.z) > hypot(step.x, step.y);
    self->sinogram = (struct sinogram){survey->strips,
                                       digest->rims,
                                       columns,
                                       survey->noise,
                                       digest->noise / sqrt((double)digest->rim_columns),
                                       self->degrees,
                                       self->order};
    self->sinogram.rims.values =
        memory_copy(digest->rims.values, samples_count(digest->rims), sizeof(float), error);
    order_views(self);
    return self->sinogram.rims.values;
}

bool survey_scan(struct job *job, struct error *error)
{
    struct survey *survey = &job->survey;
    struct surveyor self = {.job = job, .survey = survey};
    bool ok = set_up(&self, error);
    if (ok) {
        settle_air(&self);
        survey->stripes =
            stripes_height(job->digest.mean_view, job->shape.frames, job->digest.noise);
        survey->doubts_flats = job->scan->values == VALUES_COUNTS && job->scan->white == 0 &&
                               is_as_often_brighter(survey);
        job->calibration.views = survey->views;
    }
    ok = ok && check_transmission(&self, error) && settle_leaps(&self, error) &&
         settle_truncation(&self, error);
    void *arrays[] = {self.sinogram.rims.values, self.degrees, self.order, self.levels, self.flags};
    for (size_t i = 0; i < LENGTH_OF(arrays); i++)
        free(arrays[i]);
    orbit_fit_destroy(&self.orbit);
    geometry_destroy(&self.geometry);
    return ok;
}

void survey_destroy(struct survey *survey)
{
    free(survey->strips.values);
    free(survey->views);
    free(survey->masked_views);
    free(survey->parabolas);
}

bool survey_check_rows(const struct job *job, struct range rows, struct error *error)
{
    const bool *is_gap = job->calibrating.is_gap;
    if (job->task != TASK_RECONSTRUCT || job->settings->corrections.allow_blanks ||
        !memchr(is_gap + rows.begin, true, range_length(rows)))
        return true;
    char *list = index_text(is_gap, true, job->shape.rows, error);
    if (list)
        error_set(error, STATUS_BAD_INPUT,
                  "rows %.600s show no beam, between rows that do; choose --slices on either side, "
                  "or give --allow-blanks and disregard the slices that they cross",
                  list);
    free(list);
    return false;
}
