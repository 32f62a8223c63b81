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

struct attenuation_spec {
    enum values values;
    double white;                    /* the flat of counts that have no flats */
    double axis_column;              /* near enough to tell metal on the axis from dead columns */
    size_t views, max_rows, columns; /* views, too, is the most in a run */
    size_t bin, row_bin;
    bool bins_transmission; /* rather than attenuation */
    double zinger;          /* the threshold, in transmission; 0 for none */

    /* As in struct scan, and must outlast the runs. Without them all flats are one series. */
    const double *flat_places;
    size_t flats, scan_views, scan_rows;
};

/* Frames and rows beside a block's own, which only help to repair their neighbours. */
struct margins {
    size_t frames, rows;
};

struct raw_block {
    struct frames projections, flats, darks;
    size_t height;
    size_t first_view, first_row; /* the scan's numbers of the first projection and row */
    struct range views, rows;     /* of the block, without its margins */
    bool flip_rows;
    bool same_references; /* the flats and darks are those of the last run, and are not read */
};

/* What became of the pixels that were not good. */
struct pixel_tally {
    uint64_t fates[PIXEL_FATES];
    uint64_t seen;
};

struct attenuation;

/* On each side, wherever the scan goes on. */
struct margins attenuation_margins(const struct attenuation_spec *spec);

/* The device memory that it takes, its result included. */
size_t attenuation_bytes(const struct attenuation_spec *spec);

struct attenuation *attenuation_create(struct backend *backend, const struct attenuation_spec *spec,
                                       struct error *error);
void attenuation_destroy(struct attenuation *attenuation);

/* Returns [view][row / row_bin][column / bin] in device memory, which lasts until the next run. */
float *attenuation_run(struct attenuation *attenuation, const struct raw_block *block,
                       struct error *error);

/* Over all runs so far. Waits for them. */
bool attenuation_tally(const struct attenuation *attenuation, struct pixel_tally *tally,
                       struct error *error);

/* Likewise, the BEAM_SUMS of each of the scan's views, then the ROW_SUMS of each of its rows. Not
 * for values that are attenuation. */
bool attenuation_beam(const struct attenuation *attenuation, uint64_t *sums, struct error *error);
