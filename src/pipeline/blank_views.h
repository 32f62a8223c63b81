/* Views, parts of views and rows that show no beam, which would pass for metal or for air. */
#pragma once

#include "pipeline/job.h"

/* Refuses the scan if the rows that were corrected show any. A rank without work has no corrector.
 * Collective; the ranks agree on the result. */
bool blank_views_check(const struct job *job, const struct comm *comm,
                       const struct corrector *corrector, struct error *error);
