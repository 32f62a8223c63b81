/* Tells metal from the rest of a sample. */
#pragma once

#include "estimate/samples.h"

/* Metal has at least this share of the densest voxel's attenuation. */
static const float METAL_SHARE = 0.25F;

/* The least attenuation for each unit of length that is metal: several times what most of the
 * sample has. The strips are a sinogram's, this wide at the sample, with air at 0. */
bool metal_least_attenuation(struct samples strips, double strip_width, float *least,
                             struct error *error);
