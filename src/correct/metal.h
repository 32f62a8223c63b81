/* Takes the metal of a first volume out of the projections, by linear interpolation across its
 * trace (Kalender, Hebel and Ebersberger, Radiology 164, 1987). */
#pragma once

#include "backend/backend.h"
#include "base/sizes.h"

struct metal_slice {
    struct range runs;
    struct range rows; /* of the detector, on which the slice falls in any view */
};

/* In host memory. */
struct metal {
    struct metal_run *runs; /* in the order of their slices */
    struct metal_slice *slices;
    struct view_matrix *views; /* from the grid to the detector */
    size_t run_count, slice_count, view_count;
    bool fan;
};

struct inpainter;

/* The metal has at least one run, and must outlast the inpainter. */
struct inpainter *inpainter_create(struct backend *backend, const struct metal *metal,
                                   struct error *error);
void inpainter_destroy(struct inpainter *inpainter);

/* Changes attenuation[view][row][column] on the device. */
bool inpainter_apply(const struct inpainter *inpainter, float *attenuation, struct range views,
                     struct range rows, size_t columns, struct error *error);
