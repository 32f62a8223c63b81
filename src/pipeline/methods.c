#include "pipeline/methods.h"

#include "pipeline/domain.h"
#include "pipeline/extending.h"
#include "pipeline/recipes.h"
#include "solver/bare.h"
#include "solver/fbp.h"

static bool read_window(struct job *job, struct window_shape *shape, struct error *error)
{
    const struct filter_settings *filter = &job->settings->filter;
    const struct number_table *gains = &job->gains;
    *shape = (struct window_shape){.window = filter->window};
    if (filter->window != WINDOW_FILE)
        return true;
    if (!number_table_read(filter->path, &job->gains, error))
        return false;
    shape->gains = gains->values;
    shape->gain_count = gains->rows * gains->columns;
    return (size_min(gains->rows, gains->columns) == 1 && shape->gain_count > 1) ||
           BAD_INPUT(error, "%s must hold one column of two or more gains, not %zu rows of %zu",
                     filter->path, gains->rows, gains->columns);
}

static double output_radius(const struct job *job)
{
    return job->settings->volume.no_circle ? 0 : trajectory_radius(&job->trajectory);
}

/* Either mistake would give a volume of zeros. */
static bool check_in_view(const struct job *job, struct error *error)
{
    const struct optional_number center = job->settings->geometry.center;
    const double half_width = (double)job->shape.columns / 2;
    if (center.given && fabs(center.value + 0.5 - half_width) > half_width)
        return BAD_INPUT(error, "--center %g lies outside the detector's %zu columns", center.value,
                         job->shape.columns);
    const struct xray_setup setup =
        xray_setup(&job->geometry, job->grid, job->settings->method.samples);
    const struct box whole = grid_box(&job->grid);
    const struct range views = {0, job->geometry.view_count};
    return range_length(xray_shadow(&setup, &whole, views)) > 0 ||
           BAD_INPUT(error,
                     "the grid, which is centred on height 0, falls on none of the detector's %zu "
                     "rows; check --center-row or the vectors, or give a taller --grid",
                     job->shape.rows);
}

static bool describe_fbp(struct job *job, struct fbp_request *request, struct error *error)
{
    const struct settings *settings = job->settings;
    *request = (struct fbp_request){
        .geometry = &job->extended,
        .trajectory = &job->extended_trajectory,
        .grid = job->grid,
        .box = job->box,
        .radius = output_radius(job),
        .samples = settings->method.samples,
        .nearest = settings->method.nearest,
        .fixed16 = settings->machine.precision == PRECISION_FIXED16,
        .fourier = settings->algorithm == ALGORITHM_FOURIER,
    };
    return read_window(job, &request->window, error);
}

static struct method *create_bare(const struct job *job, struct error *error)
{
    const struct method_settings *settings = &job->settings->method;
    const struct bare_request request = {xray_setup(&job->geometry, job->grid, settings->samples),
                                         job->box, settings->squared_weights, job->flip_rows};
    const struct supersampling samples = request.setup.samples;
    if (request.squared_weights && samples.pixel * samples.voxel > 1)
        error_set(error, STATUS_BAD_INPUT, "--squared-weights does not go with supersampling");
    else
        return (job->task == TASK_PROJECT ? bare_forward_method : bare_back_method)(&request,
                                                                                    error);
    return NULL;
}

/* Beyond the circle FBP has no right values, and zero is the better start. */
static bool create_start(struct job *job, struct iterative_request *request, struct error *error)
{
    struct fbp_request start;
    if (!describe_fbp(job, &start, error))
        return false;
    start.grid = request->setup.grid;
    start.box = request->domain;
    start.radius = trajectory_radius(&job->extended_trajectory);
    request->start = fbp_method(&start, error);
    if (!request->start)
        error_prefix(error, "--start fbp");
    return request->start;
}

static struct method *create_iterative(struct job *job, struct error *error)
{
    const struct solver_settings *settings = &job->settings->solver;
    const double half_width = (double)size_min(job->grid.nx, job->grid.ny) / 2 * job->grid.voxel;
    struct iterative_request request = {.radius = output_radius(job),
                                        .support = settings->roi.value * half_width};
    bool ok = recipes_settle(&job->recipe, job, error) && domain_settle(&request, job, error);
    for (enum array_role role = 0; ok && role < ARRAY_ROLES; role++)
        ok = array_file_source(&job->arrays[role], &request.arrays[role], error);
    if (!ok || (settings->start.word == START_FBP && !create_start(job, &request, error)))
        return NULL;
    request.arrays[ARRAY_DATA_MASK] = extending_mask(job, request.arrays[ARRAY_DATA_MASK]);
    const struct grid domain = request.setup.grid;
    const bool few_rays_in_margin =
        (domain.nx > job->grid.nx && job->extended.columns == job->geometry.columns) ||
        2 * domain.nz > 3 * job->grid.nz;
    job->recipe.fills_margin = few_rays_in_margin && !request.start && !settings->start.path;
    request.recipe = job->recipe;
    job->domain = domain;
    return iterative_method(&request, error);
}

struct method *methods_create(struct job *job, struct error *error)
{
    const bool is_fbp = job->task == TASK_RECONSTRUCT && !job_iterates(job);
    if (job->task == TASK_RECONSTRUCT && !check_in_view(job, error))
        return NULL;
    struct fbp_request request;
    if (is_fbp)
        return describe_fbp(job, &request, error) ? fbp_method(&request, error) : NULL;
    if (job->settings->machine.precision == PRECISION_FIXED16) {
        error_set(error, STATUS_BAD_INPUT,
                  "--precision fixed16 is for filtered back projection only");
        return NULL;
    }
    return job_iterates(job) ? create_iterative(job, error) : create_bare(job, error);
}
