/* Settles a job's calibration from a few rows of its frames: the detector's noise, the flats and
 * darks that can be trusted, and the beam that each frame had. */
#pragma once

#include "correct/attenuation.h"
#include "estimate/sinogram.h"
#include "pipeline/probe.h"

/* It owns the arrays of the job's calibration. */
struct calibrating {
    struct exposure *exposures[STACK_DARKS];
    double open_beam; /* as a usual pixel reads it; 0 unless the values are counts */
    struct range lit_rows;
    size_t rows[SINOGRAM_ROWS], row_count; /* spread evenly over those, from end to end */
    bool *is_gap;                /* for each row: no beam, and too far from any to be filled */
    char *left_out[STACK_ROLES]; /* the numbers of the flats and darks, as "0:2,7"; or NULL */
};

/* Takes outlying frames out of the scan's stacks, and refuses counts that cannot be. Every rank
 * gets the same, on its own. Destroy it even on failure. */
bool calibrating_settle(struct job *job, const struct machine *machine, struct error *error);
void calibrating_destroy(struct calibrating *calibrating);
