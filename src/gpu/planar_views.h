/* What the planar projector needs to know of its views before it launches anything. */
#pragma once

#include "planar.h"

struct view_survey {
    bool fan;
    double least_depth;       /* of any voxel */
    double narrowest, widest; /* the larger of the steps in columns to the next voxel in x and y */
};

struct view_survey planar_survey(const struct projection *projection);

struct sorted_view {
    double angle;
    double drift; /* in columns, of a typical voxel, from the view before */
    int view;
};

/* As planar_job wants it. */
struct view_order {
    struct sorted_view *scratch; /* room for each view */
    int *views;                  /* room for MAX_BLOCK_VIEWS times that */
    int length, block_views;
    struct patches patches;
    bool sparse;
};

/* What the kernel may use. */
struct order_choices {
    bool tensor_cores; /* without them, the rest is of no use */
    bool patches, sparse;
};

/* Orders the views that may have rays with this major axis, and shapes their blocks. */
void planar_order(const struct projection *projection, int major, struct order_choices choices,
                  struct view_order *order);
