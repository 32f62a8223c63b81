/* Which part of the volume and of the projections a rank holds, and in what tiles it works. A rank
 * has a slab, and its views of every row on which that slab falls. Where the rows of two slabs
 * overlap, both hold the whole value. */
#pragma once

#include "operator/xray.h"

/* The rows on which the slices from some first one up to `end` fall. */
struct known_rows {
    size_t end;
    struct range rows;
};

struct partition {
    const struct xray_setup *setup; /* with all views of the scan */
    /* The voxels that depend on each other, and the ranks that share them. Where slices are
     * independent, this is one block in one slab. */
    struct box domain;
    size_t slabs;
    size_t views; /* of this rank */
    bool sums;    /* other ranks have other views */
    size_t halo;  /* planes */
    /* For each slice of the domain, as finding the rows takes a pass over all views. It starts as
     * zeros. NULL where slices are independent. */
    struct known_rows *known;
    /* As in struct method_limits. */
    size_t streaming;
    bool roomy;
};

/* The same for all slabs. */
struct tiles {
    size_t slices, rows;                /* of the largest slab */
    size_t tile_slices, views;          /* that go to a projector at once */
    size_t traded_views;                /* whose overlaps are exchanged at once */
    size_t overlap_floats, halo_floats; /* in one exchange; 0 if there is none */
};

struct box partition_box(const struct partition *partition, size_t slab);
struct range partition_shadow(const struct partition *partition, struct range slices);
void partition_all_rows(const struct partition *partition, struct range *rows);

/* How many of a slab's rows the others have too, summed over the others. */
size_t partition_shared_rows(const struct partition *partition, const struct range *rows,
                             size_t slab);

/* The planes of one slab that lie in another's halo. */
struct range partition_halo(const struct partition *partition, size_t from, size_t to);

struct tiles partition_tiles(const struct partition *partition, const struct backend *backend);
