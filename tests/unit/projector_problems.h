/* Sizes that straddle tiles, stacks and runs of views, and grids that leave the detector. */
#pragma once

#include "projector_check.h"

#include "geometry/geometry.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): lists give the first two by place */
struct problem {
    enum problem_kind kind;
    struct projection_size size;
    double voxel;   /* in pixels at the axis */
    double degrees; /* from view to view; 0 for angles at random */
    size_t corner;  /* the grid is a box this many voxels off the middle, in x and y */
    double radius;  /* 0 for no circle */
    double source;  /* voxels from the axis; 0 for a parallel beam */
    double tilt, roll, pitch;
    double offset; /* added to the noise */
    bool level;    /* the source is level with the middle row */
};

/* Ends with a problem of no kind. */
extern const struct problem problems[];

/* Fills the views, and the turns of a helical problem. */
bool problem_pose(const struct problem *problem, struct projection *projection,
                  struct view_matrix *views, struct turns *turns, struct error *error);
