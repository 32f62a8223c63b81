/* What a scan's file says of its detector, apart from the frames of flats and darks. */
#pragma once

#include "io/hdf5_input/layout.h"

/* Puts the level that the file states in place of flats or darks that were not taken. */
bool calibration_read_level(hid_t file, const struct layout *layout, enum stack_role role,
                            struct scan *scan, struct error *error);

/* Adds the camera's pixel_mask and pixel_mask_N to the scan's bad pixels. */
bool calibration_read_masks(hid_t file, const struct layout *layout, struct scan *scan,
                            struct error *error);
