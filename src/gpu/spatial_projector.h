/* What the two directions of the projector for geometry that is not planar share. */
#pragma once

#include "geometry/geometry.h"
#include "gpu/gpu.h"
#include "spatial.h"

struct spatial_projector {
    struct projector projector;
    struct gpu *gpu;
    struct images room; /* its texels and peak */
    size_t room_bytes;
    size_t batch_bytes; /* of shared memory, for the upright kernel's windows */
    void *views;        /* on the device, for one launch */
};

struct vec3 spatial_gradient(struct affine map);

/* The ray to a pixel runs along origin + column per_column + row per_row, whose length is its
 * density. */
struct directions {
    struct vec3 origin, per_column, per_row;
};

struct directions spatial_directions(const struct view_matrix *view);

/* Of the ray to one of the detector's four corners. */
struct vec3 spatial_corner_ray(const struct directions *directions, struct projection_size size,
                               unsigned corner);

struct depths {
    double least, greatest;
};

/* Of a view, over the volume. */
struct depths spatial_depths(const struct view_matrix *view, struct projection_size size);

/* What else depends on z, in any of the views, besides a voxel's row: nothing, its column, or its
 * depth. */
enum stance { STANCE_UPRIGHT, STANCE_ROLLED, STANCE_TILTED };

enum stance spatial_stance(const struct projection *projection);

/* Whether an upright projection can be folded, in the projector's precision. */
bool spatial_may_fold(const struct spatial_projector *projector,
                      const struct projection *projection);

/* Of `count` slices or rows, those that meet the first half of the images. */
struct fold spatial_fold(const struct projection *projection, size_t count, bool folded);

/* Cuts a side of an image to what a fold needs of it, and returns what it was. */
int spatial_fold_side(int *side);

/* Sets `upright` by the user's wish, or else if that kernel is `possible` and `faster`. */
bool spatial_pick_kernel(struct spatial_projector *projector, bool possible, bool faster,
                         bool *upright, struct error *error);

/* Room for the first of the near-equal runs into which `count` images must be cut. */
struct images spatial_images(const struct spatial_projector *projector,
                             const struct image_source *source, size_t count);

/* Clears the result, unless the projection adds to it. */
bool spatial_start_result(const struct spatial_projector *projector,
                          const struct projection *projection, float *result, size_t count,
                          struct error *error);

/* Sets the scale for the images that are packed next. */
bool spatial_find_peak(const struct spatial_projector *projector, const float *values, size_t count,
                       struct error *error);
bool spatial_pack(const struct spatial_projector *projector, const struct image_source *source,
                  const struct images *images, struct error *error);
bool spatial_send_views(const struct spatial_projector *projector, const void *views, size_t bytes,
                        struct error *error);

bool spatial_forward(struct projector *interface, const struct projection *projection,
                     const float *volume, float *projections, struct error *error);
bool spatial_back(struct projector *interface, const struct projection *projection,
                  const float *projections, float *volume, struct error *error);
