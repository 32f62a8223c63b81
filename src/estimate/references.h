/* Finds the flats and darks that are not what they claim to be. */
#pragma once

#include "estimate/samples.h"

/* Beam only adds to a dark, so the darker ones are trusted. `open_beam` is a flat's mean. */
bool references_screen_darks(struct samples darks, double open_beam, bool *kept,
                             struct error *error);

/* A flat must have the shape of the brighter ones, which a sample would spoil, and about the beam
 * of its series. Flats and views are counts over the dark, for the same dose. Flats of one place
 * form a series; without places, all do. None is kept if none has any beam. */
bool references_screen_flats(struct samples flats, const double *places, struct samples views,
                             struct detector_model detector, bool *kept, struct error *error);
