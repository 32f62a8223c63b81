/* The back projection of --algorithm fourier, for an upright parallel beam. It keeps the spectra of
 * a block's views, and makes the slices from them when the block ends. A block has at most
 * GRIDDED_SLICES. */
#pragma once

#include "solver/gridding_design.h"

struct gridding;

/* The device memory that it takes. */
size_t gridding_bytes(const struct fbp_design *design, const struct gridding_shape *shape,
                      const struct backend *backend, const struct method_limits *limits);

/* Each block must bring exactly these views, or none. */
struct gridding *gridding_create(const struct fbp_design *design,
                                 const struct gridding_shape *shape, struct backend *backend,
                                 const struct method_limits *limits, struct range views,
                                 struct error *error);
void gridding_destroy(struct gridding *gridding);

/* From a chunk's filtered[view][slice][column]. */
bool gridding_take(struct gridding *gridding, const struct chunk *chunk, const float *filtered,
                   struct error *error);

/* Leaves the result as it is if the block brought no chunk. */
bool gridding_finish(struct gridding *gridding, size_t slices, float *result, struct error *error);
