/* Finds the views that something other than the sample has darkened. The sample's total attenuation
 * is the same from every side, but for what passes the detector's edges, so it cannot leap. */
#pragma once

#include "estimate/sinogram.h"

/* Sets `leaping` for each view. A change of the mean attenuation by less than `least` is no leap.
 */
bool leaps_find(const struct sinogram *sinogram, double least, bool *leaping, struct error *error);
