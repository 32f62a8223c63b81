/* Places a job's detector and its grid. */
#pragma once

#include "pipeline/job.h"

/* For a volume that is to be projected: takes the grid from it, and plans a scan that covers it. */
bool framing_face_volume(struct job *job, struct error *error);

/* Fills in the geometry, the trajectory, the grid and the box. */
bool framing_settle(struct job *job, struct error *error);
