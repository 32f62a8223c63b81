/* Finds the flats and darks that are not what they claim to be. */
#pragma once

#include "estimate/samples.h"

/* Keeps the darks that agree with most of those that can be dark. `open_beam` is a flat's level. */
bool references_screen_darks(struct samples darks, double open_beam, bool *kept,
                             struct error *error);

/* Counts over the dark for the usual dose, and when each frame was taken, counted in views. */
struct timed_frames {
    struct samples counts;
    const double *places;
};

/* Flats of one place form a series; without places, all do. A flat is left out if it has no beam,
 * holds the sample, or is unlike its series. So is a series that the views beside it contradict. */
bool references_screen_flats(struct timed_frames flats, struct timed_frames views,
                             struct detector_model detector, bool *kept, struct error *error);
