/* Finds where the sample reaches past the detector's edges, and how its rows would go on. */
#pragma once

#include "estimate/sinogram.h"
#include "formula/extend.h"

struct truncation {
    bool likely;  /* it may also be air under an uneven beam */
    bool certain; /* it is more than that */
    double width; /* in fields of view, of an even cylinder with its chords at the edge and the
                     middle */
    /* In columns past the edge: of most rows and views, and of nearly all. Infinite if unknown. */
    double usual_reach, reach;
};

/* Whether a part of a view holds the sample, by its mean attenuation and that of the whole view. */
bool truncation_holds_sample(double part, double whole, double noise);

/* Of the left (0) or the right (1) side, in a sinogram whose air reads 0 within `uneven`. Leaves
 * the reach alone. */
struct truncation truncation_detect(const struct sinogram *sinogram, size_t side, double uneven);

/* Fills that side of parabolas[view][row][side], and the reach. */
bool truncation_fit(const struct sinogram *sinogram, size_t side, struct truncation *truncation,
                    struct parabola *parabolas, struct error *error);
