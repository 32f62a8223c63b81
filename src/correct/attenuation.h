/* Turns blocks of raw detector rows into attenuation, on the device. */
#pragma once

#include "backend/backend.h"
#include "base/sizes.h"

/* samples[frame][row][column] in device memory. The count is 0 where there are none. */
struct frames {
    const void *samples;
    enum sample_type type;
    size_t count;
};

struct exposure {
    double place;   /* when it was taken, counted in views; flats of one place form a series */
    double dimming; /* how much less beam it had than is usual, as an attenuation */
};

/* As a view's dimming, has all its samples filled from the views beside it. */
#define MASKED_VIEW (-INFINITY)

/* What is known of a scan beside its frames. The arrays must outlast the runs. */
struct calibration {
    enum values values;
    double white;      /* if not 0, the flats are some projections, which only show dead pixels */
    double dark_level; /* where there are no darks */
    struct detector_model detector;
    size_t rows, columns;
    const unsigned char *bad_pixels; /* [row][column]; may be NULL */
    const struct exposure *flats, *views;
    size_t flat_count, view_count;
};

struct attenuation_spec {
    struct calibration calibration;
    size_t views, max_rows; /* the most in a run */
    size_t bin, row_bin;
    struct zinger_rule zingers;
    bool keeps_mask, bins_transmission; /* as in struct attenuate_map */
};

/* Besides its own views and rows it has HALO_VIEWS and HALO_ROWS more on each side, wherever the
 * scan goes on. */
struct raw_block {
    struct frames projections, flats, darks;
    size_t height;
    size_t first_view, first_row; /* the scan's numbers of the first projection and row */
    struct range views, rows;     /* of the block, without its halo */
    bool flip_rows;
    bool same_references; /* the flats and darks are those of the last run, and are not read */
};

/* What became of the pixels that were not good. */
struct pixel_tally {
    uint64_t fates[PIXEL_FATES];
    uint64_t seen;
};

struct attenuation;

/* The device memory that it takes, its result included. */
size_t attenuation_bytes(const struct attenuation_spec *spec);

struct attenuation *attenuation_create(struct backend *backend, const struct attenuation_spec *spec,
                                       struct error *error);
void attenuation_destroy(struct attenuation *attenuation);

/* Returns [view][row / row_bin][column / bin] in device memory, which lasts until the next run. */
float *attenuation_run(struct attenuation *attenuation, const struct raw_block *block,
                       struct error *error);

/* Its two steps. The first takes the block's flats and darks. Many threads may then do the second
 * at once, on any back end that shares the memory. */
bool attenuation_calibrate(const struct attenuation *attenuation, const struct raw_block *block,
                           struct error *error);
bool attenuation_convert(const struct attenuation *attenuation, struct backend *backend,
                         const struct raw_block *block, float *result, struct error *error);

/* Over all runs so far. Waits for them. */
bool attenuation_tally(const struct attenuation *attenuation, struct pixel_tally *tally,
                       struct error *error);
