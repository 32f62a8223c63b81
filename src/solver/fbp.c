#include "solver/fbp.h"

#include "base/memory.h"
#include "solver/fixed16.h"
#include "solver/gridding.h"

#include <stdlib.h>

struct fbp_method {
    struct method method;
    struct fbp_design design;
    struct gridding_shape shape; /* if it grids */
};

struct fbp_run {
    struct method_run run;
    const struct fbp_design *design;
    struct backend *backend;
    const struct team *team;
    struct filter *filter;
    float *filtered; /* unless fixed16 keeps them */

    /* One of these back projects. */
    struct xray *xray;
    struct gridding *gridding;
    struct fixed16 *fixed16;
};

static const struct fbp_design *design_of(const struct method *method)
{
    return &((const struct fbp_method *)method)->design;
}

static const struct gridding_shape *shape_of(const struct method *method)
{
    return &((const struct fbp_method *)method)->shape;
}

static struct range rows_needed(const struct method *method, struct range planes,
                                struct range frames)
{
    const struct fbp_design *design = design_of(method);
    const struct range rows = fbp_design_rows(design, planes, frames);
    const struct range all = {0, design->filtered.view_count};
    return rebinning_real_rows(&design->rebinning, rows, method->planar ? all : frames);
}

static struct projection_size most_of(const struct fbp_design *design,
                                      const struct method_limits *limits)
{
    const struct box *box = &design->request.box;
    const size_t rows = size_min(limits->rows + design->rebinning.slack, design->filtered.rows);
    return (struct projection_size){.views = size_max(limits->frames, 1),
                                    .rows =
                                        size_max(design->setup.planar ? limits->planes : rows, 1),
                                    .columns = design->filtered.columns,
                                    .nx = range_length(box->x),
                                    .ny = range_length(box->y),
                                    .nz = limits->planes};
}

static struct filter_spec filter_spec_of(const struct fbp_design *design,
                                         struct projection_size most)
{
    return (struct filter_spec){.rebinning = &design->rebinning,
                                .view_weights = design->view_weights,
                                .redundancy = design->redundancy,
                                .layout = design->layout,
                                .window = design->request.window,
                                .most_views = most.views,
                                .most_rows = most.rows,
                                .repeatable = design->request.fixed16};
}

static size_t bytes(const struct method *method, const struct backend *backend,
                    const struct method_limits *limits)
{
    const struct fbp_design *design = design_of(method);
    const struct projection_size most = most_of(design, limits);
    const struct filter_spec filter = filter_spec_of(design, most);
    if (design->request.fixed16)
        return filter_bytes(backend, &filter) + fixed16_bytes(design, limits);
    return filter_bytes(backend, &filter) + most.views * most.rows * most.columns * sizeof(float) +
           (design->request.fourier ? gridding_bytes(design, shape_of(method), backend, limits)
                                    : xray_bytes(backend, &design->setup, false, most));
}

static size_t voxel_count(const struct fbp_design *design, struct range planes)
{
    const struct box *box = &design->request.box;
    return range_length(planes) * range_length(box->y) * range_length(box->x);
}

static bool back_project(struct fbp_run *fbp, const struct chunk *chunk, struct range rows,
                         float *result, struct error *error)
{
    const struct fbp_design *design = fbp->design;
    const enum back_weights flat = design->request.nearest ? BACK_NEAREST : BACK_LINEAR;
    const struct xray_part part = {.box = fbp_design_box(design, chunk->planes),
                                   .views = chunk->frames,
                                   .rows = rows,
                                   .scale = 1,
                                   .add = !chunk->first,
                                   .weights = design->turns ? BACK_HELICAL : flat,
                                   .radius = design->request.radius,
                                   .helix = design->helix,
                                   .turns = design->turns};
    const bool ok = xray_back(fbp->xray, &part, fbp->filtered, result, error);
    fbp->run.kernel = xray_kernel(fbp->xray);
    return ok;
}

static bool take(struct method_run *run, const struct chunk *chunk, const float *input,
                 float *result, struct error *error)
{
    struct fbp_run *fbp = (struct fbp_run *)run;
    const struct range rows = fbp_design_rows(fbp->design, chunk->planes, chunk->frames);
    if (range_length(chunk->rows) == 0 || range_length(rows) == 0) {
        const struct extent block = {1, 1, voxel_count(fbp->design, chunk->planes)};
        return !chunk->first ||
               map_blit(fbp->backend, &(struct blit_map){.to.values = result}, block, error);
    }
    const struct filter_input views = {input, chunk->frames, chunk->rows};
    if (fbp->fixed16) {
        float *kept = fixed16_reserve(fbp->fixed16, chunk, error);
        return kept && filter_apply(fbp->filter, &views, rows, kept, error);
    }
    return filter_apply(fbp->filter, &views, rows, fbp->filtered, error) &&
           (fbp->gridding ? gridding_take(fbp->gridding, chunk, fbp->filtered, error)
                          : back_project(fbp, chunk, rows, result, error));
}

static bool finish(struct method_run *run, struct range planes, float *result, struct error *error)
{
    const struct fbp_run *fbp = (const struct fbp_run *)run;
    if (fbp->fixed16)
        return fixed16_finish(fbp->fixed16, fbp->team, planes, result, error);
    if (fbp->gridding && !gridding_finish(fbp->gridding, range_length(planes), result, error))
        return false;
    return method_sum_ranks(fbp->backend, fbp->team, result, voxel_count(fbp->design, planes),
                            error);
}

static void destroy_run(struct method_run *run)
{
    struct fbp_run *fbp = (struct fbp_run *)run;
    fixed16_destroy(fbp->fixed16);
    gridding_destroy(fbp->gridding);
    xray_destroy(fbp->xray);
    filter_destroy(fbp->filter);
    backend_release(fbp->backend, fbp->filtered);
    free(fbp);
}

static bool set_up(struct fbp_run *fbp, const struct method *method,
                   const struct method_limits *limits, struct error *error)
{
    const struct fbp_design *design = fbp->design;
    const struct projection_size most = most_of(design, limits);
    const struct filter_spec filter = filter_spec_of(design, most);
    if (!(fbp->filter = filter_create(fbp->backend, &filter, error)))
        return false;
    if (design->request.fixed16) {
        fbp->run.kernel = "fixed16";
        return (fbp->fixed16 = fixed16_create(design, fbp->backend, limits, error));
    }
    fbp->filtered =
        backend_alloc(fbp->backend, most.views * most.rows * most.columns, sizeof(float), error);
    if (!fbp->filtered)
        return false;
    if (design->request.fourier) {
        const struct range views =
            method_frames(method, design->filtered.view_count, fbp->team->view_ranges.rank,
                          limits->ranks.view_ranges);
        fbp->run.kernel = "gridding";
        return (fbp->gridding =
                    gridding_create(design, shape_of(method), fbp->backend, limits, views, error));
    }
    if (!(fbp->xray = xray_create(fbp->backend, &design->setup, false, most, error)))
        return false;
    fbp->run.kernel = xray_kernel(fbp->xray);
    return true;
}

static struct method_run *start(const struct method *method, struct backend *backend,
                                const struct method_limits *limits, const struct team *team,
                                struct error *error)
{
    struct fbp_run *fbp = memory_alloc(1, sizeof *fbp, error);
    if (!fbp)
        return NULL;
    *fbp = (struct fbp_run){.run = {.take = take, .finish = finish, .destroy = destroy_run},
                            .design = design_of(method),
                            .backend = backend,
                            .team = team};
    if (set_up(fbp, method, limits, error))
        return &fbp->run;
    destroy_run(&fbp->run);
    return NULL;
}

static void destroy(struct method *method)
{
    fbp_design_destroy(&((struct fbp_method *)method)->design);
    free(method);
}

struct method *fbp_method(const struct fbp_request *request, struct error *error)
{
    struct fbp_method *fbp = memory_alloc(1, sizeof *fbp, error);
    if (!fbp)
        return NULL;
    if (!fbp_design_create(&fbp->design, request, error)) {
        destroy(&fbp->method);
        return NULL;
    }
    if (request->fourier)
        fbp->shape = gridding_shape(&fbp->design);
    fbp->method = (struct method){.planes = range_length(request->box.z),
                                  .ny = range_length(request->box.y),
                                  .nx = range_length(request->box.x),
                                  .planar = fbp->design.setup.planar,
                                  .frame_multiple = 2,
                                  .most_planes = request->fourier ? GRIDDED_SLICES : 0,
                                  .rows_needed = rows_needed,
                                  .bytes = bytes,
                                  .start = start,
                                  .destroy = destroy};
    return &fbp->method;
}
