/* A coarse sinogram: the attenuation in a few rows of every view, averaged over strips of columns.
 */
#pragma once

#include "estimate/samples.h"

enum { SINOGRAM_ROWS = 10, SINOGRAM_STRIPS = 64 }; /* the most */

struct sinogram {
    struct samples strips; /* [view][row][strip] */
    size_t columns;        /* of the detector */
    double noise;          /* the deviation of a strip */
    const double *degrees; /* of each view */
    const size_t *order;   /* the views by ascending degrees */
};

/* One of a line's strips, counted inwards from the left (0) or the right (1). */
static inline float sinogram_from_edge(const struct sinogram *sinogram, size_t view, size_t row,
                                       size_t side, size_t strip)
{
    const struct samples strips = sinogram->strips;
    return samples_line(strips, view, row)[side ? strips.columns - 1 - strip : strip];
}
