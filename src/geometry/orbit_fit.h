/* Finds the circle or helix about the z axis that a list of vectors follows. */
#pragma once

#include "geometry/geometry.h"

/* Lengths are means over the views, and angles are degrees. */
struct orbit_fit {
    const char *misfit; /* why the vectors follow no orbit; NULL if they do */
    double *degrees;    /* of each view, within half a turn of the one before */
    double first, last; /* the lowest and the highest of them */
    double tilt;
    bool laminography;           /* tilted by more than a misalignment */
    double pitch, middle_height; /* the detector's rise in a turn, and its z halfway */
    double stray;                /* the furthest that a view lies above or below that path */
    double source_radius;        /* 0 in a parallel beam */

    /* Each view's detector turned about its middle, to face the axis with level rows. */
    struct geometry level;
    double pixel, row_pixel; /* its steps, as they appear at the axis */
    double axis;             /* the column on which the axis falls */
    double far_edge;         /* in columns from there */
    double near_edge;        /* the fewest columns from there to the last on either side */
};

/* Fails only for lack of memory. Destroy it even then. */
bool orbit_fit_create(struct orbit_fit *fit, const struct geometry *geometry, struct error *error);
void orbit_fit_destroy(struct orbit_fit *fit);

/* The z that the fitted circle or helix has in a view. */
double orbit_fit_height(const struct orbit_fit *fit, size_t view);

/* How far the orbit climbs or sinks from its first angle to its last. */
double orbit_fit_rise(const struct orbit_fit *fit);

/* As it appears at the axis. */
double orbit_fit_detector_height(const struct orbit_fit *fit);
