/* The surveyed rows of every view, corrected by flats, darks and doses, and boiled down. */
#pragma once

#include "comm/comm.h"
#include "pipeline/probe.h"

struct digest {
    struct samples strips, rims; /* as in struct sinogram */
    size_t rim_columns;
    struct samples mean_view; /* with all columns */
    float *bad_shares;        /* of each view's samples */
    double noise;             /* the deviation of a pixel's attenuation */
};

/* Collective. The ranks share the views, and all get the whole. Destroy it even on failure. */
bool digest_read(struct digest *digest, const struct job *job, const struct comm *comm,
                 const struct machine *machine, struct error *error);
void digest_destroy(struct digest *digest);
