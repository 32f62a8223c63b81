/* The buffers and the memory that a plan's cuts need. */
#pragma once

#include "pipeline/plan.h"

/* Fills in the plan's sizes and totals from its cuts, its movers and its streaming. */
void needs_weigh(struct plan *plan, const struct job *job, const struct machine *machine);

/* Sizes the pieces, and returns the host memory of one reading and one writing thread. */
size_t needs_size_pieces(struct plan *plan, const struct job *job);

/* Once the cuts are final: the threads that inflate, and whether their rows stay in memory. */
void needs_add_reslice(struct plan *plan, const struct job *job, const struct machine *machine);
