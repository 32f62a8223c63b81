#include "pipeline/calibrating.h"

#include "base/memory.h"
#include "estimate/detector.h"
#include "estimate/references.h"
#include "io/frame_source.h"
#include "pipeline/index_text.h"
#include "pipeline/job.h"

#include <stdlib.h>
#include <string.h>

/* All rows are looked at in a few columns of a few frames, and the noise in some pairs of views. */
enum { COARSE_FRAMES = 3, COARSE_COLUMNS = 64, VIEW_PAIRS = 5 };

/* A white level cannot show a dead pixel as flats do, so some projections stand in for that. */
enum { STAND_INS = 32 };

static const float FAINTEST_FLAT = 1e-3F; /* of the usual one */

static struct index_list all_of(size_t count, struct error *error)
{
    size_t *indices = memory_alloc(count, sizeof *indices, error);
    return indices ? probe_spread(count, count, indices) : (struct index_list){0};
}

static void free_stacks(struct samples stacks[STACK_ROLES])
{
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        free(stacks[role].values);
}

/* No flat is overexposed threefold by mistake. */
static void mask_marks(struct samples frames, const struct job *job, struct index_list rows)
{
    const struct calibration *calibration = &job->calibration;
    for (size_t line = 0; line < frames.frames * frames.rows; line++) {
        float *values = samples_line(frames, 0, line);
        const size_t first = rows.items[line % frames.rows] * calibration->columns;
        for (size_t i = 0; i < frames.columns; i++)
            if (values[i] == calibration->detector.mark ||
                values[i] > 3 * calibration->detector.ceiling ||
                (calibration->bad_pixels &&
                 calibration->bad_pixels[first + i * calibration->columns / frames.columns]))
                values[i] = NAN;
    }
}

/* Counting detectors mark bad pixels with the top of the number type. Other cameras only saturate
 * there, and then the ceiling is above it. */
static void find_ceiling(struct job *job, const struct samples stacks[STACK_ROLES])
{
    struct detector_model *detector = &job->calibration.detector;
    const float top = detector_top(job->shape.type), white = (float)job->scan->white;
    const struct brightness views = detector_brightness(stacks[STACK_PROJECTIONS], top);
    const struct brightness flats = detector_brightness(stacks[STACK_FLATS], top);
    const float ceiling = fmaxf(fmaxf(views.ceiling, flats.ceiling), (1 + OUTLIER_SHARE) * white);
    job->calibrating.open_beam = white > 0 ? white : fmaxf(flats.usual, views.usual);
    detector->mark = ceiling < top ? top : NAN;
    detector->ceiling = (white > 0 ? views : flats).is_noisy ? ceiling : INFINITY;
}

/* In the brightest frame, over the darkest dark. Attenuation only tells whether it was measured. */
static float row_counts(const struct job *job, struct samples frames, struct samples darks,
                        size_t row)
{
    double counts = 0, dark = darks.frames ? INFINITY : job->scan->dark_level;
    for (size_t frame = 0; frame < darks.frames; frame++)
        dark = fmin(dark, mean_of_values(samples_line(darks, frame, row), darks.columns));
    for (size_t frame = 0; frame < frames.frames; frame++) {
        const double mean = mean_of_values(samples_line(frames, frame, row), frames.columns);
        counts = fmax(counts, job->scan->values == VALUES_ATTENUATION ? !isnan(mean) : mean - dark);
    }
    return (float)counts;
}

/* Where a grain holds many frames, one whole frame would cost as much as they all. */
static size_t affordable_frames(const struct job *job, enum stack_role role)
{
    const struct stack *stack = job->scan->stacks[role];
    const size_t most_in_a_grain = size_max(job->shape.frames / STAND_INS, STAND_INS);
    return stack && stack_grain_end(stack, 0) <= most_in_a_grain ? COARSE_FRAMES : 0;
}

static bool look_at_all_rows(struct job *job, const struct probe *probe, struct error *error)
{
    struct calibrating *calibrating = &job->calibrating;
    const struct index_list rows = all_of(job->shape.rows, error);
    struct samples stacks[STACK_ROLES] = {{0}};
    float *counts = memory_alloc(job->shape.rows, sizeof *counts, error);
    bool ok = rows.items && counts;
    for (enum stack_role role = 0; ok && role < STACK_ROLES; role++) {
        size_t frames[COARSE_FRAMES];
        ok = probe_samples(
            probe, role,
            probe_spread(job_stack_shape(job, role).frames, affordable_frames(job, role), frames),
            rows, COARSE_COLUMNS, &stacks[role], error);
    }
    if (ok) {
        if (job->scan->values == VALUES_COUNTS)
            find_ceiling(job, stacks);
        const struct samples lit =
            stacks[stacks[STACK_PROJECTIONS].frames ? STACK_PROJECTIONS : STACK_FLATS];
        mask_marks(lit, job, rows);
        mask_marks(stacks[STACK_DARKS], job, rows);
        for (size_t row = 0; row < rows.count; row++)
            counts[row] = row_counts(job, lit, stacks[STACK_DARKS], row);
        calibrating->lit_rows = detector_lit_rows(counts, rows.count, calibrating->is_gap);
        const size_t height = range_length(calibrating->lit_rows);
        const size_t count = calibrating->row_count = size_min(height, SINOGRAM_ROWS);
        for (size_t i = 0; i < count; i++)
            calibrating->rows[i] =
                calibrating->lit_rows.begin + i * (height - 1) / size_max(count - 1, 1);
    }
    free_stacks(stacks);
    free((size_t *)rows.items);
    free(counts);
    return ok;
}

/* Moves the kept frames to the front, in the samples and in the scan. */
static bool keep_frames(struct job *job, enum stack_role role, const bool *kept,
                        struct samples *frames, struct error *error)
{
    struct scan *scan = job->scan;
    struct exposure *exposures = role == STACK_FLATS ? job->calibrating.exposures[role] : NULL;
    const size_t all = frames->frames, pixels = frames->rows * frames->columns;
    if (job->settings->corrections.all_references || !memchr(kept, false, all))
        return true;
    frames->frames = 0;
    for (size_t frame = 0; frame < all; frames->frames += kept[frame++]) {
        memmove(samples_line(*frames, frames->frames, 0), samples_line(*frames, frame, 0),
                pixels * sizeof(float));
        if (exposures)
            exposures[frames->frames] = exposures[frame];
    }
    struct stack *selected =
        stack_select(scan->stacks[role], (const signed char *)kept, true, error);
    stack_destroy(scan->stacks[role]);
    scan->stacks[role] = selected;
    return selected && (job->calibrating.left_out[role] = index_text(kept, false, all, error));
}

/* Leaves counts over the mean dark, for the usual dose. */
static void subtract_dark(struct samples frames, struct samples darks, double dark_level,
                          const struct exposure *exposures, float *dark)
{
    const size_t pixels = frames.rows * frames.columns;
    for (size_t pixel = 0; pixel < pixels; pixel++)
        dark[pixel] = darks.frames ? 0 : (float)dark_level;
    for (size_t i = 0; i < darks.frames; i++)
        for (size_t pixel = 0; pixel < pixels; pixel++)
            dark[pixel] += darks.values[i * pixels + pixel] / (float)darks.frames;
    for (size_t frame = 0; frame < frames.frames; frame++) {
        const float gain = (float)exp(exposures[frame].dimming);
        float *values = samples_line(frames, frame, 0);
        /* A zero is a lost sample, and no negative count. */
        for (size_t pixel = 0; pixel < pixels; pixel++)
            values[pixel] =
                values[pixel] == 0 && dark[pixel] > 1 ? NAN : (values[pixel] - dark[pixel]) * gain;
    }
}

static bool check_not_negative(struct samples frames, const struct job *job, const char *name,
                               struct error *error)
{
    const double share = detector_negative_share(frames, opaque_counts(job->calibration.detector));
    const enum sample_type type = job->shape.type;
    return share <= DEAD_SHARE ||
           BAD_INPUT(error, "%.0f %% of the %s have negative counts, far under the dark level; %s",
                     100 * share, name,
                     type == SAMPLE_INT16 || type == SAMPLE_INT8
                         ? "if these are unsigned counts that were stored as signed, store them as "
                           "unsigned"
                     : job->scan->values == VALUES_COUNTS
                         ? "give the right darks or their level with --darks, or --darks none"
                         : "if they are attenuation, give --values attenuation");
}

static bool is_integer(enum sample_type type)
{
    return type != SAMPLE_FLOAT32 && type != SAMPLE_FLOAT64;
}

static bool screen(struct job *job, struct samples stacks[STACK_ROLES], const size_t *view_numbers,
                   bool *kept, float *dark, struct error *error)
{
    const struct scan *scan = job->scan;
    struct samples *views = &stacks[STACK_PROJECTIONS], *flats = &stacks[STACK_FLATS];
    struct samples *darks = &stacks[STACK_DARKS];
    struct detector_model *detector = &job->calibration.detector;
    if (scan->values == VALUES_ATTENUATION) {
        detector->read_noise = (float)detector_read_noise(*views, INFINITY);
        return true;
    }
    struct exposure exposures[2 * VIEW_PAIRS];
    double places[2 * VIEW_PAIRS];
    for (size_t i = 0; i < views->frames; i++) {
        exposures[i] = job->calibration.views[view_numbers[i]];
        places[i] = exposures[i].place;
    }
    if (!references_screen_darks(*darks, job->calibrating.open_beam, kept, error) ||
        !keep_frames(job, STACK_DARKS, kept, darks, error))
        return false;
    subtract_dark(*views, *darks, scan->dark_level, exposures, dark);
    subtract_dark(*flats, *darks, scan->dark_level, job->calibration.flats, dark);

    /* A single dark does not show the read noise, but pixels without beam may. */
    detector->read_noise =
        (float)fmax(detector_read_noise(*darks, INFINITY), detector_read_noise(*views, 0));
    detector->photon =
        (float)detector_photon(flats->frames > 1 ? *flats : *views, detector->read_noise);
    detector->floor =
        fmaxf(detector->read_noise, fmaxf(detector->photon, is_integer(job->shape.type)) / 2);
    detector->faint = FAINTEST_FLAT * fmaxf((float)job->calibrating.open_beam, 0);
    if (!check_not_negative(*flats, job, "flats' pixels", error) ||
        !check_not_negative(*views, job, "projections' pixels", error))
        return false;
    return flats->frames == 0 ||
           (references_screen_flats((struct timed_frames){*flats, scan->flat_places},
                                    (struct timed_frames){*views, places}, *detector, kept,
                                    error) &&
            keep_frames(job, STACK_FLATS, kept, flats, error) &&
            (flats->frames > 0 ||
             BAD_INPUT(error,
                       "the flats are no brighter than the darks, or hold only zeros as a "
                       "placeholder does; "
                       "give --white LEVEL, or name the real flats with --flats or --flats-path")));
}

static bool look_at_surveyed_rows(struct job *job, const struct probe *probe, struct error *error)
{
    const struct index_list rows = {job->calibrating.rows, job->calibrating.row_count};
    const size_t references = size_max(job_stack_shape(job, STACK_FLATS).frames,
                                       job_stack_shape(job, STACK_DARKS).frames);
    const size_t pairs = size_min(job->shape.frames / 2, VIEW_PAIRS);
    size_t views[2 * VIEW_PAIRS] = {0};
    for (size_t i = 0; i < 2 * pairs; i++)
        views[i] = i / 2 * (job->shape.frames - 2) / size_max(pairs - 1, 1) + i % 2;

    struct samples stacks[STACK_ROLES] = {{0}};
    const struct index_list all = all_of(references, error);
    bool *kept = memory_alloc(references, sizeof *kept, error);
    float *dark = memory_alloc(rows.count * job->shape.columns, sizeof *dark, error);
    bool ok = all.items && kept && dark;
    for (enum stack_role role = 0; ok && role < STACK_ROLES; role++) {
        const struct index_list frames =
            role == STACK_PROJECTIONS
                ? (struct index_list){views, size_max(2 * pairs, 1)}
                : (struct index_list){all.items, job_stack_shape(job, role).frames};
        if ((ok = probe_samples(probe, role, frames, rows, SIZE_MAX, &stacks[role], error)))
            mask_marks(stacks[role], job, rows);
    }
    ok = ok && screen(job, stacks, views, kept, dark, error);
    free_stacks(stacks);
    free((size_t *)all.items);
    free(kept);
    free(dark);
    return ok;
}

static bool list_exposures(struct job *job, enum stack_role role, struct error *error)
{
    const struct scan *scan = job->scan;
    const size_t count = job_stack_shape(job, role).frames;
    struct exposure *exposures = job->calibrating.exposures[role] =
        memory_alloc(size_max(count, STAND_INS), sizeof *exposures, error);
    for (size_t i = 0; exposures && i < count; i++) {
        exposures[i].place = role == STACK_PROJECTIONS ? (double)i
                             : scan->flat_places       ? scan->flat_places[i]
                                                       : 0;
        exposures[i].dimming = scan->doses[role] ? -log(scan->doses[role][i]) : 0;
    }
    return exposures;
}

static bool choose_stand_ins(struct scan *scan, struct error *error)
{
    const size_t views = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    const size_t count = size_min(views, STAND_INS);
    signed char *chosen = memory_alloc(views, 1, error);
    for (size_t i = 0; chosen && i < count; i++)
        chosen[i * views / count] = true;
    if (chosen)
        scan->stacks[STACK_FLATS] =
            stack_select(scan->stacks[STACK_PROJECTIONS], chosen, true, error);
    free(chosen);
    return scan->stacks[STACK_FLATS];
}

bool calibrating_settle(struct job *job, const struct machine *machine, struct error *error)
{
    struct scan *scan = job->scan;
    struct calibrating *calibrating = &job->calibrating;
    const struct probe probe = {job, machine, true};
    if (!list_exposures(job, STACK_PROJECTIONS, error) ||
        !list_exposures(job, STACK_FLATS, error) ||
        !(calibrating->is_gap = memory_alloc(job->shape.rows, sizeof(bool), error)))
        return false;
    job->calibration = (struct calibration){.values = scan->values,
                                            .white = scan->white,
                                            .dark_level = scan->dark_level,
                                            .detector = {.ceiling = INFINITY, .mark = NAN},
                                            .rows = job->shape.rows,
                                            .columns = job->shape.columns,
                                            .bad_pixels = scan->bad_pixels,
                                            .flats = calibrating->exposures[STACK_FLATS],
                                            .views = calibrating->exposures[STACK_PROJECTIONS],
                                            .view_count = job->shape.frames};
    const bool ok = (!job_has_measurements(job) || (look_at_all_rows(job, &probe, error) &&
                                                    look_at_surveyed_rows(job, &probe, error))) &&
                    (scan->white == 0 || choose_stand_ins(scan, error));
    job->calibration.flat_count = job_stack_shape(job, STACK_FLATS).frames;
    return ok;
}

void calibrating_destroy(struct calibrating *calibrating)
{
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        free(calibrating->left_out[role]);
    free(calibrating->exposures[STACK_PROJECTIONS]);
    free(calibrating->exposures[STACK_FLATS]);
    free(calibrating->is_gap);
}
