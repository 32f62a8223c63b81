/* Cuts a forward projection into passes: by the rays' major axis, runs of planes, and views. */
#include "gpu/spatial_projector.h"

enum { X, Y, Z, AXES };

/* With fewer slices or rows, too many of a warp's rays would miss if they were stacked along z. */
enum { LEAST_TALL = 128 };

static bool is_tall(struct projection_size size)
{
    return size_min(size.nz, size.rows) >= LEAST_TALL;
}

/* Rays that climb more than this leave through the volume's top and bottom, each at another plane.
 */
static const double STEEPEST_LEVEL = 0.15;

static bool is_level(const struct projection *projection)
{
    const struct directions directions = spatial_directions(projection->views);
    struct vec3 middle = {0};
    for (unsigned corner = 0; corner < 4; corner++)
        middle = vec3_step(middle, 1, spatial_corner_ray(&directions, projection->size, corner));
    return fabs(middle.z) < STEEPEST_LEVEL * hypot(middle.x, middle.y);
}

static double part_of(struct vec3 vector, int axis)
{
    return axis == X ? vector.x : axis == Y ? vector.y : vector.z;
}

/* Directions are linear in the pixel, so what holds at the detector's corners holds between. */
static bool may_be_major(const struct view_matrix *view, struct projection_size size, int axis)
{
    const double past_a_tie = RAY_TIE * RAY_TIE * RAY_TIE;
    const struct directions directions = spatial_directions(view);
    struct vec3 rays[4];
    for (unsigned corner = 0; corner < 4; corner++)
        rays[corner] = spatial_corner_ray(&directions, size, corner);
    for (int other = 0; other < AXES; other++) {
        const double sign = copysign(1, part_of(rays[0], other));
        bool longer = true;
        for (unsigned corner = 0; corner < 4; corner++)
            longer &= sign * part_of(rays[corner], other) >
                      past_a_tie * fabs(part_of(rays[corner], axis));
        if (longer)
            return false;
    }
    return true;
}

/* The way that one line of the job's middle plane runs on the detector, near the middle of that. */
static struct detector_point line_shadow(const struct view_matrix *view,
                                         const struct forward_job *job)
{
    const int axis = X + Y + Z - job->axis - job->line_axis;
    const struct affine across = affine_add(view->column, -job->columns / 2.0, view->depth);
    const struct affine down = affine_add(view->row, -job->rows / 2.0, view->depth);
    return (struct detector_point){part_of(spatial_gradient(across), axis),
                                   part_of(spatial_gradient(down), axis)};
}

/* Returns how the view's rays go to lanes, as a bit, or 0 if it has none for the job's axis. */
static unsigned describe_view(const struct projection *projection, size_t index,
                              const struct forward_job *job, bool upright,
                              struct forward_view *view)
{
    const struct view_matrix *matrix = &projection->views[index];
    if (!may_be_major(matrix, projection->size, job->axis))
        return 0;
    *view = (struct forward_view){*matrix, (int)index, 0};
    if (upright && !may_be_major(matrix, projection->size, Z))
        return LANES_UPRIGHT;
    const struct detector_point way = line_shadow(matrix, job);
    const bool down = fabs(way.row) > fabs(way.column);
    const double along = down ? way.row : way.column, across = down ? way.column : way.row;
    view->shear = along == 0 ? 0 : (float)(across / along);
    return down ? LANES_DOWN_COLUMN : LANES_ALONG_ROW;
}

static bool project_views(const struct spatial_projector *projector,
                          const struct projection *projection, struct forward_job job, bool upright,
                          struct error *error)
{
    struct forward_view views[LAUNCH_VIEWS];
    bool ok = true;
    for (size_t next = 0; ok && next < projection->size.views;) {
        size_t count = 0;
        for (; next < projection->size.views && count < LAUNCH_VIEWS; next++)
            count += describe_view(projection, next, &job, upright, &views[count]) == job.lanes;
        job.view_count = (int)count;
        ok = count == 0 ||
             (spatial_send_views(projector, views, count * sizeof *views, error) &&
              gpu_check(launch_forward_rays(&job, projector->gpu->stream), "project", error));
    }
    return ok;
}

static unsigned lanes_needed(const struct projection *projection, const struct forward_job *job,
                             bool upright)
{
    struct forward_view view;
    unsigned needed = 0;
    for (size_t index = 0; index < projection->size.views; index++)
        needed |= describe_view(projection, index, job, upright, &view);
    return needed;
}

static bool project_axis(const struct spatial_projector *projector,
                         const struct projection *projection, const float *volume,
                         struct forward_job job, bool upright, struct error *error)
{
    const struct projection_size size = projection->size;
    const size_t sides[] = {size.nx, size.ny, size.nz}, strides[] = {1, size.nx, size.nx * size.ny};
    const bool along_z = job.axis != Z && (upright || is_tall(size));
    const int along = along_z ? Z : job.axis == X ? Y : X;
    job.line_axis = X + Y + Z - job.axis - along;
    struct image_source source = {.lines = (int)sides[job.line_axis],
                                  .length = (int)sides[along],
                                  .image_stride = strides[job.axis],
                                  .line_stride = strides[job.line_axis],
                                  .stride = strides[along]};
    const unsigned needed = lanes_needed(projection, &job, upright);
    if (needed == LANES_UPRIGHT && spatial_may_fold(projector, projection))
        source.whole_length = spatial_fold_side(&source.length);
    job.planes = spatial_images(projector, &source, sides[job.axis]);
    job.own_rows = spatial_fold(projection, size.rows, job.planes.folded);

    const size_t run = (size_t)job.planes.count;
    bool ok = true;
    for (size_t first = 0; ok && needed && first < sides[job.axis]; first += run) {
        source.values = volume + first * source.image_stride;
        job.first_plane = (int)first;
        job.planes.count = (int)size_min(run, sides[job.axis] - first);
        ok = spatial_pack(projector, &source, &job.planes, error);
        for (job.lanes = LANES_ALONG_ROW; ok && job.lanes <= LANES_UPRIGHT; job.lanes *= 2)
            if (needed & job.lanes)
                ok = project_views(projector, projection, job, upright, error);
    }
    return ok;
}

bool spatial_forward(struct projector *interface, const struct projection *projection,
                     const float *volume, float *projections, struct error *error)
{
    struct spatial_projector *projector = (struct spatial_projector *)interface;
    const struct projection_size size = projection->size;
    const size_t pixels = size.views * size.rows * size.columns,
                 voxels = size.nx * size.ny * size.nz;
    struct forward_job job = {.views = projector->views,
                              .projections = projections,
                              .rows = (int)size.rows,
                              .columns = (int)size.columns,
                              .scale = projection->scale};
    bool upright;
    bool ok = gpu_enter(projector->gpu, error) &&
              spatial_pick_kernel(projector, spatial_stance(projection) == STANCE_UPRIGHT,
                                  is_tall(size), &upright, error) &&
              spatial_start_result(projector, projection, projections, pixels, error);
    if (!ok || pixels == 0 || voxels == 0)
        return ok;
    job.level = is_level(projection);
    ok = spatial_find_peak(projector, volume, voxels, error);
    for (job.axis = X; ok && job.axis < AXES; job.axis++)
        ok = project_axis(projector, projection, volume, job, upright, error);
    return ok;
}
