#include "pipeline/vectors.h"

#include "io/view_files.h"

#include <stdlib.h>

/* The share by which --pixel may differ from the vectors' column step. */
static const double PIXEL_SLACK = 1e-3;

/* The first option that describes an orbit, or NULL. */
static const char *orbit_option(const struct settings *settings)
{
    const struct geometry_settings *options = &settings->geometry;
    const struct {
        bool given;
        const char *name;
    } all[] = {
        {settings->input.angles.form != ANGLES_NOT_GIVEN, "angles"},
        {settings->input.angles_path, "angles-path"},
        {options->center.given, "center"},
        {options->center_row.given, "center-row"},
        {options->source_axis_mm > 0, "source-axis"},
        {options->source_detector_mm > 0, "source-detector"},
        {options->tilt.given, "tilt"},
        {options->roll.given, "roll"},
        {options->pitch_mm.given, "pitch"},
        {options->reverse.value != 0, "reverse"},
    };
    for (size_t index = 0; index < LENGTH_OF(all); index++)
        if (all[index].given)
            return all[index].name;
    return NULL;
}

static bool read_vectors(struct acquisition *acquisition, const struct geometry_settings *options,
                         struct error *error)
{
    struct geometry geometry = acquisition_vectors(acquisition);
    geometry.beam = options->beam;
    geometry.views = NULL;
    acquisition_close(acquisition);
    const bool ok = view_files_read_vectors(options->vectors, &geometry, error);
    acquisition->vectors = geometry.views;
    acquisition->orbit = (struct orbit){.beam = geometry.beam,
                                        .view_count = geometry.view_count,
                                        .rows = geometry.rows,
                                        .columns = geometry.columns};
    return ok;
}

/* Vectors take in the flips and the shifts. */
static bool move_vectors(struct acquisition *acquisition, const struct geometry_settings *options,
                         struct error *error)
{
    const size_t count = acquisition->orbit.view_count;
    struct detector_point *shifts =
        options->shifts ? view_files_read_shifts(options->shifts, count, error) : NULL;
    if (options->shifts && !shifts)
        return false;
    for (size_t index = 0; index < count; index++) {
        struct view *view = &acquisition->vectors[index];
        view->column_step = vec3_scale(view->column_step, options->flip & FLIP_COLUMNS ? -1 : 1);
        view->row_step = vec3_scale(view->row_step, options->flip & FLIP_ROWS ? -1 : 1);
        if (!shifts)
            continue;
        view->middle = vec3_step(view->middle, -shifts[index].column, view->column_step);
        view->middle = vec3_step(view->middle, -shifts[index].row, view->row_step);
    }
    free(shifts);
    return true;
}

bool vectors_settle(struct acquisition *acquisition, const struct settings *settings,
                    struct error *error)
{
    const struct geometry_settings *options = &settings->geometry;
    if (orbit_option(settings))
        return BAD_INPUT(error, "--%s does not go with %s, which place every view; leave it out",
                         orbit_option(settings),
                         options->vectors ? "--vectors" : "the vectors in the scan's file");
    if (options->vectors && !read_vectors(acquisition, options, error))
        return false;
    if (!options->vectors && options->beam && options->beam != acquisition->orbit.beam)
        return BAD_INPUT(error, "--beam differs from the beam of the vectors in the scan's file; "
                                "leave it out, or give --vectors too");
    acquisition->in_millimetres = acquisition->center_is_known = true;
    acquisition->orbit.center = geometry_middle(acquisition->orbit.columns);
    acquisition->orbit.center_row = geometry_middle(acquisition->orbit.rows);
    return move_vectors(acquisition, options, error);
}

static void flatten_single_row(struct acquisition *acquisition)
{
    const struct geometry geometry = acquisition_vectors(acquisition);
    if (geometry.beam != BEAM_CONE || geometry.rows > 1)
        return;
    for (size_t view = 0; view < geometry.view_count; view++)
        if (!geometry_is_flat(&geometry, view))
            return;
    acquisition->orbit.beam = BEAM_FAN;
    const double spacing = geometry.views[0].row_step.z / geometry_magnification(&geometry, 0);
    for (size_t view = 0; view < geometry.view_count; view++)
        geometry.views[view].row_step.z = spacing;
}

bool vectors_finish(struct acquisition *acquisition, double pixel_mm, struct error *error)
{
    struct geometry checked;
    const bool ok = acquisition_geometry(acquisition, &checked, error);
    geometry_destroy(&checked);
    if (!ok)
        return false;
    flatten_single_row(acquisition);
    const double pixel = acquisition->orbit.pixel = vec3_length(acquisition->vectors->column_step);
    return pixel_mm == 0 || fabs(pixel_mm / pixel - 1) <= PIXEL_SLACK ||
           BAD_INPUT(error, "--pixel is %gmm, but the vectors' column step is %gmm; leave it out",
                     pixel_mm, pixel);
}
