/* What a device must do. "Device memory" is host memory on the CPU.
 *
 * Computing calls come from one thread at a time, run in order, and may return before they are
 * done. Copies may come from many threads, run beside the computing, and are done on return. */
#pragma once

#include "backend/projector.h"
#include "backend/sharing.h"
#include "formula/maps.h"

enum device { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA };

/* Half means 16-bit operands and 32-bit sums. Fixed16 is FBP in integers; to a back end, single.
 * So is double, which is for holograms, whose calls each say what they need. */
enum precision {
    PRECISION_AUTO,
    PRECISION_HALF,
    PRECISION_SINGLE,
    PRECISION_FIXED16,
    PRECISION_DOUBLE
};

enum fft_direction { FFT_FORWARD, FFT_INVERSE };

/* So many lines of a length or, with more than one row, frames. The length is a multiple of 8. */
struct fft_shape {
    size_t count, rows, length;
};

/* Unscaled complex transforms, in place, of lines or frames like those that it was created for. */
struct fft {
    /* Transforms the first `count`, and may change the others. */
    bool (*run)(struct fft *fft, struct complex_float *values, size_t count,
                enum fft_direction direction, struct error *error);
    void (*destroy)(struct fft *fft);
};

/* sums[row][column] += the sum over terms of of_rows[term][row] of_columns[term][column], in
 * complex floats or doubles. The rows of the sums lie `stride` apart. */
struct complex_product {
    const void *of_rows, *of_columns;
    void *sums;
    int rows, columns, terms, stride;
    bool is_double;
};

/* Staging memory is host memory that the device copies at full speed. Maps may use it too. */
enum memory_kind { MEMORY_DEVICE, MEMORY_STAGING };

struct backend_request {
    enum precision precision;
    const char *kernel; /* NULL for the fastest that fits */
    size_t threads;
    size_t node_rank; /* among the node's ranks that see the same GPUs */
};

struct backend;

struct backend_ops {
    void *(*alloc)(struct backend *backend, enum memory_kind kind, size_t bytes,
                   struct error *error);
    void (*release)(struct backend *backend, enum memory_kind kind, void *memory);
    /* Either side may be host or device memory. */
    bool (*copy)(struct backend *backend, void *to, const void *from, size_t bytes,
                 struct error *error);
    bool (*map)(struct backend *backend, enum map_kind kind, const void *map, struct extent extent,
                struct error *error);
    /* The dot product of each row of a with that of b, summed in double, into staging memory. */
    bool (*row_dots)(struct backend *backend, const float *a, const float *b, size_t rows,
                     size_t columns, double *dots, struct error *error);
    /* Waits for the computing calls made so far. */
    bool (*finish)(struct backend *backend, struct error *error);
    struct fft *(*fft_create)(struct backend *backend, struct complex_float *values,
                              struct fft_shape shape, struct error *error);
    /* Stable, and of fewer than 2^31 keys. May swap the arrays: the result is in the first two. */
    bool (*sort)(struct backend *backend, struct sorting *sorting, struct error *error);
    bool (*add_product)(struct backend *backend, const struct complex_product *product,
                        struct error *error);
    bool (*add_waves)(struct backend *backend, const struct wave_sum *sum, struct error *error);
    /* The device memory that a projector takes for itself. */
    size_t (*projector_bytes)(const struct backend *backend, const struct projector_spec *spec);
    struct projector *(*projector_create)(struct backend *backend,
                                          const struct projector_spec *spec, struct error *error);
    void (*destroy)(struct backend *backend);
};

struct backend {
    const struct backend_ops *ops;
    const struct sharing_ops *sharing;
    enum device device;
    enum precision precision;
    char name[128];
    uint64_t identity;   /* the same on ranks that share a GPU */
    size_t free_bytes;   /* of the whole GPU; 0 on the CPU */
    size_t stack_slices; /* the projector is fastest on multiples of this */
    size_t cache_bytes;  /* how much data stays near from one call to the next */
};

/* The least length from `needed` on that is a multiple of this power of two and transforms fast. */
size_t fft_fast_length(size_t needed, size_t multiple);

/* How many of `count` things of a size go into each of the equal batches that fit the cache. */
size_t backend_batch(const struct backend *backend, size_t count, size_t size);

/* New device memory that holds a copy of `data`. */
void *backend_upload(struct backend *backend, const void *data, size_t bytes, struct error *error);

/* Device memory for `count` things. */
void *backend_alloc(struct backend *backend, size_t count, size_t size, struct error *error);

/* Frees device memory, or nothing if it is NULL. */
void backend_release(struct backend *backend, const void *memory);

/* Refuses a kernel that is not in the list, which ends in NULL. */
bool backend_check_kernel(const char *kernel, const char *const *kernels, const char *device,
                          struct error *error);

/* map_NAME(backend, &map, extent, error) for each map. */
#define MAP_CALL(name)                                                                             \
    static inline bool map_##name(struct backend *backend, const struct name##_map *map,           \
                                  struct extent extent, struct error *error)                       \
    {                                                                                              \
        return backend->ops->map(backend, MAP_##name, map, extent, error);                         \
    }
MAPS(MAP_CALL)
