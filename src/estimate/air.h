/* Measures each view's brightness in the air beside the sample. Air is a level plateau at an edge,
 * from which the sample's outline rises, and which does not follow the angle. */
#pragma once

#include "estimate/sinogram.h"

/* A level over this is no slight drift of the beam, and may be a tank or a matrix. */
static const double DOUBTFUL_AIR = 0.1;

struct air {
    bool found;
    bool is_off;         /* by more than the noise */
    double mean, spread; /* of the levels; the spread is from the lowest to the highest */
};

/* If air is found, fills the attenuation that it reads in each view. */
struct air air_measure(const struct sinogram *sinogram, float *levels);
