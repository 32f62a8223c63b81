/* The working memory of the projector for geometry that is not planar, and its choice of kernel. */
#include "gpu/spatial_projector.h"

#include "base/memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(LAUNCH_VIEWS * sizeof(struct back_view) <= VIEWS_BYTES, "views must fit");
_Static_assert(LAUNCH_VIEWS * sizeof(struct forward_view) <= VIEWS_BYTES, "views must fit");

/* In pixels: how far a column of voxels may lean and still count as upright. */
static const double UPRIGHT_TOLERANCE = 1e-5;

static const char UPRIGHT[] = "upright", GENERAL[] = "general";

struct vec3 spatial_gradient(struct affine map)
{
    return (struct vec3){map.x, map.y, map.z};
}

struct directions spatial_directions(const struct view_matrix *view)
{
    const struct vec3 column = spatial_gradient(view->column), row = spatial_gradient(view->row),
                      depth = spatial_gradient(view->depth);
    return (struct directions){vec3_cross(column, row), vec3_cross(row, depth),
                               vec3_cross(depth, column)};
}

struct vec3 spatial_corner_ray(const struct directions *directions, struct projection_size size,
                               unsigned corner)
{
    const double column = corner & 1 ? (double)size.columns - 1 : 0;
    const double row = corner & 2 ? (double)size.rows - 1 : 0;
    return vec3_step(vec3_step(directions->origin, column, directions->per_column), row,
                     directions->per_row);
}

struct depths spatial_depths(const struct view_matrix *view, struct projection_size size)
{
    const struct affine depth = view->depth;
    const double x = ((double)size.nx - 1) / 2, y = ((double)size.ny - 1) / 2,
                 z = ((double)size.nz - 1) / 2;
    const double middle = affine_at(depth, x, y, z);
    const double reach = x * fabs(depth.x) + y * fabs(depth.y) + z * fabs(depth.z);
    return (struct depths){middle - reach, middle + reach};
}

enum stance spatial_stance(const struct projection *projection)
{
    const struct projection_size size = projection->size;
    const double pixels = (double)size_max(size.rows, size.columns);
    enum stance stance = STANCE_UPRIGHT;
    for (size_t index = 0; index < size.views; index++) {
        const struct view_matrix *view = &projection->views[index];
        const double allowed =
            UPRIGHT_TOLERANCE * spatial_depths(view, size).least / (double)size.nz;
        if (pixels * fabs(view->depth.z) > allowed)
            return STANCE_TILTED;
        if (fabs(view->column.z) > allowed)
            stance = STANCE_ROLLED;
    }
    return stance;
}

bool spatial_may_fold(const struct spatial_projector *projector,
                      const struct projection *projection)
{
    const struct projection_size size = projection->size;
    bool symmetric = projector->gpu->backend.precision == PRECISION_HALF;
    for (size_t index = 0; symmetric && index < size.views; index++) {
        const struct view_matrix *view = &projection->views[index];
        const struct affine off = affine_add(view->row, -((double)size.rows - 1) / 2, view->depth);
        const double furthest = fabs(affine_at(off, 0, 0, ((double)size.nz - 1) / 2)) +
                                fabs(off.x) * (double)size.nx + fabs(off.y) * (double)size.ny;
        symmetric = furthest <= UPRIGHT_TOLERANCE * spatial_depths(view, size).least &&
                    view->row.z * projection->views[0].row.z > 0;
    }
    return symmetric;
}

struct fold spatial_fold(const struct projection *projection, size_t count, bool folded)
{
    const int all = (int)count, skipped = folded ? all / 2 : 0;
    return projection->views[0].row.z > 0 ? (struct fold){0, all - skipped}
                                          : (struct fold){skipped, all};
}

int spatial_fold_side(int *side)
{
    const int whole = *side;
    *side = (int)size_min((size_t)whole, (size_t)(whole - 1) / 2 + 2); /* one past the middle */
    return whole;
}

bool spatial_pick_kernel(struct spatial_projector *projector, bool possible, bool faster,
                         bool *upright, struct error *error)
{
    const char *wanted = projector->gpu->kernel;
    *upright = wanted ? strcmp(wanted, UPRIGHT) == 0 : possible && faster;
    projector->projector.kernel = *upright ? UPRIGHT : GENERAL;
    return possible || !*upright ||
           BAD_INPUT(error,
                     "--kernel %s cannot take a tilted cone, very large voxels or nearest "
                     "interpolation, nor project onto a rolled detector; leave it out",
                     UPRIGHT);
}

struct images spatial_images(const struct spatial_projector *projector,
                             const struct image_source *source, size_t count)
{
    const size_t lines = (size_t)source->lines, length = (size_t)source->length;
    struct images images = projector->room;
    images.folded = source->whole_lines || source->whole_length;
    const size_t texels = gpu_image_bytes(lines, length) / TEXEL_BYTES;
    const size_t fit = projector->room_bytes / (texels * (size_t)texel_bytes(images.folded));
    images.count = (int)size_even_share(count, fit);
    images.height = images_height(lines);
    images.pitch = images_pitch(length);
    return images;
}

bool spatial_start_result(const struct spatial_projector *projector,
                          const struct projection *projection, float *result, size_t count,
                          struct error *error)
{
    return projection->add || count == 0 ||
           gpu_check(cudaMemsetAsync(result, 0, count * sizeof *result, projector->gpu->stream),
                     "clear memory", error);
}

bool spatial_find_peak(const struct spatial_projector *projector, const float *values, size_t count,
                       struct error *error)
{
    float *peak = projector->room.peak;
    return !peak || gpu_check(launch_find_peak(values, count, peak, projector->gpu->stream),
                              "find a scale", error);
}

bool spatial_pack(const struct spatial_projector *projector, const struct image_source *source,
                  const struct images *images, struct error *error)
{
    return gpu_check(launch_pack_images(source, images, projector->gpu->stream), "pack images",
                     error);
}

bool spatial_send_views(const struct spatial_projector *projector, const void *views, size_t bytes,
                        struct error *error)
{
    return gpu_check(cudaMemcpyAsync(projector->views, views, bytes, cudaMemcpyHostToDevice,
                                     projector->gpu->stream),
                     "copy", error);
}

static void destroy(struct projector *interface)
{
    struct spatial_projector *projector = (struct spatial_projector *)interface;
    struct backend *backend = &projector->gpu->backend;
    backend_release(backend, projector->room.texels);
    backend_release(backend, projector->room.peak);
    backend_release(backend, projector->views);
    free(projector);
}

static bool check_request(const struct gpu *gpu, const struct projector_spec *spec,
                          struct error *error)
{
    static const char *const KERNELS[] = {UPRIGHT, GENERAL, NULL};
    if (gpu_largest_image(spec) / TEXEL_BYTES > INT_MAX)
        return BAD_INPUT(error, "a frame or a plane of the volume has over 2^31 values, which is "
                                "too many for the GPU; bin the scan, or give --device cpu");
    return backend_check_kernel(gpu->kernel, KERNELS, "the GPU for this geometry", error);
}

struct projector *gpu_spatial_create(struct gpu *gpu, const struct projector_spec *spec,
                                     struct error *error)
{
    struct backend *backend = &gpu->backend;
    int shared_bytes;
    if (!check_request(gpu, spec, error) ||
        !gpu_check(cudaDeviceGetAttribute(
                       &shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, gpu->ordinal),
                   "describe itself", error))
        return NULL;
    struct spatial_projector *projector = memory_alloc(1, sizeof *projector, error);
    if (!projector)
        return NULL;
    *projector = (struct spatial_projector){
        .projector = {spatial_forward, spatial_back, destroy, GENERAL},
        .gpu = gpu,
        .room_bytes = gpu_room_bytes(spec),
        .batch_bytes = upright_batch_bytes((size_t)shared_bytes),
    };
    if ((projector->room.texels = backend_alloc(backend, projector->room_bytes, 1, error)) &&
        (projector->views = backend_alloc(backend, VIEWS_BYTES, 1, error)) &&
        (backend->precision != PRECISION_HALF ||
         (projector->room.peak = backend_alloc(backend, 1, sizeof(float), error))))
        return &projector->projector;
    destroy(&projector->projector);
    return NULL;
}
