/* Lists that hold a number for each frame, such as the exposure times. */
#pragma once

#include "io/hdf5_input/layout.h"

/* What each of a sequence of frames is. */
struct frame_keys {
    signed char *keys; /* of enum image_key */
    size_t count;
};

size_t frame_keys_count(struct frame_keys keys, enum image_key key);

/* The keys of the projections' dataset, which has this many frames. The caller frees them, even on
 * failure. */
bool frame_keys_of_dataset(hid_t file, const struct layout *layout, size_t frames,
                           struct frame_keys *keys, struct error *error);

/* The same of the frames of all datasets, in the order of their taking; none without the camera's
 * log. */
bool frame_keys_of_camera(hid_t file, const struct layout *layout, struct frame_keys *keys,
                          struct error *error);

struct frame_lists {
    hid_t file;
    const struct layout *layout;
    struct frame_keys stored, taken; /* from the two functions above */
};

/* The list's numbers for the frames with a key, for the caller to free. A list may hold one number
 * for all, or follow either sequence of keys, or the projections alone. Otherwise this is NULL. */
double *frame_list_read(const struct frame_lists *lists, const char *path, enum image_key key,
                        size_t frames);

struct exposures frame_lists_exposures(const struct frame_lists *lists, enum image_key key,
                                       size_t frames);
