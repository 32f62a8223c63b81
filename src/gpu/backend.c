#include "gpu/backend.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "config.h"
#include "gpu/gpu.h"
#include "kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool gpu_check(cudaError_t status, const char *action, struct error *error)
{
    return status == cudaSuccess ||
           FAILURE(error, "the GPU failed to %s: %s", action, cudaGetErrorString(status));
}

bool gpu_enter(const struct gpu *gpu, struct error *error)
{
    return gpu_check(cudaSetDevice(gpu->ordinal), "start", error);
}

static void *alloc(struct backend *backend, enum memory_kind kind, size_t bytes,
                   struct error *error)
{
    if (!gpu_enter((struct gpu *)backend, error))
        return NULL;
    void *memory;
    bytes = size_max(bytes, 1);
    cudaError_t status =
        kind == MEMORY_DEVICE ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes);
    if (status == cudaSuccess && memory_starts_as_nan()) {
        cudaMemset(memory, MEMORY_NAN_BYTE, bytes);
        status = cudaDeviceSynchronize();
    }
    char action[64];
    snprintf(action, sizeof action, "%s %s", kind == MEMORY_DEVICE ? "allocate" : "pin",
             memory_size_text(bytes).text);
    return gpu_check(status, action, error) ? memory : NULL;
}

static void release(struct backend *backend, enum memory_kind kind, void *memory)
{
    (void)backend;
    if (kind == MEMORY_DEVICE)
        cudaFree(memory);
    else
        cudaFreeHost(memory);
}

static bool copy(struct backend *backend, void *to, const void *from, size_t bytes,
                 struct error *error)
{
    return gpu_enter((struct gpu *)backend, error) &&
           gpu_check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread),
                     "copy", error) &&
           gpu_check(cudaStreamSynchronize(cudaStreamPerThread), "copy", error);
}

static bool map(struct backend *backend, enum map_kind kind, const void *parameters,
                struct extent extent, struct error *error)
{
    const struct gpu *gpu = (struct gpu *)backend;
    return gpu_enter(gpu, error) &&
           gpu_check(launch_map(kind, parameters, extent, gpu->stream), "launch a kernel", error);
}

static bool sort(struct backend *backend, struct sorting *sorting, struct error *error)
{
    const struct gpu *gpu = (struct gpu *)backend;
    return gpu_enter(gpu, error) && gpu_check(launch_sort(sorting, gpu->stream), "sort", error);
}

static bool row_dots(struct backend *backend, const float *a, const float *b, size_t rows,
                     size_t columns, double *dots, struct error *error)
{
    const struct gpu *gpu = (struct gpu *)backend;
    return gpu_enter(gpu, error) &&
           gpu_check(launch_row_dots(a, b, rows, columns, dots, gpu->stream), "launch a kernel",
                     error);
}

static bool finish(struct backend *backend, struct error *error)
{
    const struct gpu *gpu = (struct gpu *)backend;
    return gpu_enter(gpu, error) && gpu_check(cudaStreamSynchronize(gpu->stream), "compute", error);
}

static struct projector *projector_create(struct backend *backend,
                                          const struct projector_spec *spec, struct error *error)
{
    return spec->planar ? gpu_planar_create(backend, spec, error)
                        : gpu_spatial_create((struct gpu *)backend, spec, error);
}

static void destroy(struct backend *backend)
{
    struct gpu *gpu = (struct gpu *)backend;
    gpu_stop_cublas(gpu);
    if (gpu->stream)
        cudaStreamDestroy(gpu->stream);
    if (gpu->side_stream)
        cudaStreamDestroy(gpu->side_stream);
    free(gpu);
}

static const struct backend_ops OPS = {
    alloc,
    release,
    copy,
    map,
    row_dots,
    finish,
    gpu_fft_create,
    sort,
    gpu_add_product,
    gpu_add_waves,
    gpu_projector_bytes,
    projector_create,
    destroy,
};

static bool count_devices(int *count, struct error *error)
{
    const cudaError_t status = cudaGetDeviceCount(count);
    return status == cudaSuccess ||
           BAD_INPUT(error, "no GPU can be used: %s", cudaGetErrorString(status));
}

bool gpu_present(struct error *error)
{
    int count;
    return count_devices(&count, error);
}

static uint64_t identity_of(const struct cudaDeviceProp *properties)
{
    uint64_t uuid[2];
    memcpy(uuid, &properties->uuid, sizeof uuid);
    return uuid[0] ^ uuid[1];
}

uint64_t gpu_first_identity(void)
{
    struct cudaDeviceProp properties;
    return cudaGetDeviceProperties(&properties, 0) == cudaSuccess ? identity_of(&properties) : 0;
}

static bool describe(struct gpu *gpu, struct error *error)
{
    struct cudaDeviceProp properties;
    size_t free_bytes, total_bytes;
    if (!gpu_check(cudaGetDeviceProperties(&properties, gpu->ordinal), "describe itself", error) ||
        !gpu_check(cudaMemGetInfo(&free_bytes, &total_bytes), "report its memory", error))
        return false;
    if (kernels_probe() != cudaSuccess)
        return BAD_INPUT(error,
                         "this raysum has code for compute capabilities %s, not for the %s; "
                         "configure it with --with-cuda-arch=%d%d, or give --device cpu",
                         CUDA_ARCHITECTURES, properties.name, properties.major, properties.minor);

    struct backend *backend = &gpu->backend;
    snprintf(backend->name, sizeof backend->name, "%.100s (GPU %d)", properties.name, gpu->ordinal);
    backend->identity = identity_of(&properties);
    backend->free_bytes = free_bytes;
    backend->cache_bytes = size_max((size_t)properties.l2CacheSize * 2 / 3, 16 * MIB);
    return true;
}

/* A sum on the side stream must not wait for a projection to end. */
static bool create_streams(struct gpu *gpu, struct error *error)
{
    int urgent;
    return gpu_check(cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking), "start",
                     error) &&
           gpu_check(cudaDeviceGetStreamPriorityRange(NULL, &urgent), "start", error) &&
           gpu_check(cudaStreamCreateWithPriority(&gpu->side_stream, cudaStreamNonBlocking, urgent),
                     "start", error);
}

static bool open_device(struct gpu *gpu, const struct backend_request *request, struct error *error)
{
    int count;
    if (!count_devices(&count, error))
        return false;
    gpu->ordinal = (int)(request->node_rank % (size_t)count);
    /* A thread that waits for the GPU must leave its core to those that read and write. */
    return gpu_enter(gpu, error) &&
           gpu_check(cudaSetDeviceFlags(cudaDeviceScheduleYield), "start", error) &&
           create_streams(gpu, error) && describe(gpu, error);
}

struct backend *gpu_backend_create(const struct backend_request *request, struct error *error)
{
    struct gpu *gpu = memory_alloc(1, sizeof *gpu, error);
    if (!gpu)
        return NULL;
    gpu->backend = gpu_outline(request->precision);
    gpu->backend.ops = &OPS;
    gpu->backend.sharing = &gpu_sharing;
    gpu->kernel = request->kernel;
    if (open_device(gpu, request, error))
        return &gpu->backend;
    destroy(&gpu->backend);
    return NULL;
}
