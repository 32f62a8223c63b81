/* Expectation maximisation, which with several subsets is OSEM. */
#include "solver/iterative/sweep.h"

/* A given start is raised to this share of the even level, so that no voxel is stuck at zero. */
static const float LEAST_SHARE = 1e-2F;

static void lay_out(struct problem *problem, struct arena *arena)
{
    sweep_lay_out(problem, arena, SWEEP_MULTIPLIES, false);
}

/* The even level is one whose projections are about as large as the data. */
static bool start(struct problem *problem, struct error *error)
{
    const struct slab_place place = problem->place;
    const size_t rays = problem->scan_views * place.nx * (problem->coupled ? place.nz : 1);
    double *levels = problem->sums[0];
    for (size_t slice = 0; slice < problem->x.extent.planes; slice++)
        levels[slice] = sqrt(problem->norms[slice] / (double)rays) / (double)place.ny;

    const struct vector seen =
        vector_in(problem->change.at.values,
                  problem_weights_extent(problem, SPACE_VOLUME, problem->masks_data));
    const struct lift_map lift = {
        problem->x.at, seen.at, problem->mask.at,
        problem_gain(problem, LEVEL_GAIN, SPACE_VOLUME, problem->has_start ? LEAST_SHARE : 1)};
    return problem_gains(problem, LEVEL_GAIN, levels, error) &&
           problem_column_sums(problem, problem_all(problem->data), seen, error) &&
           map_lift(problem->backend, &lift, problem->x.extent, error) &&
           sweep_weigh_columns(problem, error);
}

static bool step(struct problem *problem, struct error *error)
{
    return sweep(problem, SWEEP_MULTIPLIES, problem->mask, problem->iteration, error) &&
           problem_sum_misfits(problem, error);
}

const struct solver em_solver = {.lay_out = lay_out, .start = start, .step = step};
