/* The sizes and tables of Fourier gridding, which are worked out on the host. */
#pragma once

#include "solver/fbp_design.h"

struct gridding_shape {
    struct circle circle; /* in the box's voxels */
    size_t length;        /* of a view's line */
    size_t samples;       /* on a spoke */
    size_t columns, rows; /* of a grid */
    int reach_x, reach_y; /* as in struct spread_map */
};

/* Each array has an entry for each view, but for the starts and the gains. */
struct gridding_tables {
    struct anchor *anchors;
    struct spoke *spokes;
    uint32_t *starts;
    float *gains; /* for each sample */
};

/* Goes through all views. */
struct gridding_shape gridding_shape(const struct fbp_design *design);

/* Of a wheel with so many spokes. */
size_t gridding_sectors(size_t spokes);

/* Destroy them even on failure. */
bool gridding_tables_create(struct gridding_tables *tables, const struct fbp_design *design,
                            const struct gridding_shape *shape, struct range views,
                            struct error *error);
void gridding_tables_destroy(struct gridding_tables *tables);

void gridding_blob_transform(float terms[BLOB_TRANSFORM_TERMS]);
