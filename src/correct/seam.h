/* A seam is a direction that a scan sees from both sides. There, the view from the front is the
 * view from the back mirrored about the rotation axis. A half turn has one seam, a full turn many.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { MAX_SEAMS = 24, MAX_SEAM_VIEWS = 48, MAX_VIEWS_IN_SEAMS = 96 };

enum side { SIDE_FRONT, SIDE_BACK, SIDES };

struct seam_view {
    size_t slot; /* in struct seams' list of views */
    enum side side;
    double radians; /* from the direction of that side */
};

struct seam {
    size_t count;
    struct seam_view views[MAX_SEAM_VIEWS]; /* each side's are in order of their distance */
};

struct seams {
    size_t count, view_count;
    struct seam items[MAX_SEAMS];
    size_t views[MAX_VIEWS_IN_SEAMS]; /* of the scan, ascending */
};

/* Weights that carry the views of each side to one common direction. Each side's add up to 1. */
struct blend {
    float weights[MAX_SEAMS][MAX_SEAM_VIEWS];
    double leak; /* the expected power of what motion still puts between two sides, over a side's */
    bool usable; /* false where motion has scrambled the detail */
};

/* Takes angles in any order and on any turn. A scan well short of a half turn is bad input. */
bool seams_find(struct seams *seams, const double *degrees, size_t count, struct error *error);

/* For detail of one frequency, in radians a pixel. The sample's distance from the axis along the
 * rays is taken to be normal, with a deviation of `depth` pixels. */
struct blend seams_blend(const struct seams *seams, double frequency, double depth);

/* Weights that give each side's change in a radian instead, from its nearest views. */
struct blend seams_motion(const struct seams *seams, size_t most_views);
