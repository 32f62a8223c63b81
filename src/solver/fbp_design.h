/* All that filtered back projection works out on the host, before it sees a pixel. */
#pragma once

#include "solver/fbp.h"
#include "solver/filter.h"

/* In columns: how far gridding interpolates, and the voxel past which its cells have too many
 * aliases to gather. */
enum { GRIDDING_MARGIN = 32, GRIDDING_WIDEST_VOXEL = 16 };

/* It points into itself, so it must stay where it was created. */
struct fbp_design {
    struct fbp_request request;
    struct rebinning rebinning;
    struct view_weight *view_weights;
    struct redundancy redundancy;
    struct filter_layout layout;
    struct geometry filtered; /* the level detector with the columns that the filter keeps */
    struct xray_setup setup;  /* between that and the grid */
    struct helix helix;
    struct turns *turns; /* NULL if the scan is not helical */
};

/* Destroy it even on failure. */
bool fbp_design_create(struct fbp_design *design, const struct fbp_request *request,
                       struct error *error);
void fbp_design_destroy(struct fbp_design *design);

/* The most views that a rank gets. The filter takes them in pairs. */
size_t fbp_design_most_views(const struct fbp_design *design, struct rank_grid ranks);

/* The part of the grid that some slices of the request's box take up. */
struct box fbp_design_box(const struct fbp_design *design, struct range planes);

/* The level rows on which those slices fall. */
struct range fbp_design_rows(const struct fbp_design *design, struct range planes,
                             struct range views);
