/* When the flats were taken, as scan->flat_places has it. Where the file leaves that in doubt, the
 * places stay NULL, which is no failure. */
#pragma once

#include "io/hdf5_input/frame_lists.h"

/* From the keys. For flats in a dataset of their own, from the camera's log or else their angles.
 */
bool flat_places_read(struct scan *scan, const struct frame_lists *lists, struct error *error);
