/* All corrections in their order: flats, darks and bad samples, air, rings, Paganin's filter,
 * metal, the extension of truncated rows, and beam hardening.
 *
 * Rings need all views of a row, and Paganin's filter the rows around it. With either, bands of
 * rows are added first and kept, and chunks are then made from what is kept. Without them, a chunk
 * is the band that was added last. */
#pragma once

#include "correct/attenuation.h"
#include "correct/metal.h"
#include "correct/paganin.h"
#include "correct/rings.h"

/* As in struct extend_map. The parabolas are in host memory, for all views. */
struct extension {
    size_t added[2];
    const struct parabola *parabolas;
    size_t bin, fitted_rows;
    double first_place, place_step;
};

/* What follows the binning. Sizes are in binned pixels, and what is zero is left out. */
struct corrections {
    size_t views, rows, columns; /* of the scan */
    size_t air[2];               /* columns at the left and the right */
    enum ring_filter rings;
    size_t ring_width;
    struct blur blur;
    struct extension extension;
    struct polynomial hardening;
};

struct corrector_spec {
    struct corrections corrections;
    struct attenuation_spec attenuation; /* sized for a band */
    size_t kept_views, kept_rows;        /* the most at a time */
    size_t chunk_views, chunk_rows;
    const struct metal *metal; /* may be NULL; it must outlast the corrector */
};

struct corrector;

static inline bool corrections_keep_rows(const struct corrections *corrections)
{
    return corrections->rings != RINGS_NONE || corrections->blur.rows > 0;
}

static inline size_t corrections_extended_columns(const struct corrections *corrections)
{
    return corrections->extension.added[0] + corrections->columns + corrections->extension.added[1];
}

/* The device memory that it takes, its results included. */
size_t corrector_bytes(const struct backend *backend, const struct corrector_spec *spec);

struct corrector *corrector_create(struct backend *backend, const struct corrector_spec *spec,
                                   struct error *error);
void corrector_destroy(struct corrector *corrector);

/* Corrects a band, which has all views if rings are removed, and keeps these views of it. The rows
 * are the band's. They displace those that are a multiple of kept_rows away, and other views all.
 */
bool corrector_add(struct corrector *corrector, const struct raw_block *band, struct range views,
                   struct range rows, struct error *error);

/* Returns attenuation[view][row][extended column] on the device, which lasts until the next call.
 */
const float *corrector_chunk(struct corrector *corrector, struct range views, struct range rows,
                             struct error *error);

/* Over all bands so far. Waits for them. */
bool corrector_tally(const struct corrector *corrector, struct pixel_tally *tally,
                     struct error *error);
