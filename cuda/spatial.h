/* The launchers for geometry that is not planar. Each returns the launch's status. */
#pragma once

#include "backend/projector.h"
#include "gpu/layout.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* A back-projecting block owns a tile of voxels, whose slices come in groups. */
    TILE_SIDE = 16,
    SLICE_GROUP = 8,
    UPRIGHT_SLICES = 64,

    /* A window is the part of a frame that a tile sees. A few are copied as a batch. */
    MAX_WINDOW_SIDE = 124,
    MOST_BATCH = 4,
};

/* Frames, or planes of a volume, ready for interpolation: texels[count][height][pitch]. Values
 * start at [1][1] and zeros surround them, so an index outside can be clamped to the far edge. */
struct images {
    void *texels;
    float *peak; /* the largest magnitude in the source; NULL in single precision */
    int count, height, pitch;
    bool folded; /* each texel is followed by its mirror image; see struct fold */
};

/* Where views are symmetric about the volume's middle slice and the detector's middle row, a sample
 * and its mirror image have the same weights. So the images are folded onto their first half, and a
 * kernel takes half of its slices or rows, and their mirror images with them. */
struct fold {
    int begin, end; /* that half, or all of them if the images are not folded */
};

struct back_view {
    struct view_matrix matrix;
    struct turns turns;
    /* direction[0] + column direction[1] + row direction[2] is as long as a ray is dense, up to a
     * factor that keeps it under 1. */
    float direction[3][3];
};

struct image_source {
    const float *values;
    int lines, length;
    size_t image_stride, line_stride, stride; /* one of them is 1 */
    const struct back_view *densities;        /* if given, they multiply the images */
    int whole_lines, whole_length;            /* one is not 0 if that side is folded */
};

struct back_job {
    struct images frames;
    const struct back_view *views;
    int rows, columns;
    float *volume;
    int nx, ny, nz;
    struct fold slices;
    float scale;
    bool add;
    enum back_weights weights;
    struct circle circle;
    struct helix helix;
};

struct upright_plan {
    int slices;        /* of a tile, without their mirror images */
    int rows, pitch;   /* enough for any window */
    int batch;         /* windows that are copied together */
    bool rolled;       /* a voxel's column depends on z, though its depth does not */
    float least_depth; /* of any voxel in any view */
};

/* Which rays a warp takes. The last is for upright views that have no ray whose major axis is z,
 * and needs lines along z. */
enum lanes { LANES_ALONG_ROW = 1, LANES_DOWN_COLUMN = 2, LANES_UPRIGHT = 4 };

struct forward_view {
    struct view_matrix matrix;
    int frame;
    float shear; /* how far across the lanes' direction each next lane lies, in pixels */
};

/* Adds the part in some planes of those rays whose major axis is `axis`. */
struct forward_job {
    struct images planes;
    int first_plane;
    int axis, line_axis; /* a plane's lines follow one another along the second */
    const struct forward_view *views;
    int view_count;
    enum lanes lanes;
    float *projections;
    int rows, columns;
    struct fold own_rows; /* for LANES_UPRIGHT */
    bool level;           /* so that the rays of many rows cross the same planes */
    float scale;
};

cudaError_t launch_find_peak(const float *values, size_t count, float *peak, cudaStream_t stream);
cudaError_t launch_pack_images(const struct image_source *source, const struct images *images,
                               cudaStream_t stream);

cudaError_t launch_back_general(const struct back_job *job, cudaStream_t stream);
/* How much room a batch of windows has, from the shared memory of a multiprocessor. */
size_t upright_batch_bytes(size_t multiprocessor_bytes);
/* Not for BACK_NEAREST. */
cudaError_t launch_back_upright(const struct back_job *job, const struct upright_plan *plan,
                                cudaStream_t stream);

cudaError_t launch_forward_rays(const struct forward_job *job, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
