/* Where a foreign file puts the source, the sample and the detector. */
#pragma once

#include "io/hdf5_input/frame_lists.h"

/* Fills in the scan's flips, distances and stage. */
bool instrument_read(const struct frame_lists *lists, struct scan *scan, struct error *error);
