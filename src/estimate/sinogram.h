/* A coarse sinogram: the attenuation in a few rows of every view, averaged over strips of columns.
 */
#pragma once

#include "estimate/samples.h"

enum { SINOGRAM_ROWS = 10, SINOGRAM_STRIPS = 64 }; /* the most */

struct sinogram {
    struct samples strips;   /* [view][row][strip] */
    struct samples rims;     /* [view][row][side]: the outermost columns alone */
    size_t columns;          /* of the detector */
    double noise, rim_noise; /* the deviations of a strip and of a rim */
    const double *degrees;   /* of each view */
    const size_t *order;     /* the views by ascending degrees */
};

/* One of a line's strips, counted inwards from the left (0) or the right (1). */
static inline float sinogram_from_edge(const struct sinogram *sinogram, size_t view, size_t row,
                                       size_t side, size_t strip)
{
    const struct samples strips = sinogram->strips;
    return samples_line(strips, view, row)[side ? strips.columns - 1 - strip : strip];
}

/* What rises less may be noise, or an uneven beam. */
static inline double sinogram_least_outline(const struct sinogram *sinogram)
{
    return 2 * (UNEVEN_BEAM + NOISE_SIGMAS * sinogram->noise);
}
