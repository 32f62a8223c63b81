/* A pass over the subsets of views, which SIRT, SART, EM and DART have in common. In each subset,
 *
 *     x += relaxation m inv(B s) B(s inv(A m) (p - A x)),  or
 *     x *= inv(B s) B(s (p + b) inv(A x + b)),  with a small background b. */
#pragma once

#include "solver/iterative/problem.h"

/* The passes with which CGLS fills a margin. */
enum { MARGIN_STEPS = 10 };

/* The first of a solver's own vectors. */
enum { COLUMN_WEIGHTS, ROW_WEIGHTS, MISFITS, SWEEP_VECTORS };

/* A sweep that multiplies finds the even level in this slot of the gains. */
enum { LEVEL_GAIN = 1 };

enum sweep_rule { SWEEP_ADDS, SWEEP_MULTIPLIES };

/* Whether each subset's column weights are kept, or worked out again in each pass. `cheap`: they
 * are those of one slice, or there is memory to spare. */
bool sweep_keeps_weights(size_t subsets, bool cheap);

/* `masked`: whether any mask that the sweep will be given differs from slice to slice. */
void sweep_lay_out(struct problem *problem, struct arena *arena, enum sweep_rule rule, bool masked);

/* Once, and then again for each new mask, before a sweep that adds. */
bool sweep_weigh_columns(struct problem *problem, struct error *error);
bool sweep_weigh_rows(struct problem *problem, struct vector mask, struct error *error);

/* `pass` picks the random order. It leaves the squared residuals for problem_sum_misfits. */
bool sweep(struct problem *problem, enum sweep_rule rule, struct vector mask, size_t pass,
           struct error *error);
