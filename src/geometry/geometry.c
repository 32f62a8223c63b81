#include "geometry/geometry.h"

#include "base/memory.h"

#include <stdlib.h>

/* Turns a towards b, and b away from a. */
static void turn_pair(struct vec3 *a, struct vec3 *b, double degrees)
{
    const double angle = geometry_radians(fmod(degrees, 360));
    const struct vec3 old_a = *a;
    *a = vec3_step(vec3_scale(*a, cos(angle)), sin(angle), *b);
    *b = vec3_step(vec3_scale(*b, cos(angle)), -sin(angle), old_a);
}

double orbit_pixel_at_axis(const struct orbit *orbit)
{
    const bool magnifies = orbit->beam == BEAM_FAN || orbit->beam == BEAM_CONE;
    return magnifies ? orbit->pixel * orbit->source_axis / orbit->source_detector : orbit->pixel;
}

static struct view orbit_view(const struct orbit *orbit, size_t index)
{
    const double degrees = orbit->degrees[index];
    struct vec3 across = {1, 0, 0}, ray = {0, 1, 0}, up = {0, 0, 1};
    turn_pair(&across, &ray, orbit->reverse ? -degrees : degrees);
    turn_pair(&ray, &up, orbit->tilt);
    turn_pair(&across, &up, orbit->roll);

    const double row_pitch = orbit->beam == BEAM_FAN ? orbit_pixel_at_axis(orbit) : orbit->pixel;
    struct view view = {
        .ray = ray,
        .middle = {0, 0, orbit->pitch * (degrees - orbit->middle_degrees) / 360},
        .column_step = vec3_scale(across, orbit->flip_columns ? -orbit->pixel : orbit->pixel),
        .row_step = vec3_scale(up, orbit->flip_rows ? -row_pitch : row_pitch),
    };
    if (orbit->beam == BEAM_FAN || orbit->beam == BEAM_CONE) {
        view.source = vec3_step(view.middle, -orbit->source_axis, ray);
        view.middle = vec3_step(view.source, orbit->source_detector, ray);
    }
    const struct detector_point shift =
        orbit->shifts ? orbit->shifts[index] : (struct detector_point){0};
    const double columns_off = geometry_middle(orbit->columns) - orbit->center - shift.column;
    const double rows_off = geometry_middle(orbit->rows) - orbit->center_row - shift.row;
    view.middle =
        vec3_step(vec3_step(view.middle, columns_off, view.column_step), rows_off, view.row_step);
    return view;
}

bool geometry_create(struct geometry *geometry, const struct orbit *orbit, struct error *error)
{
    *geometry = (struct geometry){orbit->beam == BEAM_AUTO ? BEAM_PARALLEL : orbit->beam,
                                  orbit->view_count, orbit->rows, orbit->columns,
                                  memory_alloc(orbit->view_count, sizeof(struct view), error)};
    if (!geometry->views)
        return false;
    for (size_t view = 0; view < orbit->view_count; view++)
        geometry->views[view] = orbit_view(orbit, view);
    return true;
}

void geometry_destroy(struct geometry *geometry)
{
    free(geometry->views);
    geometry->views = NULL;
}

void geometry_bin(struct geometry *geometry, size_t factor)
{
    const size_t row_factor = size_min(factor, geometry->rows);
    const size_t rows = geometry->rows / row_factor, columns = geometry->columns / factor;
    const struct detector_point middle = {geometry_middle(columns * factor),
                                          geometry_middle(rows * row_factor)};
    for (size_t index = 0; index < geometry->view_count; index++) {
        struct view *view = &geometry->views[index];
        view->middle = geometry_pixel(geometry, index, middle);
        view->column_step = vec3_scale(view->column_step, (double)factor);
        view->row_step = vec3_scale(view->row_step, (double)row_factor);
    }
    geometry->rows = rows;
    geometry->columns = columns;
}

struct vec3 geometry_pixel(const struct geometry *geometry, size_t view, struct detector_point at)
{
    const struct view *vectors = &geometry->views[view];
    const struct vec3 along_row = vec3_step(
        vectors->middle, at.column - geometry_middle(geometry->columns), vectors->column_step);
    return vec3_step(along_row, at.row - geometry_middle(geometry->rows), vectors->row_step);
}

struct line geometry_ray(const struct geometry *geometry, size_t view, struct detector_point at)
{
    const struct vec3 pixel = geometry_pixel(geometry, view, at);
    if (geometry->beam == BEAM_PARALLEL)
        return (struct line){pixel, geometry->views[view].ray};
    struct vec3 source = geometry->views[view].source;
    if (geometry->beam == BEAM_FAN)
        source.z = pixel.z;
    return (struct line){source, vec3_step(pixel, -1, source)};
}

double geometry_magnification(const struct geometry *geometry, size_t view)
{
    if (geometry->beam == BEAM_PARALLEL)
        return 1;
    const struct view *vectors = &geometry->views[view];
    const struct vec3 normal = vec3_cross(vectors->column_step, vectors->row_step);
    return 1 - vec3_dot(vectors->middle, normal) / vec3_dot(vectors->source, normal);
}

/* The function that is 0 at `zero`, grows by 1 along `step`, and stays level along a and b. */
static struct affine coordinate(struct vec3 zero, struct vec3 step, struct vec3 a, struct vec3 b)
{
    const struct vec3 normal = vec3_cross(a, b);
    const struct vec3 slope = vec3_scale(normal, 1 / vec3_dot(normal, step));
    return (struct affine){slope.x, slope.y, slope.z, -vec3_dot(slope, zero)};
}

/* From places in space. A point is written in the detector's two steps and the ray to pixel 0. */
static struct view_matrix space_matrix(const struct geometry *geometry, size_t view)
{
    const struct vec3 across = geometry->views[view].column_step,
                      up = geometry->views[view].row_step;
    const struct line ray = geometry_ray(geometry, view, (struct detector_point){0, 0});
    const struct view_matrix matrix = {coordinate(ray.point, across, up, ray.direction),
                                       coordinate(ray.point, up, across, ray.direction),
                                       coordinate(ray.point, ray.direction, across, up)};
    if (geometry->beam == BEAM_PARALLEL)
        return (struct view_matrix){matrix.column, matrix.row, {.constant = 1}};
    const struct affine zero = {0};
    const double norm = 1 / matrix.depth.constant;
    return (struct view_matrix){affine_add(zero, norm, matrix.column),
                                geometry->beam == BEAM_FAN ? matrix.row
                                                           : affine_add(zero, norm, matrix.row),
                                affine_add(zero, norm, matrix.depth)};
}

static double value_at(struct affine map, struct vec3 point)
{
    return affine_at(map, point.x, point.y, point.z);
}

struct detector_point geometry_locate(const struct geometry *geometry, size_t view,
                                      struct vec3 point)
{
    const struct view_matrix matrix = space_matrix(geometry, view);
    const double depth = value_at(matrix.depth, point);
    return (struct detector_point){value_at(matrix.column, point) / depth,
                                   value_at(matrix.row, point) /
                                       (geometry->beam == BEAM_FAN ? 1 : depth)};
}

static struct affine in_voxels(struct affine map, struct vec3 corner, double voxel)
{
    return (struct affine){map.x * voxel, -map.y * voxel, map.z * voxel, value_at(map, corner)};
}

struct view_matrix geometry_matrix(const struct geometry *geometry, size_t view,
                                   const struct grid *grid, const struct box *box)
{
    const struct view_matrix matrix = space_matrix(geometry, view);
    const struct vec3 corner = grid_point(grid, box->x.begin, box->y.begin, box->z.begin);
    return (struct view_matrix){in_voxels(matrix.column, corner, grid->voxel),
                                in_voxels(matrix.row, corner, grid->voxel),
                                in_voxels(matrix.depth, corner, grid->voxel)};
}

struct vec3 grid_point(const struct grid *grid, size_t column, size_t row, size_t slice)
{
    const struct vec3 voxels = {(double)column - geometry_middle(grid->nx),
                                geometry_middle(grid->ny) - (double)row,
                                (double)slice - geometry_middle(grid->nz)};
    return vec3_scale(voxels, grid->voxel);
}
