#include "gpu/sizing.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define MAX_PACKED_BYTES (2 * GIB)

/* Packed images get a share of the volume's size, between two bounds. */
enum { VOLUME_SHARES = 4 };
#define LEAST_ROOM (128 * MIB)
#define MOST_ROOM (2 * GIB)

/* Two thirds of an H100's second-level cache. */
#define IMAGINED_CACHE_BYTES (33 * MIB)

struct backend gpu_outline(enum precision asked)
{
    const bool half = asked == PRECISION_AUTO || asked == PRECISION_HALF;
    return (struct backend){.device = DEVICE_CUDA,
                            .precision = half ? PRECISION_HALF : PRECISION_SINGLE,
                            .stack_slices = half ? MAX_STACK_SLICES : PLANE_SLICES};
}

size_t gpu_run_lines(const struct backend *backend)
{
    return backend->precision == PRECISION_HALF ? HALF_RUN_LINES : SINGLE_RUN_LINES;
}

/* Room for a whole run on the kernel that the stack's depth suggests, and for a line on any. */
static size_t bytes_for_lines(const struct backend *backend, size_t slices, size_t lines,
                              size_t samples)
{
    const bool single = backend->precision == PRECISION_SINGLE;
    const int stack = (int)size_min(slices, backend->stack_slices);
    const size_t simt = bundled_line_bytes(stack, (int)samples, single);
    const size_t tensor = half_line_bytes(stack, (int)samples, single);
    const size_t run =
        size_min(lines, gpu_run_lines(backend)) * (stack <= THIN_SLICES ? simt : tensor);
    return size_max(size_min(run, MAX_PACKED_BYTES), size_max(simt, tensor));
}

size_t gpu_packed_bytes(const struct backend *backend, const struct projector_spec *spec)
{
    const struct projection_size most = spec->most;
    const size_t back = bytes_for_lines(backend, most.nz, most.views, most.columns);
    if (!spec->forwards)
        return back;
    const size_t rows = bytes_for_lines(backend, most.nz, most.ny, most.nx);
    const size_t columns = bytes_for_lines(backend, most.nz, most.nx, most.ny);
    const bool both = most.nz > THIN_SLICES && rows + columns <= MAX_PACKED_BYTES &&
                      size_max(most.nx, most.ny) <= gpu_run_lines(backend);
    return size_max(back, both ? rows + columns : size_max(rows, columns));
}

static size_t planar_bytes(const struct backend *backend, const struct projector_spec *spec)
{
    return gpu_packed_bytes(backend, spec) + sizeof(struct slice_peaks) + TURNS_BYTES +
           size_min(spec->most.views, GROUP_VIEWS) *
               (sizeof(struct view_matrix) + sizeof(int) * PLANAR_AXES * MAX_BLOCK_VIEWS);
}

size_t gpu_image_bytes(size_t lines, size_t length)
{
    return (size_t)images_height(lines) * (size_t)images_pitch(length) * TEXEL_BYTES;
}

/* A folded image has its borders twice. */
static size_t foldable_bytes(size_t lines, size_t length)
{
    enum { BORDER_LINES = 6, BORDER_LENGTH = 4 * CHUNK_TEXELS };
    return gpu_image_bytes(lines + BORDER_LINES, length + BORDER_LENGTH);
}

struct needs {
    size_t largest_image, largest_set; /* in bytes */
};

static struct needs room_needs(const struct projector_spec *spec)
{
    const struct projection_size most = spec->most;
    const size_t frame = foldable_bytes(most.rows, most.columns),
                 sides[] = {most.nx, most.ny, most.nz};
    struct needs needs = {frame, frame * size_min(most.views, LAUNCH_VIEWS)};
    for (size_t axis = 0; spec->forwards && axis < 3; axis++) {
        const size_t a = sides[(axis + 1) % 3], b = sides[(axis + 2) % 3];
        const size_t plane = size_max(foldable_bytes(a, b), foldable_bytes(b, a));
        needs.largest_image = size_max(needs.largest_image, plane);
        needs.largest_set = size_max(needs.largest_set, plane * sides[axis]);
    }
    return needs;
}

size_t gpu_room_bytes(const struct projector_spec *spec)
{
    const size_t share =
        spec->most.nx * spec->most.ny * spec->most.nz * sizeof(float) / VOLUME_SHARES;
    const size_t allowed = size_min(size_max(share, LEAST_ROOM), MOST_ROOM);
    const struct needs needs = room_needs(spec);
    return size_max(size_min(needs.largest_set, allowed), needs.largest_image);
}

size_t gpu_largest_image(const struct projector_spec *spec)
{
    return room_needs(spec).largest_image;
}

size_t gpu_projector_bytes(const struct backend *backend, const struct projector_spec *spec)
{
    return spec->planar ? planar_bytes(backend, spec)
                        : gpu_room_bytes(spec) + VIEWS_BYTES + sizeof(float);
}

static void destroy_imagined(struct backend *backend)
{
    free(backend);
}

struct backend *gpu_imagine(enum precision precision, struct error *error)
{
    static const struct backend_ops ops = {.projector_bytes = gpu_projector_bytes,
                                           .destroy = destroy_imagined};
    struct backend *backend = memory_alloc(1, sizeof *backend, error);
    if (!backend)
        return NULL;
    *backend = gpu_outline(precision);
    backend->ops = &ops;
    backend->cache_bytes = IMAGINED_CACHE_BYTES;
    strcpy(backend->name, "a GPU");
    return backend;
}
