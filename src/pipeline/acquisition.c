/* Both entry points start from what is known without options, for all of the file's views, and lay
 * the options over it. */
#include "pipeline/acquisition.h"

#include "base/memory.h"
#include "io/view_files.h"
#include "pipeline/vectors.h"

#include <stdlib.h>
#include <string.h>

enum { VIEWS_IN_A_TURN = 400, HELICAL_TURNS = 3 };

/* A source is near if taking its rays as parallel would misplace a point by this many pixels. */
static const double MOST_PARALLEL_ERROR = 1;

/* Only to tell whether a source is near, an unknown pixel is a coarse one. */
static const double COARSE_PIXEL_MM = 0.2;

static void override(double *fact, struct optional_number option)
{
    if (option.given)
        *fact = option.value;
}

static void override_length(double *fact, double option)
{
    override(fact, (struct optional_number){.given = option > 0, .value = option});
}

/* A point at height h and depth d is misplaced by h d / D. In the plane, h d is at most half the
 * square of the radius. */
static bool source_is_near(const struct orbit *orbit, double given_pixel, double at_sample)
{
    const double magnification = fmax(orbit->source_detector / orbit->source_axis, 1);
    const double pixel = given_pixel > 0 ? given_pixel / magnification
                         : at_sample > 0 ? at_sample
                                         : COARSE_PIXEL_MM;
    const double radius = (double)orbit->columns / 2;
    const double height = fmax(radius / 2, (double)orbit->rows / 2);
    return height * radius * pixel / orbit->source_axis > MOST_PARALLEL_ERROR;
}

/* For a file that gives the source's distance, but does not name the beam. */
static bool choose_beam(struct orbit *orbit, const struct geometry_settings *options,
                        double at_sample, struct error *error)
{
    if (orbit->beam || orbit->source_axis == 0 || options->beam ||
        !source_is_near(orbit, options->pixel_mm, at_sample))
        return true;
    orbit->beam = BEAM_CONE;
    const bool has_detector = orbit->source_detector > 0 || options->source_detector_mm > 0;
    const bool has_pixel = orbit->pixel > 0 || options->pixel_mm > 0;
    return (has_detector && has_pixel) ||
           BAD_INPUT(error,
                     "the file's source/distance of %g mm is near enough for a cone beam; give "
                     "%s--pixel, or --beam parallel",
                     orbit->source_axis, has_detector ? "" : "--source-detector and ");
}

static bool settle_beam(struct orbit *orbit, const struct geometry_settings *options,
                        struct error *error)
{
    const bool distance_given = options->source_axis_mm > 0 || options->source_detector_mm > 0;
    if (options->beam)
        orbit->beam = options->beam;
    else if (distance_given && orbit->beam != BEAM_FAN)
        orbit->beam = BEAM_CONE;
    if (orbit->beam == BEAM_AUTO || orbit->beam == BEAM_PARALLEL) {
        orbit->beam = BEAM_PARALLEL;
        orbit->source_axis = orbit->source_detector = 0;
        return !distance_given ||
               BAD_INPUT(error, "a parallel beam has no --source-axis or --source-detector; "
                                "leave them out, or give --beam cone");
    }
    override_length(&orbit->source_axis, options->source_axis_mm);
    override_length(&orbit->source_detector, options->source_detector_mm);
    return (orbit->source_axis > 0 && orbit->source_detector > 0) ||
           BAD_INPUT(error, "a fan or cone beam needs both --source-axis and --source-detector");
}

/* Whether a file's pixel at the sample allows for a cone's magnification is anyone's guess. */
static bool settle_pixel(struct acquisition *acquisition, double given, double at_sample,
                         struct error *error)
{
    struct orbit *orbit = &acquisition->orbit;
    if (orbit->beam == BEAM_PARALLEL)
        orbit->pixel = at_sample;
    override_length(&orbit->pixel, given);
    acquisition->in_millimetres = orbit->pixel > 0;
    if (acquisition->in_millimetres)
        return true;
    orbit->pixel = 1;
    if (orbit->beam != BEAM_PARALLEL)
        return BAD_INPUT(
            error, "a fan or cone beam needs the size of a pixel on the detector%s; give --pixel",
            at_sample > 0 ? ", and the file has only a size at the sample" : "");
    return orbit->pitch == 0 || BAD_INPUT(error, "--pitch needs the size of a pixel; give --pixel");
}

static bool override_orbit(struct acquisition *acquisition, const struct geometry_settings *options,
                           double pixel_at_sample, struct error *error)
{
    struct orbit *orbit = &acquisition->orbit;
    override(&orbit->center, options->center);
    acquisition->center_is_known |= options->center.given;
    override(&orbit->center_row, options->center_row);
    override(&orbit->tilt, options->tilt);
    override(&orbit->roll, options->roll);
    override(&orbit->pitch, options->pitch_mm);
    if (options->reverse.given)
        orbit->reverse = options->reverse.value != 0;
    if (options->flip) {
        orbit->flip_columns = options->flip & FLIP_COLUMNS;
        orbit->flip_rows = options->flip & FLIP_ROWS;
    }
    return choose_beam(orbit, options, pixel_at_sample, error) &&
           settle_beam(orbit, options, error) &&
           settle_pixel(acquisition, options->pixel_mm, pixel_at_sample, error);
}

static bool settle_views(struct orbit *orbit, const struct geometry_settings *options,
                         struct error *error)
{
    if (orbit->pitch != 0)
        orbit_unwrap_helix(orbit);
    if (!options->shifts)
        return true;
    free((void *)orbit->shifts);
    orbit->shifts = view_files_read_shifts(options->shifts, orbit->view_count, error);
    return orbit->shifts;
}

/* What a file records of its stage and its detector counts unless an option describes the same. */
static bool settle_instrument(struct acquisition *acquisition,
                              const struct geometry_settings *options, const struct scan *scan,
                              struct error *error)
{
    if (scan->unreadable_flip && !options->flip)
        return BAD_INPUT(error,
                         "cannot read %s, which a newer HDF5 may have written; give --flip "
                         "columns, rows or none",
                         scan->unreadable_flip);
    if (scan->detector_turn && !options->roll.given)
        return BAD_INPUT(error,
                         "%s turns the detector, and is no flip; give that turn with --roll, or "
                         "--roll 0 to pass over it",
                         scan->detector_turn);
    return options->shifts || stage_apply(&scan->stage, scan->view_numbers,
                                          stack_shape(scan->stacks[STACK_PROJECTIONS]).frames,
                                          options->pitch_mm.given, acquisition, error);
}

static void keep_items(const void *array, size_t size, const size_t *numbers, size_t count)
{
    for (size_t kept = 0; array && kept < count; kept++)
        memmove((char *)array + kept * size, (const char *)array + numbers[kept] * size, size);
}

static bool skip_views(struct acquisition *acquisition, const struct scan *scan,
                       struct error *error)
{
    struct orbit *orbit = &acquisition->orbit;
    const size_t count = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    keep_items(orbit->degrees, sizeof *orbit->degrees, scan->view_numbers, count);
    keep_items(orbit->shifts, sizeof *orbit->shifts, scan->view_numbers, count);
    keep_items(acquisition->vectors, sizeof *acquisition->vectors, scan->view_numbers, count);
    orbit->view_count = count;
    acquisition->view_numbers = memory_copy(scan->view_numbers, count, sizeof(size_t), error);
    return acquisition->view_numbers;
}

/* What takes the rows out of their planes, or NULL. */
static const char *unlevel_option(const struct orbit *orbit)
{
    for (size_t view = 0; orbit->shifts && view < orbit->view_count; view++)
        if (orbit->shifts[view].row != 0)
            return "--shifts along the rows";
    return orbit->tilt != 0    ? "--tilt"
           : orbit->roll != 0  ? "--roll"
           : orbit->pitch != 0 ? "--pitch"
                               : NULL;
}

static bool finish_orbit(struct orbit *orbit, struct error *error)
{
    const char *unlevel = unlevel_option(orbit);
    if (orbit->beam == BEAM_CONE && orbit->rows == 1 && orbit->center_row == 0 && !unlevel)
        orbit->beam = BEAM_FAN;
    return orbit->beam != BEAM_FAN || !unlevel ||
           BAD_INPUT(error,
                     "a fan beam is a stack of level planes, and cannot have %s; give "
                     "--beam cone",
                     unlevel);
}

static bool finish(struct acquisition *acquisition, const struct settings *settings,
                   struct error *error)
{
    return acquisition->vectors ? vectors_finish(acquisition, settings->geometry.pixel_mm, error)
                                : finish_orbit(&acquisition->orbit, error);
}

static void *copy_views(const void *items, const struct scan *scan, size_t size, bool *ok,
                        struct error *error)
{
    void *copy = items ? memory_copy(items, scan->file_views, size, error) : NULL;
    *ok = *ok && (copy || !items);
    return copy;
}

static bool take_from_scan(struct acquisition *acquisition, const struct scan *scan,
                           struct error *error)
{
    const struct stack_shape shape = stack_shape(scan->stacks[STACK_PROJECTIONS]);
    *acquisition = scan->stored;
    struct orbit *orbit = &acquisition->orbit;
    orbit->view_count = scan->file_views;
    orbit->rows = shape.rows;
    orbit->columns = shape.columns;
    if (!acquisition->center_is_known)
        orbit->center = geometry_middle(shape.columns);
    bool ok = true;
    orbit->degrees = copy_views(scan->file_degrees, scan, sizeof *orbit->degrees, &ok, error);
    orbit->shifts = copy_views(orbit->shifts, scan, sizeof *orbit->shifts, &ok, error);
    acquisition->vectors =
        copy_views(acquisition->vectors, scan, sizeof *acquisition->vectors, &ok, error);
    return ok;
}

/* Where rows are separate planes, slices fall on the binned rows. Elsewhere the centre row is a
 * fact of the scanner, which binning must not move. */
static void choose_center_row(struct orbit *orbit, size_t bin)
{
    const bool planes = orbit->beam != BEAM_CONE && !unlevel_option(orbit);
    if (isnan(orbit->center_row))
        orbit->center_row = geometry_middle(planes ? orbit->rows / bin * bin : orbit->rows);
}

bool acquisition_open(struct acquisition *acquisition, const struct settings *settings,
                      const struct scan *scan, size_t bin, struct error *error)
{
    const struct geometry_settings *options = &settings->geometry;
    if (!take_from_scan(acquisition, scan, error))
        return false;
    if (options->center.automatic)
        acquisition->center_is_known = false;
    const bool ok = options->vectors || acquisition->vectors
                        ? vectors_settle(acquisition, settings, error)
                        : override_orbit(acquisition, options, scan->pixel_mm, error) &&
                              settle_instrument(acquisition, options, scan, error) &&
                              settle_views(&acquisition->orbit, options, error);
    if (!ok || !skip_views(acquisition, scan, error))
        return false;
    choose_center_row(&acquisition->orbit, bin);
    return finish(acquisition, settings, error);
}

/* By default, as far as the geometry needs: half a turn only in an upright parallel beam. */
static bool plan_angles(struct orbit *orbit, struct angles_request angles, struct error *error)
{
    const bool defaulted = angles.form == ANGLES_NOT_GIVEN;
    const size_t turns = defaulted && orbit->pitch != 0 ? HELICAL_TURNS : 1;
    const bool half = orbit->beam == BEAM_PARALLEL && orbit->tilt == 0 && orbit->pitch == 0;
    if (defaulted)
        angles = (struct angles_request){.form = ANGLES_END_LEFT_OUT,
                                         .last = half ? 180 : 360 * (double)turns};
    orbit->view_count = angles.form == ANGLES_FILE || angles.count ? 0 : turns * VIEWS_IN_A_TURN;
    orbit->degrees = angles_resolve(&angles, &orbit->view_count, error);
    return orbit->degrees;
}

bool acquisition_plan(struct acquisition *acquisition, const struct settings *settings,
                      size_t columns, size_t rows, struct error *error)
{
    const struct geometry_settings *options = &settings->geometry;
    if (settings->simulation.detector[0]) {
        columns = settings->simulation.detector[0];
        rows = settings->simulation.detector[1];
    }
    *acquisition = (struct acquisition){
        .orbit = {.rows = rows,
                  .columns = columns,
                  .center = geometry_middle(columns),
                  .center_row = geometry_middle(rows)},
        .center_is_known = true,
    };
    if (columns > MAX_COLUMNS || rows > MAX_ROWS)
        return BAD_INPUT(error, "--detector is limited to %zu columns and %zu rows", MAX_COLUMNS,
                         MAX_ROWS);
    const bool ok = options->vectors
                        ? vectors_settle(acquisition, settings, error)
                        : override_orbit(acquisition, options, 0, error) &&
                              plan_angles(&acquisition->orbit, settings->input.angles, error) &&
                              settle_views(&acquisition->orbit, options, error);
    return ok && finish(acquisition, settings, error);
}
