#include "geometry/orbit_fit.h"

#include "base/memory.h"

#include <stdlib.h>

static const double DEGREE = M_PI / 180;

/* What a calibrated machine may wobble: degrees of tilt, and a share of the source's radius. */
static const double TILT_WOBBLE = 2, SOURCE_WOBBLE = 0.02;

static const double LAMINOGRAPHY_TILT = 4.99, STEEPEST_TILT = 85;

static const struct vec3 ORIGIN = {0, 0, 0}, Z_AXIS = {0, 0, 1};

static struct vec3 unit(struct vec3 a)
{
    return vec3_scale(a, 1 / vec3_length(a));
}

/* Unlike a sum, this keeps the mean of equal values exact. */
static void join_mean(double *mean, size_t count, double value)
{
    *mean += (value - *mean) / (double)(count + 1);
}

/* The ray to the detector's middle. */
static struct vec3 middle_ray(const struct geometry *geometry, size_t view)
{
    const struct view *vectors = &geometry->views[view];
    struct vec3 ray = geometry->beam == BEAM_PARALLEL
                          ? vectors->ray
                          : vec3_step(vectors->middle, -1, vectors->source);
    if (geometry->beam == BEAM_FAN)
        ray.z = 0;
    return unit(ray);
}

static double view_degrees(const struct geometry *geometry, size_t view)
{
    const struct view *vectors = &geometry->views[view];
    const struct vec3 inwards =
        geometry->beam == BEAM_PARALLEL ? vectors->ray : vec3_scale(vectors->source, -1);
    return atan2(-inwards.x, inwards.y) / DEGREE;
}

static double view_tilt(const struct geometry *geometry, size_t view)
{
    const struct view *vectors = &geometry->views[view];
    struct vec3 facing = middle_ray(geometry, view);
    if (geometry->beam == BEAM_CONE) {
        const struct vec3 normal = vec3_cross(vectors->column_step, vectors->row_step);
        facing = vec3_scale(normal, copysign(1, vec3_dot(normal, facing)));
    }
    return atan2(facing.z, hypot(facing.x, facing.y)) / DEGREE;
}

static double view_radius(const struct geometry *geometry, size_t view)
{
    const struct vec3 source = geometry->views[view].source;
    return geometry->beam == BEAM_PARALLEL ? 0 : hypot(source.x, source.y);
}

/* Of the source or, in a parallel beam, of the middle ray where it passes the axis. */
static double view_height(const struct geometry *geometry, size_t view)
{
    const struct view *vectors = &geometry->views[view];
    if (geometry->beam != BEAM_PARALLEL)
        return geometry->beam == BEAM_CONE ? vectors->source.z : 0;
    const struct vec3 ray = vectors->ray, middle = vectors->middle;
    return middle.z -
           ray.z * (middle.x * ray.x + middle.y * ray.y) / (ray.x * ray.x + ray.y * ray.y);
}

static void measure_views(struct orbit_fit *fit, const struct geometry *geometry)
{
    fit->first = INFINITY;
    fit->last = -INFINITY;
    for (size_t view = 0; view < geometry->view_count; view++) {
        const double before = view ? fit->degrees[view - 1] : 0;
        const double degrees = view_degrees(geometry, view);
        fit->degrees[view] = degrees - 360 * round((degrees - before) / 360);
        fit->first = fmin(fit->first, fit->degrees[view]);
        fit->last = fmax(fit->last, fit->degrees[view]);
        join_mean(&fit->tilt, view, view_tilt(geometry, view));
        join_mean(&fit->source_radius, view, view_radius(geometry, view));
    }
}

static double turns_from_middle(const struct orbit_fit *fit, size_t view)
{
    return (fit->degrees[view] - (fit->first + fit->last) / 2) / 360;
}

double orbit_fit_height(const struct orbit_fit *fit, size_t view)
{
    return fit->middle_height + fit->pitch * turns_from_middle(fit, view);
}

/* A straight line through the heights, by least squares. */
static void fit_rise(struct orbit_fit *fit, const struct geometry *geometry)
{
    double turn = 0, height = 0, squares = 0, products = 0;
    for (size_t view = 0; view < geometry->view_count; view++) {
        const double own_turn = turns_from_middle(fit, view);
        const double own_height = view_height(geometry, view);
        join_mean(&turn, view, own_turn);
        join_mean(&height, view, own_height);
        join_mean(&squares, view, own_turn * own_turn);
        join_mean(&products, view, own_turn * own_height);
    }
    fit->pitch = squares > turn * turn ? (products - turn * height) / (squares - turn * turn) : 0;
    fit->middle_height = height - fit->pitch * turn;
    for (size_t view = 0; view < geometry->view_count; view++)
        fit->stray =
            fmax(fit->stray, fabs(view_height(geometry, view) - orbit_fit_height(fit, view)));
}

static const char *view_misfit(const struct orbit_fit *fit, const struct geometry *geometry,
                               size_t view)
{
    const double wobble = SOURCE_WOBBLE * fit->source_radius;
    if (fabs(view_tilt(geometry, view) - fit->tilt) > TILT_WOBBLE)
        return "the views' tilt against the z axis changes";
    if (fabs(fit->tilt) > STEEPEST_TILT)
        return "the rays run along the z axis";
    if (geometry->beam == BEAM_PARALLEL)
        return NULL;
    if (wobble == 0 || fabs(view_radius(geometry, view) - fit->source_radius) > wobble)
        return "the source does not keep its distance from the z axis";
    return fit->stray > wobble ? "the source follows neither a circle nor a helix" : NULL;
}

/* A step on the real detector, as its shadow along the ray falls on a plane, turned to `axis`. */
static struct vec3 level_step(struct vec3 step, struct vec3 ray, struct vec3 normal,
                              struct vec3 axis)
{
    const struct vec3 cast = vec3_step(step, -vec3_dot(step, normal) / vec3_dot(ray, normal), ray);
    return vec3_scale(axis, copysign(vec3_length(cast), vec3_dot(cast, axis)));
}

static struct vec3 across_at(double degrees)
{
    return (struct vec3){cos(degrees * DEGREE), sin(degrees * DEGREE), 0};
}

/* Whether the detector's rows, and not its columns, run along the axis. */
static bool lies_on_its_side(const struct orbit_fit *fit, const struct geometry *geometry)
{
    const struct vec3 across = across_at(fit->degrees[0]);
    return fabs(vec3_dot(unit(geometry->views[0].row_step), across)) >
           fabs(vec3_dot(unit(geometry->views[0].column_step), across));
}

static struct view level_view(const struct orbit_fit *fit, const struct geometry *geometry,
                              size_t view, bool sideways)
{
    const struct view real = geometry->views[view];
    const struct vec3 across = across_at(fit->degrees[view]), ray = middle_ray(geometry, view);
    const double tilt = fit->laminography ? fit->tilt * DEGREE : 0;
    const struct vec3 normal =
        geometry->beam == BEAM_PARALLEL
            ? ray
            : vec3_step(vec3_scale(vec3_cross(Z_AXIS, across), cos(tilt)), sin(tilt), Z_AXIS);
    struct view level = real;
    level.column_step =
        level_step(sideways ? real.row_step : real.column_step, ray, normal, across);
    level.row_step = level_step(sideways ? real.column_step : real.row_step, ray, normal,
                                vec3_cross(across, normal));
    return level;
}

static void level_detector(struct orbit_fit *fit, const struct geometry *geometry)
{
    struct geometry *level = &fit->level;
    const bool sideways = !fit->misfit && lies_on_its_side(fit, geometry);
    level->rows = sideways ? geometry->columns : geometry->rows;
    level->columns = sideways ? geometry->rows : geometry->columns;
    for (size_t view = 0; view < geometry->view_count; view++)
        level->views[view] =
            fit->misfit ? geometry->views[view] : level_view(fit, geometry, view, sideways);
}

static void measure_detector(struct orbit_fit *fit)
{
    const struct geometry *level = &fit->level;
    fit->near_edge = INFINITY;
    for (size_t view = 0; view < level->view_count; view++) {
        const double magnification = fabs(geometry_magnification(level, view));
        const double axis = geometry_locate(level, view, ORIGIN).column;
        const double row_step = vec3_length(level->views[view].row_step);
        join_mean(&fit->pixel, view, vec3_length(level->views[view].column_step) / magnification);
        join_mean(&fit->row_pixel, view, row_step / (level->beam == BEAM_FAN ? 1 : magnification));
        join_mean(&fit->axis, view, axis);
        fit->near_edge = fmin(fit->near_edge, fmin(axis, (double)level->columns - 1 - axis));
    }
    fit->far_edge = geometry_far_edge(level->columns, fit->axis);
}

bool orbit_fit_create(struct orbit_fit *fit, const struct geometry *geometry, struct error *error)
{
    *fit = (struct orbit_fit){.level = *geometry};
    fit->level.views = memory_alloc(geometry->view_count, sizeof(struct view), error);
    fit->degrees = memory_alloc(geometry->view_count, sizeof *fit->degrees, error);
    if (!fit->level.views || !fit->degrees)
        return false;
    measure_views(fit, geometry);
    fit->laminography = fabs(fit->tilt) > LAMINOGRAPHY_TILT;
    fit_rise(fit, geometry);
    for (size_t view = 0; !fit->misfit && view < geometry->view_count; view++)
        fit->misfit = view_misfit(fit, geometry, view);
    level_detector(fit, geometry);
    measure_detector(fit);
    if (!fit->misfit && !(fit->far_edge < (double)fit->level.columns + 0.5))
        fit->misfit = "the z axis falls beside the detector";
    return true;
}

void orbit_fit_destroy(struct orbit_fit *fit)
{
    geometry_destroy(&fit->level);
    free(fit->degrees);
    fit->degrees = NULL;
}

double orbit_fit_rise(const struct orbit_fit *fit)
{
    return fabs(fit->pitch) * (fit->last - fit->first) / 360;
}

double orbit_fit_detector_height(const struct orbit_fit *fit)
{
    return (double)fit->level.rows * fit->row_pixel;
}
