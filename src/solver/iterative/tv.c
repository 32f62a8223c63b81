/* Minimises |s (A x - p)|^2 / 2 + lambda TV(x) by Chambolle and Pock's primal-dual method. */
#include "solver/iterative/problem.h"

enum { AHEAD, DATA_DUAL, PRIMAL_STEPS, DUALS };

/* The data's dual forgets this share of itself in a step, and so acts as momentum. */
static const float DATA_STEP = 0.1F;

/* The gradient's share of the room for steps, beside the data's. */
static const float GRADIENT_SHARE = 0.25F;

/* The squared norm of the gradient in three dimensions is below this. */
static const float GRADIENT_BOUND = 12;

static size_t halo(const struct recipe *recipe)
{
    (void)recipe;
    return 1;
}

static void lay_out(struct problem *problem, struct arena *arena)
{
    const struct extent volume = problem->extents[SPACE_VOLUME];
    const bool masked = problem->masks_volume || problem->masks_data;
    problem->own[AHEAD] = arena_take(arena, volume, 1);
    problem->own[DATA_DUAL] = arena_take(arena, problem->extents[SPACE_DATA], 0);
    problem->own[PRIMAL_STEPS] =
        arena_take(arena, problem_weights_extent(problem, SPACE_VOLUME, masked), 0);
    for (size_t axis = 0; axis < GRADIENT_AXES; axis++)
        problem->own[DUALS + axis] = arena_take(arena, volume, axis == 0);
}

/* B A 1 is about views x width. */
static float gradient_step(const struct problem *problem)
{
    return GRADIENT_SHARE * DATA_STEP * (float)(problem->scan_views * problem->place.nx) /
           GRADIENT_BOUND;
}

/* The method converges if 1 / step is at least DATA_STEP B s A + the gradient's part, and as no
 * weight is negative, the row sums of that matrix bound it. */
static bool choose_steps(struct problem *problem, struct error *error)
{
    const struct vector steps = problem->own[PRIMAL_STEPS];
    const bool masked = problem->masks_volume || problem->masks_data;
    const struct vector lengths =
        vector_in(problem->residual.at.values, problem_weights_extent(problem, SPACE_DATA, masked));
    const struct invert_map invert = {steps.at, DATA_STEP, GRADIENT_BOUND * gradient_step(problem),
                                      0};
    return problem_row_sums(problem, problem->mask, lengths, error) &&
           vector_combine(problem->backend, lengths, 1, lengths, 0, NO_VECTOR, problem->data_mask,
                          error) &&
           system_back(problem->system, problem_all(lengths), lengths, steps, error) &&
           map_invert(problem->backend, &invert, steps.extent, error);
}

static bool start(struct problem *problem, struct error *error)
{
    bool ok = choose_steps(problem, error) &&
              vector_copy(problem->backend, problem->own[AHEAD], problem->x, false, error) &&
              vector_fill(problem->backend, problem->own[DATA_DUAL], 0, error);
    for (size_t axis = 0; ok && axis < GRADIENT_AXES; axis++)
        ok = vector_fill(problem->backend, problem->own[DUALS + axis], 0, error);
    return ok;
}

static bool step(struct problem *problem, struct error *error)
{
    struct backend *backend = problem->backend;
    struct system *system = problem->system;
    const struct vector *duals = problem->own + DUALS, ahead = problem->own[AHEAD];
    const struct vector data_dual = problem->own[DATA_DUAL];
    const struct range views = problem_all(data_dual);
    const struct tv_dual_map dual = {{duals[0].at, duals[1].at, duals[2].at},
                                     ahead.at,
                                     problem->place,
                                     gradient_step(problem),
                                     problem->recipe->lambda};
    const struct tv_primal_map primal = {.x = problem->x.at,
                                         .ahead = ahead.at,
                                         .pull = problem->change.at,
                                         .step = problem->own[PRIMAL_STEPS].at,
                                         .dual = {duals[0].at, duals[1].at, duals[2].at},
                                         .place = problem->place,
                                         .freedom = problem->freedom};
    return system_send_halo(system, ahead, error) &&
           problem_residual(problem, views, ahead, error) &&
           system_receive_halo(system, ahead, error) &&
           vector_combine(backend, data_dual, 1 / (1 + DATA_STEP), data_dual,
                          -DATA_STEP / (1 + DATA_STEP), problem->residual, NO_VECTOR, error) &&
           map_tv_dual(backend, &dual, ahead.extent, error) &&
           system_send_halo(system, duals[0], error) &&
           system_back(system, views, data_dual, problem->change, error) &&
           system_receive_halo(system, duals[0], error) &&
           map_tv_primal(backend, &primal, ahead.extent, error) &&
           problem_sum_misfits(problem, error);
}

static struct carried carried(const struct problem *problem)
{
    const struct vector *own = problem->own;
    return (struct carried){{own[AHEAD], own[DUALS], own[DUALS + 1], own[DUALS + 2]},
                            own[DATA_DUAL],
                            1 + GRADIENT_AXES,
                            true};
}

const struct solver tv_solver = {
    .halo = halo, .lay_out = lay_out, .start = start, .step = step, .carried = carried};
