/* A scan on disk, in any format. Each rank opens it for itself; nothing here is collective. */
#pragma once

#include "base/path_list.h"
#include "geometry/acquisition.h"
#include "io/angles.h"
#include "io/exposures.h"
#include "io/file_stamp.h"
#include "io/stack.h"
#include "io/stage.h"

struct range_list {
    struct range *items;
    size_t count;
};

/* What the user said of the input. Anything left zero comes from the file. */
struct scan_request {
    const char *path;
    const size_t *blank; /* columns and rows of an open beam, in place of the file; or NULL */
    const char *entry;
    const char *data_path, *flats_path, *darks_path, *angles_path, *keys_path; /* dataset names */
    const char *flats, *darks; /* files, folders or patterns, in place of the scan's own */
    const char *bad_pixels;    /* an image that is not zero where the detector is bad */
    bool sinograms;            /* each page of the images is one */
    struct angles_request angles;
    bool no_angles;                  /* none are needed: neither they nor any geometry is read */
    bool is_volume;                  /* a lone image is a slice, and no sinogram */
    struct range_list skipped_views; /* counted among the projections alone */
    enum values values;
    double white; /* a constant flat, in place of the file's */
};

/* As `darks`, leaves the scan without any. */
#define NO_DARKS "none"

/* Whether `darks` is a number, and no file or folder has that name. */
bool scan_darks_are_level(const char *darks, double *level);

enum stack_role { STACK_PROJECTIONS, STACK_FLATS, STACK_DARKS, STACK_ROLES };

enum pages { PAGES_FRAMES, PAGES_SINOGRAMS, PAGES_TRANSPOSED };

struct scan {
    const char *format; /* "Data Exchange", say */
    /* The dataset or the files of each stack; NULL for flats and darks in the scan's own file. */
    char *origins[STACK_ROLES];
    enum pages pages; /* what the files' images are; the stacks always give frames */
    /* Flats and darks have the projections' rows and columns. They are NULL where there are none or
     * they do not apply. */
    struct stack *stacks[STACK_ROLES];
    enum values values; /* never unknown */
    double white;
    double dark_level; /* a constant dark, where there is no stack of darks */
    /* For each projection and each flat, the beam that it received: its exposure time times the
     * ring current. All are positive, and a usual projection has 1, as has a white level. Both are
     * NULL if the file does not say, or if all are the same. */
    double *doses[STACK_DARKS];
    struct exposures exposures[STACK_ROLES]; /* what a format reads, to make those from */
    unsigned char *bad_pixels; /* [row][column], not zero where bad; NULL if none are known */
    /* For each flat, where among the projections it was taken: -0.5 is before the first, 0.5
     * between that and the second. They never fall. NULL if unknown, or if there are no flats. */
    double *flat_places;
    double *degrees;                /* finite, one for each projection; NULL if none are needed */
    size_t file_views;              /* the projections before any are skipped */
    double *file_degrees;           /* of those; a skipped one's may be NaN */
    size_t *view_numbers;           /* each projection's number among those */
    double pixel_mm;                /* at the sample; 0 if the file does not say */
    double energy_kev, distance_mm; /* the latter of propagation, as in a parallel beam; likewise */
    /* What else the file says of its geometry, for all its views. What it leaves unsaid is 0, but
     * NaN for the centre row. The pixel here is the one on the detector, in mm. A file may give the
     * distances and leave the beam open. */
    struct acquisition stored;
    struct stage_record stage;
    char *unreadable_flip; /* names a flag that is there but cannot be read; else NULL */
    char *detector_turn;   /* names a rotation of the detector that is no flip; else NULL */
    struct box region; /* the file's choice of the unbinned default grid; an empty range is all */
    /* All that the scan is read from, link targets and virtual sources too. */
    struct path_list files;
    struct stamped_files stamps; /* of those, as they were when the scan was opened */
    size_t library_bytes;        /* the host memory that HDF5 takes for virtual datasets */
};

/* Checks that every pixel that the stacks promise has been written. Reading fails once a file
 * has changed. */
struct scan *scan_open(const struct scan_request *request, struct error *error);
void scan_close(struct scan *scan);
