/* What kind of scan a list of vectors describes, how much each view counts, and what it covers. */
#pragma once

#include "geometry/orbit_fit.h"

enum scan_type {
    SCAN_FREE,     /* no orbit about the z axis */
    SCAN_CIRCULAR, /* every ray weighs as much as its view */
    SCAN_SHORT,    /* a fan or cone on part of a circle, which measures some rays twice */
    SCAN_HELICAL,
};

struct trajectory {
    enum scan_type type;
    struct orbit_fit orbit; /* if the scan is free, only its sizes and `misfit` count */
    bool offset_detector;   /* whole turns that see mostly one side of the axis */
    bool
        one_sided; /* the sample reaches past the near edge, and no opposite views make up for it */
    double start, range; /* the degrees that the views cover */
    double wedge;        /* degrees that are missing; 0 if none */
    double *weights;     /* of the views; a direction counts once, and all of them make pi */
    char name[128];
};

/* Fails only for lack of memory. Destroy it even then. It keeps no pointer to the geometry. */
bool trajectory_analyze(struct trajectory *trajectory, const struct geometry *geometry,
                        struct error *error);
void trajectory_destroy(struct trajectory *trajectory);

/* Whether an upright scan of less than a full turn has its axis far off the middle. That does no
 * harm while the sample stays inside the detector's near edge. */
bool trajectory_is_lopsided(const struct trajectory *trajectory);

/* For a sample that does not stay inside. Nearly a full turn becomes one with an offset detector
 * and a wedge, and any other scan is one-sided. Fails only for lack of memory. */
bool trajectory_allow_overhang(struct trajectory *trajectory, struct error *error);

/* As in "cone beam, short scan of 200 degrees". */
const char *trajectory_name(const struct trajectory *trajectory);

/* The grid that covers what was measured. A voxel of 0 is as large as a pixel at the axis. The
 * caller checks the sides against the limits. */
struct grid trajectory_grid(const struct trajectory *trajectory, double voxel);

/* Of the circle that the detector's far edge sweeps; 0 if the scan is not upright. */
double trajectory_radius(const struct trajectory *trajectory);
