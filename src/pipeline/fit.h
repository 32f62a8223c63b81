/* Sizes blocks, chunks and threads to the memory, on a given grid of ranks. */
#pragma once

#include "pipeline/plan.h"

/* Gives the smallest plan if none fits. */
struct plan fit_plan(const struct job *job, const struct machine *machine, struct rank_grid ranks);

/* The same from a few of the ranks, which is quick, and enough for comparing grids. */
struct plan fit_estimate(const struct job *job, const struct machine *machine,
                         struct rank_grid ranks);

bool fit_is_within(const struct plan *plan, const struct machine *machine);

/* Whether a roomy method is worth what it adds: speed may take a quarter of a budget. */
bool fit_can_spare(size_t budget, size_t plain_bytes, size_t roomy_bytes);
