#include "pipeline/domain.h"

#include "base/memory.h"
#include "pipeline/extending.h"
#include "pipeline/outline.h"

/* A square of this share of a round sample's width has about its area. Where the rows are not
 * extended, too little margin leaves a bright rim, and too much a dark one. */
static const double SQUARE_SHARE = 0.92, LEAST_MARGIN = 0.05;

/* What comes from further away than so many neighbours is under 0.1 % of a slice of TV's. In DART
 * it tips only voxels that the data leave open. */
enum { NEIGHBOURS_THAT_MATTER = 8 };

static bool is_confined(const struct settings *settings)
{
    const struct solver_settings *solver = &settings->solver;
    return solver->margin.given ? solver->margin.value == 0 : solver->arrays[ARRAY_MASK] != NULL;
}

/* A grid of the user's is taken to hold the sample, unless the data show it where no voxel falls.
 */
static bool must_widen(const struct job *job)
{
    const struct settings *settings = job->settings;
    const double corner =
        (hypot((double)job->grid.nx, (double)job->grid.ny) / 2 + 2) * job->grid.voxel;
    return !is_confined(settings) && !settings->solver.roi.given &&
           (!settings->volume.grid[0] || outline_measure(job).reach > corner);
}

bool domain_may_grow(const struct job *job)
{
    return !job->settings->solver.margin.given && must_widen(job);
}

static bool must_rise(const struct job *job)
{
    const struct settings *settings = job->settings;
    const bool trusts_grid = settings->volume.grid[0] && !settings->solver.margin.given;
    const struct outline outline = outline_measure(job);
    return !is_confined(settings) && (outline.beyond_grid || (outline.too_tall && !trusts_grid));
}

static struct grid widen(struct grid grid, size_t across, size_t along)
{
    return (struct grid){grid.nx + 2 * across, grid.ny + 2 * across, grid.nz + 2 * along,
                         grid.voxel};
}

/* In voxels. */
static double sample_half_width(const struct job *job)
{
    const double voxel = job->grid.voxel, overhang = extending_overhang(job);
    if (overhang == 0)
        return job->settings->volume.grid[0] ? outline_measure(job).reach / voxel + 1 : 0;
    const double field = (double)trajectory_grid(&job->trajectory, voxel).nx / 2;
    if (job->extended.columns == job->geometry.columns)
        return field * fmax(SQUARE_SHARE * (1 + overhang), 1 + LEAST_MARGIN);
    const struct orbit_fit *orbit = &job->extended_trajectory.orbit;
    return fmax(field * (1 + overhang), orbit->far_edge * orbit->pixel / voxel);
}

/* As much as is wanted, short of the source. */
static size_t margin_across(const struct job *job)
{
    const struct optional_number asked = job->settings->solver.margin;
    const double half_width = (double)size_min(job->grid.nx, job->grid.ny) / 2;
    const double needed = must_widen(job) ? fmax(sample_half_width(job) - half_width, 0) : 0;
    size_t margin = (size_t)ceil(asked.given ? asked.value * half_width : needed);
    for (struct error ignored; margin > 0; margin = margin * 3 / 4) {
        const struct grid grid = widen(job->grid, margin, 0);
        const struct box box = grid_box(&grid);
        if (grid.nx <= MAX_COLUMNS && grid.ny <= MAX_COLUMNS &&
            geometry_check_volume(&job->geometry, &grid, &box, &ignored))
            break;
    }
    return margin;
}

/* Up to where the rays of the first and last rows leave the grid's width. */
static size_t margin_along(const struct job *job, struct grid grid)
{
    const struct geometry *geometry = &job->extended;
    const double radius = (double)size_max(grid.nx, grid.ny) / 2 * grid.voxel;
    double height = 0;
    for (size_t view = 0; view < geometry->view_count; view++)
        for (size_t corner = 0; corner < 4; corner++) {
            const struct detector_point at = {(double)((corner & 1) * (geometry->columns - 1)),
                                              (double)((corner >> 1) * (geometry->rows - 1))};
            const struct line ray = geometry_ray(geometry, view, at);
            const struct vec3 level = {ray.direction.x, ray.direction.y, 0};
            const double nearest = -vec3_dot(ray.point, level) / vec3_dot(level, level);
            height = fmax(height, fabs(ray.point.z + nearest * ray.direction.z) +
                                      radius * fabs(ray.direction.z) / vec3_length(level));
        }
    const double slices = ceil(height / grid.voxel - geometry_middle(grid.nz));
    return (size_t)fmin(fmax(slices, 0), (double)size_max(grid.nz, geometry->rows));
}

static struct range moved(struct range range, size_t by)
{
    return (struct range){range.begin + by, range.end + by};
}

static struct box box_moved(struct box box, size_t across, size_t along)
{
    return (struct box){moved(box.x, across), moved(box.y, across), moved(box.z, along)};
}

/* The scan as it is once its rows have been averaged into one for each slice. */
static bool layer_geometry(struct job *job, struct error *error)
{
    struct geometry *layered = &job->layered;
    *layered = job->extended;
    layered->rows = job->grid.nz;
    layered->views = memory_alloc(layered->view_count, sizeof *layered->views, error);
    for (size_t view = 0; layered->views && view < layered->view_count; view++) {
        layered->views[view] = job->extended.views[view];
        layered->views[view].middle.z = 0;
        layered->views[view].row_step = (struct vec3){0, 0, job->grid.voxel};
    }
    return layered->views;
}

bool domain_settle(struct iterative_request *request, struct job *job, struct error *error)
{
    const struct supersampling samples = job->settings->method.samples;
    const size_t across = margin_across(job);
    struct grid grid = widen(job->grid, across, 0);
    request->setup = xray_setup(&job->extended, grid, samples);
    if (!request->setup.planar)
        request->layers = xray_layers(&job->extended, &grid);
    if (request->layers.step > 0) {
        if (!layer_geometry(job, error))
            return false;
        request->setup = xray_setup(&job->layered, grid, samples);
    }

    const bool upright = trajectory_radius(&job->trajectory) > 0;
    const bool rises = upright && must_rise(job) && !request->setup.planar;
    const size_t along = rises ? margin_along(job, grid) : 0;
    if (along > 0) {
        grid = widen(job->grid, across, along);
        request->setup = xray_setup(&job->extended, grid, samples);
    }

    request->given = box_moved(grid_box(&job->grid), across, along);
    request->kept = box_moved(job->box, across, along);
    request->domain = grid_box(&grid);
    const size_t reach = NEIGHBOURS_THAT_MATTER * iterative_halo(&job->recipe);
    if (request->setup.planar)
        request->domain.z = range_widen(request->kept.z, reach, grid.nz);
    return geometry_check_volume(&job->geometry, &grid, &request->domain, error);
}
