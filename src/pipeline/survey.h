/* What the defaults need to know of the data. */
#pragma once

#include "pipeline/machine.h"

struct job;
struct sample; /* a few rows of a few views, in one allocation */

struct survey {
    double noise;     /* the standard deviation of a binned pixel's attenuation */
    double width;     /* of the sample, as a multiple of the field of view; 0 if it fits */
    double reach;     /* the furthest from the axis that a ray meets the sample */
    bool too_tall;    /* the sample reaches past the first or last row */
    bool beyond_grid; /* the sample shows in rows on which no voxel falls */
};

/* Fills the job's survey, once its geometry is settled. Collective; the ranks agree. */
bool survey_scan(struct job *job, const struct comm *comm, const struct machine *machine,
                 struct error *error);

/* Which of the detector's sides the sample reaches past, whatever the centre. */
struct overhang {
    bool known;
    bool likely[2];  /* it may also be air under an uneven beam */
    bool certain[2]; /* it is more than that */
};

/* Likewise its overhang, unless it is known already. Needs no grid. A brief look, which any
 * analytic run can afford, reads about a third as many frames. */
bool survey_overhang(struct job *job, const struct comm *comm, const struct machine *machine,
                     bool brief, struct error *error);

/* How many sides the sample is certain to reach past, without the near one of an offset detector.
 */
size_t survey_unmeasured_sides(const struct job *job);

/* The side that is nearer to the axis. */
size_t survey_near_side(const struct job *job);
