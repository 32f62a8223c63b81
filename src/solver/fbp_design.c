#include "solver/fbp_design.h"

#include "base/memory.h"

#include <float.h>
#include <stdlib.h>

#define USE_A_SOLVER "use --algorithm sirt or cgls"

static bool check_request(const struct fbp_request *request, struct error *error)
{
    const struct geometry *geometry = request->geometry;
    if (request->trajectory->type == SCAN_FREE)
        return BAD_INPUT(error, "no analytic method fits this scan, since %s; " USE_A_SOLVER,
                         request->trajectory->orbit.misfit);
    if (geometry->beam == BEAM_FAN && request->grid.nz != geometry->rows)
        return BAD_INPUT(error, "a fan beam has a slice for each row, so --grid needs %zu, not %zu",
                         geometry->rows, request->grid.nz);
    if (request->nearest && request->trajectory->type == SCAN_HELICAL)
        return BAD_INPUT(error, "--interpolation nearest does not apply to a helical scan");
    return true;
}

static bool check_upright_parallel(const struct fbp_design *design, const char *option,
                                   const char *instead, struct error *error)
{
    const bool parallel = design->request.geometry->beam == BEAM_PARALLEL;
    return (parallel && design->rebinning.planar) ||
           BAD_INPUT(error,
                     "%s needs a parallel beam with no tilt or pitch, and this one %s; use %s",
                     option, parallel ? "is tilted or rises" : "diverges", instead);
}

static bool check_fourier(const struct fbp_design *design, struct error *error)
{
    const struct fbp_request *request = &design->request;
    if (!request->fourier)
        return true;
    if (!check_upright_parallel(design, "--algorithm fourier", "--algorithm fbp", error))
        return false;
    const double pixels =
        request->grid.voxel / vec3_length(design->rebinning.level.views->column_step);
    return pixels <= GRIDDING_WIDEST_VOXEL ||
           BAD_INPUT(error,
                     "--algorithm fourier takes voxels up to %d pixels wide, not %.3g; use --bin",
                     GRIDDING_WIDEST_VOXEL, pixels);
}

static bool check_fixed16(const struct fbp_design *design, struct error *error)
{
    const struct fbp_request *request = &design->request;
    if (!request->fixed16)
        return true;
    if (!check_upright_parallel(design, "--precision fixed16", "--precision single", error))
        return false;
    return size_max(request->samples.pixel, request->samples.voxel) <= 1 ||
           BAD_INPUT(error, "--precision fixed16 takes the nearest pixel once; leave out "
                            "--pixel-samples and --voxel-samples");
}

/* The ramp is in pixels, and the back projector divides by the square of the depth. What is left of
 * the formula is how fast the view moves across its rays, over a pixel at the axis. */
static struct view_weight weigh_view(const struct fbp_design *design, size_t view)
{
    const struct trajectory *trajectory = design->request.trajectory;
    const struct geometry *level = &design->rebinning.level;
    const struct view *vectors = &level->views[view];
    const double pixel = vec3_length(vectors->column_step),
                 degrees = trajectory->orbit.degrees[view];
    struct view_weight weight = {.axis =
                                     (float)geometry_locate(level, view, (struct vec3){0}).column};
    if (level->beam == BEAM_PARALLEL) {
        const double cos_tilt = hypot(vectors->ray.x, vectors->ray.y) / vec3_length(vectors->ray);
        weight.weight = (float)(trajectory->weights[view] * cos_tilt / pixel);
        return weight;
    }
    const struct vec3 source = vectors->source;
    const struct vec3 area = vec3_cross(vectors->column_step, vectors->row_step);
    const struct vec3 normal =
        vec3_scale(area, copysign(1 / vec3_length(area), -vec3_dot(area, source)));
    const struct vec3 across = {cos(geometry_radians(degrees)), sin(geometry_radians(degrees)), 0};
    const double to_axis = -vec3_dot(source, normal);
    const double to_detector = to_axis + vec3_dot(vectors->middle, normal);
    weight.weight = (float)(trajectory->weights[view] * hypot(source.x, source.y) * to_detector /
                            (to_axis * to_axis * pixel));
    weight.column_slope = (float)(vec3_dot(vectors->column_step, across) / to_detector);
    weight.arc = (float)geometry_radians(remainder(degrees - trajectory->start - 180, 360) + 180);
    if (level->beam == BEAM_CONE) {
        weight.foot_row =
            (float)geometry_locate(level, view, vec3_step(source, to_axis, normal)).row;
        weight.row_slope = (float)(vec3_length(vectors->row_step) / to_detector);
    }
    return weight;
}

static struct redundancy redundancy_of(const struct trajectory *trajectory)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    const double long_side = geometry_middle(orbit->level.columns) - orbit->axis;
    const double overlap = copysign(fmax(orbit->near_edge, PIXEL_TOLERANCE), long_side);
    return (struct redundancy){
        .overlap = trajectory->offset_detector ? (float)overlap : 0,
        .range = trajectory->type == SCAN_SHORT ? (float)geometry_radians(trajectory->range) : 0};
}

static bool weigh_views(struct fbp_design *design, struct error *error)
{
    const size_t views = design->request.geometry->view_count;
    design->redundancy = redundancy_of(design->request.trajectory);
    design->view_weights = memory_alloc(views, sizeof *design->view_weights, error);
    for (size_t view = 0; design->view_weights && view < views; view++)
        design->view_weights[view] = weigh_view(design, view);
    return design->view_weights;
}

struct reach {
    double columns; /* from the axis */
    double least_depth;
};

/* Where the voxels of a box fall that lie within a radius, by the cylinder around them. */
static struct reach reach_of(const struct fbp_design *design, const struct box *box, double radius)
{
    const struct fbp_request *request = &design->request;
    const struct circle circle = xray_circle(&request->grid, box, radius);
    const double last_x = (double)range_length(box->x) - 1,
                 last_y = (double)range_length(box->y) - 1;
    const double corner =
        hypot(fmax(circle.x, last_x - circle.x), fmax(circle.y, last_y - circle.y));
    const double farthest = fmin(corner, circle.radius) + (request->samples.voxel > 1);
    const double height = (double)range_length(box->z) - 1;
    struct reach reach = {0, INFINITY};
    for (size_t view = 0; view < request->geometry->view_count; view++) {
        const struct view_matrix matrix =
            geometry_matrix(&design->rebinning.level, view, &request->grid, box);
        const double foot = affine_at(matrix.depth, circle.x, circle.y, 0);
        const double axis = affine_at(matrix.column, circle.x, circle.y, 0) / foot;
        const struct affine across = affine_add(matrix.column, -axis, matrix.depth);
        const double middle = foot + fmin(height * matrix.depth.z, 0);
        const double swing = farthest * hypot(matrix.depth.x, matrix.depth.y);
        const double tangent = sqrt(fmax(middle * middle - swing * swing, DBL_EPSILON));
        reach.columns = fmax(reach.columns, farthest * hypot(across.x, across.y) / tangent +
                                                fabs(axis - request->trajectory->orbit.axis));
        reach.least_depth = fmin(reach.least_depth, middle - swing);
    }
    reach.columns += request->fourier ? GRIDDING_MARGIN : request->samples.pixel > 1;
    return reach;
}

static bool extend_rows(struct fbp_design *design, struct error *error)
{
    const struct fbp_request *request = &design->request;
    const struct geometry *level = &design->rebinning.level;
    const struct grid grid = request->grid;
    /* The codes of fixed16 span the kept columns, which must then be the same for every box. */
    const struct box box = request->fixed16 ? grid_box(&grid) : request->box;
    design->layout = filter_layout(level->columns, request->trajectory->orbit.axis,
                                   reach_of(design, &box, request->radius).columns);
    struct geometry *filtered = &design->filtered;
    *filtered = *level;
    filtered->columns = design->layout.columns;
    filtered->views = memory_alloc(level->view_count, sizeof *filtered->views, error);
    if (!filtered->views)
        return false;
    const struct detector_point middle = {(double)design->layout.first_column +
                                              geometry_middle(filtered->columns),
                                          geometry_middle(level->rows)};
    for (size_t view = 0; view < level->view_count; view++) {
        filtered->views[view] = level->views[view];
        filtered->views[view].middle = geometry_pixel(level, view, middle);
    }
    design->setup = xray_setup(filtered, grid, request->samples);
    return true;
}

static bool follow_helix(struct fbp_design *design, struct error *error)
{
    const struct trajectory *trajectory = design->request.trajectory;
    const struct orbit_fit *orbit = &trajectory->orbit;
    const struct geometry *level = &design->rebinning.level;
    if (trajectory->type != SCAN_HELICAL)
        return true;
    const double rows = (double)level->rows;
    const double rows_a_turn =
        -orbit->pitch / copysign(orbit->row_pixel, level->views[0].row_step.z);
    const double room =
        rows * reach_of(design, &design->request.box, trajectory_radius(trajectory)).least_depth;
    if (fabs(rows_a_turn) >= room)
        return BAD_INPUT(error,
                         "the helix is too steep for an analytic method: it rises %.1f rows in a "
                         "turn, and the detector's %zu rows cover the volume's rim only up to "
                         "%.1f; " USE_A_SOLVER,
                         fabs(rows_a_turn), level->rows, room);
    design->helix = (struct helix){(float)((rows - 1) / 2), (float)(rows / 2), (float)rows_a_turn};
    design->turns = memory_alloc(level->view_count, sizeof *design->turns, error);
    for (size_t view = 0; design->turns && view < level->view_count; view++) {
        const double done = orbit->degrees[view] - trajectory->start;
        design->turns[view] =
            (struct turns){(int)(done / 360), (int)((trajectory->range - done) / 360)};
    }
    return design->turns;
}

bool fbp_design_create(struct fbp_design *design, const struct fbp_request *request,
                       struct error *error)
{
    *design = (struct fbp_design){.request = *request};
    return check_request(request, error) &&
           rebinning_create(&design->rebinning, request->geometry, request->trajectory,
                            &request->grid, request->samples.voxel, error) &&
           check_fixed16(design, error) && check_fourier(design, error) &&
           follow_helix(design, error) && weigh_views(design, error) && extend_rows(design, error);
}

void fbp_design_destroy(struct fbp_design *design)
{
    rebinning_destroy(&design->rebinning);
    geometry_destroy(&design->filtered);
    free(design->view_weights);
    free(design->turns);
}

size_t fbp_design_most_views(const struct fbp_design *design, struct rank_grid ranks)
{
    return 2 * size_divide_up(size_divide_up(design->filtered.view_count, 2), ranks.view_ranges);
}

struct box fbp_design_box(const struct fbp_design *design, struct range planes)
{
    const struct box box = design->request.box;
    return (struct box){box.x, box.y, {box.z.begin + planes.begin, box.z.begin + planes.end}};
}

struct range fbp_design_rows(const struct fbp_design *design, struct range planes,
                             struct range views)
{
    const struct box box = fbp_design_box(design, planes);
    if (range_length(planes) == 0 || range_length(views) == 0)
        return (struct range){0, 0};
    return xray_shadow_within(&design->setup, &box, design->request.radius, views);
}
