/* What the launcher, such as mpirun or srun, has told this process. It is known before MPI starts.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* 0 for a process that runs alone. */
size_t launch_rank(void);

/* Sets the variables that MPI reads as it starts. */
void launch_prepare(void);

/* Refuses processes that were started together, if MPI's world of `ranks` has left each alone. */
bool launch_check(size_t ranks, struct error *error);
