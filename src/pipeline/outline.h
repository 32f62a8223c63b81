/* Where the survey shows the sample, against the job's geometry and grid. */
#pragma once

#include "pipeline/job.h"

struct outline {
    double reach;     /* the furthest from the axis that a ray meets the sample */
    bool too_tall;    /* the sample reaches past the first or last row */
    bool beyond_grid; /* the sample shows in rows on which no voxel falls */
};

struct outline outline_measure(const struct job *job);
