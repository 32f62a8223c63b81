/* Where a convention puts the parts of a scan. */
#pragma once

#include "io/hdf5_input/objects.h"
#include "io/scan.h"

enum image_key { KEY_ALIGNMENT = -1, KEY_PROJECTION, KEY_FLAT, KEY_DARK, KEY_INVALID };

static inline enum image_key key_of_role(enum stack_role role)
{
    return role == STACK_FLATS ? KEY_FLAT : role == STACK_DARKS ? KEY_DARK : KEY_PROJECTION;
}

/* Where a struct stage_track is. The unit holds unless the dataset names a length. */
struct layout_track {
    struct name path;
    enum stage_axis axis;
    enum stage_unit unit;
    bool has_direction;
};

/* Paths are empty for what the file lacks, and may be dead links. */
struct layout {
    const char *format;
    struct name stacks[STACK_ROLES]; /* with keys, the first holds all frames */
    struct name keys, angles;
    struct name frame_types, frames_complete; /* what Data Exchange has in place of keys */
    struct name levels[STACK_ROLES];          /* stand for flats or darks that were not taken */
    struct name times, monitor;               /* of the exposures */
    struct name flat_times;                   /* only if `times` do not hold for the flats */
    bool times_are_seconds;                   /* unless they name a unit */
    struct name camera;                       /* an NXdetector */
    struct name rival_angles;                 /* fits as well as `angles` does */
    struct name flat_angles;
    struct name rotation; /* a group with rotation_start and rotation_step */
    struct name geometry; /* the group of io/scan_geometry.h */
    struct layout_track tracks[MOST_STAGE_TRACKS];
    size_t track_count;
    bool beam_is_x; /* as in older files of the ESRF; NeXus has the beam along z */
    double pixel_mm, energy_kev, distance_mm;
    double source_mm, magnification; /* 0 if unknown, as are those */
};

/* Of the file's x, y or z, which are 0, 1 and 2. */
static inline enum stage_axis layout_stage_axis(const struct layout *layout, int axis)
{
    static const enum stage_axis nexus[] = {STAGE_ACROSS, STAGE_UP, STAGE_ALONG},
                                 esrf[] = {STAGE_ALONG, STAGE_ACROSS, STAGE_UP};
    return layout->beam_is_x ? esrf[axis] : nexus[axis];
}

/* Picks the scan, and applies the request's names. */
bool layout_find(hid_t file, const struct scan_request *request, struct layout *layout,
                 struct error *error);

/* GROUP/MEMBER if the file names it, and else empty. */
struct name layout_member(hid_t file, const char *group, const char *member);

/* The same, of the first that the file names among members parted by spaces. */
struct name layout_first_member(hid_t file, const char *group, const char *members);

/* For each convention: whether a group is a scan, and its layout. `frames` is the user's choice of
 * dataset, or NULL. */
bool data_exchange_is_scan(hid_t file, const char *group);
void data_exchange_find(hid_t file, const char *group, const char *frames, struct layout *layout);

bool nxtomo_is_scan(hid_t file, const char *group);
bool nxtomo_find(hid_t file, const char *group, const char *frames, struct layout *layout,
                 struct error *error);
