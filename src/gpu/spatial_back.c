/* Cuts a back projection into runs of views, and sizes the upright kernel's windows. */
#include "gpu/spatial_projector.h"

/* Weights span the square of this, and must leave halves enough of their range for the data. */
static const double MAX_DEPTH_RATIO = 16;

/* How far apart, in pixels, two voxels of a tile can fall if it touches the detector. */
struct spread {
    double level; /* from the tile's width */
    double per_slice;
};

static void widen(struct spread *spread, struct affine map, struct affine depth, size_t pixels,
                  double least_depth)
{
    const double edges[] = {-2, (double)pixels + 1};
    for (size_t i = 0; i < LENGTH_OF(edges); i++) {
        const struct affine slope = affine_add(map, -edges[i], depth);
        const double level = (TILE_SIDE - 1) * (fabs(slope.x) + fabs(slope.y));
        spread->level = fmax(spread->level, level / least_depth);
        spread->per_slice = fmax(spread->per_slice, fabs(slope.z) / least_depth);
    }
}

/* Samples reach one pixel further, and either end may lie just past a pixel. */
static int pixels_touched(struct spread spread, int slices)
{
    const double slack = 0.1;
    return (int)fmin(spread.level + (slices - 1) * spread.per_slice + slack, MAX_WINDOW_SIDE) + 3;
}

/* Successive rows then start 12 banks apart, so that a warp's samples seldom share one. */
static int window_pitch(int columns, int texel)
{
    enum { ALL_BANKS = 32 * 4, APART = 12 * 4 };
    int bytes = (columns - 1) * texel + CHUNK_TEXELS * TEXEL_BYTES; /* a window starts on a chunk */
    while (bytes % ALL_BANKS != APART && bytes % ALL_BANKS != ALL_BANKS - APART)
        bytes += texel;
    return bytes / texel;
}

/* Returns false if the upright kernel cannot take the projection. */
static bool plan_upright(const struct projection *projection, size_t batch_bytes, bool folded,
                         struct upright_plan *plan)
{
    const struct projection_size size = projection->size;
    const enum stance stance = spatial_stance(projection);
    if (projection->weights == BACK_NEAREST || stance == STANCE_TILTED)
        return false;
    if (folded && (projection->weights == BACK_HELICAL || stance == STANCE_ROLLED))
        return false;
    struct spread across = {0}, down = {0};
    struct depths all = {INFINITY, 0};
    for (const struct view_matrix *view = projection->views; view < projection->views + size.views;
         view++) {
        const struct depths own = spatial_depths(view, size);
        all = (struct depths){fmin(all.least, own.least), fmax(all.greatest, own.greatest)};
        widen(&across, view->column, view->depth, size.columns, own.least);
        widen(&down, view->row, view->depth, size.rows, own.least);
    }
    const int texel = texel_bytes(folded), most = UPRIGHT_SLICES * TEXEL_BYTES / texel;
    const int deepest = (int)size_min(size_round_up(size.nz, SLICE_GROUP), (size_t)most);
    for (int slices = deepest; slices > 0; slices -= SLICE_GROUP) {
        const int rows = pixels_touched(down, slices),
                  pitch = window_pitch(pixels_touched(across, slices), texel);
        const size_t fit = batch_bytes / ((size_t)rows * (size_t)pitch * (size_t)texel);
        *plan = (struct upright_plan){
            slices,          rows, pitch, (int)size_min(fit, MOST_BATCH), stance == STANCE_ROLLED,
            (float)all.least};
        if (rows <= MAX_WINDOW_SIDE && pitch <= MAX_WINDOW_SIDE && fit > 0)
            return all.greatest <= MAX_DEPTH_RATIO * all.least;
    }
    return false;
}

static double greatest_density(const struct projection *projection, struct range views)
{
    double greatest = 0;
    for (size_t view = views.begin; view < views.end; view++) {
        const struct directions directions = spatial_directions(&projection->views[view]);
        for (unsigned corner = 0; corner < 4; corner++)
            greatest = fmax(greatest,
                            vec3_length(spatial_corner_ray(&directions, projection->size, corner)));
    }
    return greatest;
}

static struct back_view describe_view(const struct projection *projection, size_t index,
                                      double unit_density)
{
    struct back_view view = {.matrix = projection->views[index]};
    if (projection->weights == BACK_HELICAL)
        view.turns = projection->turns[index];
    const struct directions directions = spatial_directions(&view.matrix);
    const struct vec3 parts[] = {directions.origin, directions.per_column, directions.per_row};
    for (size_t i = 0; i < LENGTH_OF(parts); i++) {
        view.direction[i][0] = (float)(parts[i].x / unit_density);
        view.direction[i][1] = (float)(parts[i].y / unit_density);
        view.direction[i][2] = (float)(parts[i].z / unit_density);
    }
    return view;
}

/* `plan` is NULL for the general kernel. */
static bool back_run(const struct spatial_projector *projector, const struct projection *projection,
                     const struct upright_plan *plan, struct image_source source,
                     struct back_job job, struct range run, struct error *error)
{
    const size_t count = range_length(run);
    const double unit_density = source.densities ? greatest_density(projection, run) : 1;
    struct back_view views[LAUNCH_VIEWS];
    for (size_t i = 0; i < count; i++)
        views[i] = describe_view(projection, run.begin + i, unit_density);
    source.values += run.begin * source.image_stride;
    job.frames.count = (int)count;
    job.scale = (float)(projection->scale * unit_density);
    job.add = projection->add || run.begin > 0;

    cudaStream_t stream = projector->gpu->stream;
    return spatial_send_views(projector, views, count * sizeof *views, error) &&
           spatial_find_peak(projector, source.values, count * source.image_stride, error) &&
           spatial_pack(projector, &source, &job.frames, error) &&
           gpu_check(plan ? launch_back_upright(&job, plan, stream)
                          : launch_back_general(&job, stream),
                     "back project", error);
}

bool spatial_back(struct projector *interface, const struct projection *projection,
                  const float *projections, float *volume, struct error *error)
{
    struct spatial_projector *projector = (struct spatial_projector *)interface;
    const struct projection_size size = projection->size;
    if (!gpu_enter(projector->gpu, error))
        return false;
    if (size.views * size.rows * size.columns == 0 || size.nx * size.ny * size.nz == 0)
        return spatial_start_result(projector, projection, volume, size.nx * size.ny * size.nz,
                                    error);

    struct upright_plan plan;
    const size_t room = projector->batch_bytes;
    const bool foldable =
        spatial_may_fold(projector, projection) && plan_upright(projection, room, true, &plan);
    bool upright;
    if (!spatial_pick_kernel(projector, foldable || plan_upright(projection, room, false, &plan),
                             true, &upright, error))
        return false;

    struct image_source source = {
        .values = projections,
        .lines = (int)size.rows,
        .length = (int)size.columns,
        .image_stride = size.rows * size.columns,
        .line_stride = size.columns,
        .stride = 1,
        .densities = projection->weights == BACK_TRANSPOSE ? projector->views : NULL,
    };
    if (upright && foldable)
        source.whole_lines = spatial_fold_side(&source.lines);
    const struct back_job job = {
        .frames = spatial_images(projector, &source, size_min(size.views, LAUNCH_VIEWS)),
        .views = projector->views,
        .rows = (int)size.rows,
        .columns = (int)size.columns,
        .volume = volume,
        .nx = (int)size.nx,
        .ny = (int)size.ny,
        .nz = (int)size.nz,
        .slices = spatial_fold(projection, size.nz, upright && foldable),
        .weights = projection->weights,
        .circle = projection->circle,
        .helix = projection->helix,
    };
    bool ok = true;
    const size_t runs = size_divide_up(size.views, (size_t)job.frames.count);
    for (size_t run = 0; ok && run < runs; run++)
        ok = back_run(projector, projection, upright ? &plan : NULL, source, job,
                      range_share((struct range){0, size.views}, run, runs), error);
    return ok;
}
