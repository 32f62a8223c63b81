/* Forward and back projection between a box of voxels and a window of the detector. */
#pragma once

#include "base/error.h"
#include "formula/planar.h"
#include "formula/rays.h"

/* What a voxel takes from one view. Values beyond the window count as zero. */
enum back_weights {
    /* The transpose of the forward projection. In a planar geometry it is exact. Otherwise each
     * pixel is multiplied by its ray's density, and then weighed as BACK_LINEAR. */
    BACK_TRANSPOSE,
    BACK_LINEAR,  /* the value interpolated where the voxel falls, divided by its depth squared */
    BACK_NEAREST, /* the same from the nearest pixel */
    BACK_HELICAL, /* BACK_LINEAR times helix_weight; never planar */
};

struct projection_size {
    size_t views, rows, columns; /* float projections[view][row][column] */
    size_t nx, ny, nz;           /* float volume[z][y][x] */
};

/* The arrays are in host memory, and free to change once the call returns. Any view may come in any
 * order, and may miss the volume. Every voxel has a positive depth, and every value is finite. */
struct projection {
    struct projection_size size;
    const struct view_matrix *views;
    float scale; /* multiplies the result */
    bool add;    /* to what the result's array holds; if not, all of that is written */

    /* For back projection only. */
    enum back_weights weights;
    struct circle circle; /* voxels outside it get zero */
    const float *gains;   /* NULL or, if planar, a factor for each [y][x], on the device */
    struct helix helix;
    const struct turns *turns; /* for each view, with BACK_HELICAL */
};

struct projector_spec {
    /* Row r sees slice r alone, so rows = nz, and only the x, y and constant parts of the matrices'
     * column and depth count. A slice's result then does not depend on the other slices. */
    bool planar;
    bool forwards;               /* false if it will only back project */
    struct projection_size most; /* no call is larger in any of these */
};

/* Holds the working memory, which stays bounded however many views there are. */
struct projector {
    /* Line integrals in voxel lengths along ray_through, by Joseph's method: see struct ray. */
    bool (*forward)(struct projector *projector, const struct projection *projection,
                    const float *volume, float *projections, struct error *error);
    /* Each voxel's sum over the views. */
    bool (*back)(struct projector *projector, const struct projection *projection,
                 const float *projections, float *volume, struct error *error);
    void (*destroy)(struct projector *projector);
    const char *kernel; /* the name of the one used last */
};
