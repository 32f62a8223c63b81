/* Settles how far a job's truncated rows are extended, and the wider detector that the method then
 * sees. */
#pragma once

#include "pipeline/job.h"

/* Once the job has its grid and its other corrections. */
bool extending_settle(struct job *job, struct error *error);

/* The side of the detector that is nearer to the axis. */
size_t extending_near_side(const struct job *job);

/* The furthest that the sample reaches past a side that no opposite view makes up for, as a share
 * of the field's radius. 0 if it does not. */
double extending_overhang(const struct job *job);

/* How many such sides are left as they are, or extended so far that it is a guess. */
size_t extending_doubtful_sides(const struct job *job);

/* Lets a mask of the measured pixels cover the extended rows, with its values at the edges. */
struct array_source extending_mask(struct job *job, struct array_source measured);
