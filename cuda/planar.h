/* The planar kernels, as src/gpu sees them. docs/kernels-planar.md has the design.
 *
 * In both directions an output is a sum over lines, and takes a few neighbouring samples of each,
 * with the same weights in every slice:
 *
 *               output   line                       sample
 *     back      voxel    view                       detector column
 *     forward   ray      row or column of a slice   voxel
 */
#pragma once

#include "backend/projector.h"
#include "gpu/layout.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    BLOCK_RAYS = 256,
    NO_VIEW = -1,
};

struct planar_input {
    const float *values;
    size_t slice_pitch, line_pitch, sample_pitch; /* one of the last two is 1 */
    int slices, lines, samples;
};

/* Cuts the slices into patches, each of which has its own blocks. For parallel rays only. */
struct patches {
    int lines;  /* of one, at most; 0 if there are none, and a block follows its rays throughout */
    int across; /* enough to cover a line, and PATCH_MARGIN at each end */
};

/* In samples. A ray that is further out on a patch's middle line misses all its other lines too. */
#define PATCH_MARGIN(lines) ((lines) / 2.0 + 2)

/* A patch is a little narrower than its block's rays, so that rounding cannot add one. */
#define PATCH_RAYS(block_views) (BLOCK_RAYS / (double)(block_views)-1e-3)

/* A stack of slices and a run of lines. All pointers are to device memory. */
struct planar_job {
    struct planar_input input;
    bool single; /* precision */
    void *packed;
    void *packed_across; /* if not NULL, gets the input too, with lines and samples exchanged */
    bool is_packed;      /* in that way, by the job before */
    struct slice_peaks *peaks;
    unsigned *turns; /* TURN_COUNTERS, which are zero between launches */

    const struct view_matrix *views;
    bool forward;
    float *result;
    size_t result_slice_pitch, result_row_pitch;
    int width, height; /* voxels; or columns, and the length of `order` */
    float scale;
    bool add;

    struct {
        enum back_weights weights;
        struct circle circle;
        const float *gains;
        bool fan;
        bool wide; /* a voxel may take more than two columns of a view */
    } voxels;

    /* Only the rays of this major axis are summed. */
    struct {
        int major, first_line;
        int block_views;  /* a power of two */
        const int *order; /* of the views and NO_VIEW, so that those of a block look alike */
        struct patches patches;
        bool sparse; /* products; only in half precision */
    } rays;
};

struct planar_kernel {
    const char *name;
    bool (*runs_here)(void); /* on the current device */
    bool packs_across, has_sparse_products;
    size_t (*line_bytes)(int slices, int samples, bool single); /* once packed */
    cudaError_t (*launch)(const struct planar_job *job, cudaStream_t stream);
};

extern const struct planar_kernel planar_wgmma, planar_mma, planar_simt;

#ifdef __cplusplus
}
#endif
