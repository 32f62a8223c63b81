/* What a format implements to give scans. What holds for all formats is left to scan_open. */
#pragma once

#include "io/frame_source.h"
#include "io/scan.h"

/* The share by which a pixel's height may differ from its width. */
#define SQUARE_PIXEL_TOLERANCE 1e-3

struct scan_format {
    bool (*recognises)(const char *path);
    /* Fills in what the file says, for at least one projection, skipped or not: `values` may stay
     * unknown and `degrees` may hold NaN, and `flat_places` count them all. Leaves the angles alone
     * if the request has its own. */
    bool (*read)(const struct scan_request *request, struct scan *scan, struct error *error);
};

extern const struct scan_format hdf5_scan_format, nikon_scan_format, pyhst_scan_format,
    image_scan_format;

/* As a format's `read`, for a request's `blank`. */
bool blank_scan_read(const struct scan_request *request, struct scan *scan, struct error *error);

extern const char *const scan_frame_names[STACK_ROLES]; /* "flat", say */

/* Whether the scan's own stack applies, given the request and scan->values. A fault in one that
 * does not is no fault. */
bool scan_uses(const struct scan_request *request, const struct scan *scan, enum stack_role role);

/* Notes a file that the scan is read from, as it is now or as it was before its opening. Repeats
 * are dropped later. */
bool scan_add_file(struct scan *scan, const char *path, struct error *error);
bool scan_add_stamped_file(struct scan *scan, const char *path, struct file_stamp stamp,
                           struct error *error);
bool scan_note_origin(struct scan *scan, enum stack_role role, const char *origin,
                      struct error *error);

/* These fill in the flats or darks from another file, once the projections are there. `dataset` is
 * NULL unless the user has named it. */
bool references_read(const struct scan_request *request, enum stack_role role, struct scan *scan,
                     struct error *error);
bool hdf5_references_read(const char *path, const char *dataset, enum stack_role role,
                          struct scan *scan, struct error *error);

/* The only dataset of frames in a file. */
struct stack *hdf5_image_open(const char *path, struct scan *scan, struct error *error);

/* A pixel is bad if it is marked in any frame of a mask: in an image by any value but zero, and in
 * NeXus by one of the lower 16 bits. Both add to the scan's bad pixels. */
enum mask_kind { MASK_IMAGE, MASK_NEXUS };
bool bad_pixels_add(struct scan *scan, struct stack *mask, enum mask_kind kind,
                    struct error *error);
bool bad_pixels_read(const char *path, struct scan *scan, struct error *error);

/* The last steps of scan_open, in this order. No format calls them. */
bool scan_settle_views(const struct scan_request *request, struct scan *scan, struct error *error);
bool scan_settle_references(struct scan *scan, struct error *error);
bool scan_settle_exposures(struct scan *scan, struct error *error);

/* As stack_check_frame, but the message names the frame. */
bool scan_check_frame(const struct scan *scan, enum stack_role role, size_t frame,
                      struct error *error);
