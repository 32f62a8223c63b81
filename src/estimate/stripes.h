/* Tells whether a sinogram has stripes that would show as rings. */
#pragma once

#include "estimate/samples.h"

/* From some rows' mean attenuation over so many views, whose pixels have this noise. Returns the
 * height of the stripes that show, or 0. */
double stripes_height(struct samples mean_view, size_t views, double noise);
