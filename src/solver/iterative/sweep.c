#include "solver/iterative/sweep.h"

enum { MOST_KEPT_SUBSETS = 64 };

static struct extent subset_extent(const struct problem *problem)
{
    return problem_weights_extent(problem, SPACE_VOLUME, problem->masks_data);
}

bool sweep_keeps_weights(size_t subsets, bool cheap)
{
    return subsets == 1 || (cheap && subsets <= MOST_KEPT_SUBSETS);
}

static bool keeps_weights(const struct problem *problem)
{
    const bool thin = problem->planar && !problem->masks_data;
    return sweep_keeps_weights(problem->recipe->subsets, thin || problem->roomy);
}

void sweep_lay_out(struct problem *problem, struct arena *arena, enum sweep_rule rule, bool masked)
{
    struct extent columns = subset_extent(problem);
    if (keeps_weights(problem))
        columns.planes *= problem->recipe->subsets;
    problem->own[COLUMN_WEIGHTS] = arena_take(arena, columns, 0);
    if (rule == SWEEP_ADDS)
        problem->own[ROW_WEIGHTS] =
            arena_take(arena, problem_weights_extent(problem, SPACE_DATA, masked), 0);
    else
        problem->own[MISFITS] = arena_take(arena, problem->extents[SPACE_DATA], 0);
}

static struct vector column_weights(const struct problem *problem, size_t subset)
{
    const struct extent extent = subset_extent(problem);
    const size_t before = keeps_weights(problem) ? subset * extent_size(extent) : 0;
    return vector_in(problem->own[COLUMN_WEIGHTS].at.values + before, extent);
}

/* Where rays cross slices, rounding at a shadow's edge depends on the split. Steps fade out there,
 * or it would decide between a full step and none. `unit` is the sum for one voxel in one view. */
static bool invert(const struct problem *problem, struct vector sums, float unit,
                   struct error *error)
{
    const float fades_under = 0.05F;
    const struct invert_map map = {sums.at, 1, 0, problem->planar ? 0 : fades_under * unit};
    return map_invert(problem->backend, &map, sums.extent, error);
}

static bool weigh_subset(struct problem *problem, size_t subset, struct error *error)
{
    const struct vector weights = column_weights(problem, subset);
    return problem_column_sums(problem, problem->subsets[subset], weights, error) &&
           invert(problem, weights, problem->ray_density, error);
}

bool sweep_weigh_columns(struct problem *problem, struct error *error)
{
    bool ok = true;
    for (size_t subset = 0; ok && keeps_weights(problem) && subset < problem->recipe->subsets;
         subset++)
        ok = weigh_subset(problem, subset, error);
    return ok;
}

bool sweep_weigh_rows(struct problem *problem, struct vector mask, struct error *error)
{
    const struct vector weights = problem->own[ROW_WEIGHTS];
    return problem_row_sums(problem, mask, weights, error) && invert(problem, weights, 1, error);
}

static void choose_order(const struct recipe *recipe, size_t pass, size_t *order)
{
    for (size_t i = 0; i < recipe->subsets; i++) {
        const double random = (noise_value(noise_stream(recipe->seed, pass) + i) + 1.0) / 2;
        const size_t place = recipe->shuffles ? (size_t)(random * (double)(i + 1)) : i;
        order[i] = order[place];
        order[place] = recipe->order ? recipe->order[i] : i;
    }
}

/* These two leave what is to be back projected in the residual. */
static bool weigh_residual(struct problem *problem, struct range views, struct error *error)
{
    const struct vector residual = vector_planes(problem->residual, views);
    return problem_residual(problem, views, problem->x, error) &&
           vector_combine(problem->backend, residual, 1, residual, 0, NO_VECTOR,
                          vector_planes(problem->own[ROW_WEIGHTS], views), error);
}

/* Without a background, a voxel whose rays are all empty falls to 0 or to a rounding error, and
 * only the second can grow back. A ray that grazes the volume would magnify rounding too. */
static struct gain background(const struct problem *problem)
{
    const float share = 1e-3F; /* of the even level's projection */
    return problem_gain(problem, LEVEL_GAIN, SPACE_DATA, share * (float)problem->place.ny);
}

static bool divide_data(struct problem *problem, struct range views, struct error *error)
{
    const struct vector ratios = vector_planes(problem->residual, views);
    const struct ratio_map map = {ratios.at, vector_planes(problem->own[MISFITS], views).at,
                                  vector_planes(problem->data, views).at,
                                  vector_planes(problem->data_mask, views).at, background(problem)};
    return system_forward(problem->system, views, problem->x, problem->residual, error) &&
           map_ratio(problem->backend, &map, ratios.extent, error) &&
           system_multiply(problem->system, views, problem->own[MISFITS], problem->own[MISFITS],
                           error);
}

static bool is_free(const struct freedom *freedom)
{
    return !freedom->mask.values && !freedom->live.values && !freedom->floors.values &&
           !freedom->ceilings.values && freedom->lowest == -INFINITY &&
           freedom->highest == INFINITY;
}

/* Back projects the residual and moves x by it. If nothing restrains x, that is one pass. */
static bool advance(struct problem *problem, enum sweep_rule rule, struct vector mask,
                    size_t subset, struct error *error)
{
    const struct range views = problem->subsets[subset];
    const struct vector weights = column_weights(problem, subset);
    struct advance_map map = {.x = problem->x.at,
                              .change = problem->change.at,
                              .weight = weights.at,
                              .relaxation = problem->recipe->relaxation,
                              .multiplies = rule == SWEEP_MULTIPLIES,
                              .freedom = problem->freedom};
    map.freedom.mask = mask.at;
    if (rule == SWEEP_ADDS && is_free(&map.freedom) && !problem->masks_data &&
        system_can_add_back(problem->system))
        return system_add_back(problem->system, views, problem->residual, map.relaxation, weights,
                               problem->x, error);
    return system_back(problem->system, views, problem->residual, problem->change, error) &&
           map_advance(problem->backend, &map, problem->x.extent, error);
}

bool sweep(struct problem *problem, enum sweep_rule rule, struct vector mask, size_t pass,
           struct error *error)
{
    const struct recipe *recipe = problem->recipe;
    choose_order(recipe, pass, problem->order);
    for (size_t i = 0; i < recipe->subsets; i++) {
        const size_t subset = problem->order[i];
        const struct range views = problem->subsets[subset];
        if (!problem_may_go_on(problem, error) ||
            !(keeps_weights(problem) || weigh_subset(problem, subset, error)) ||
            !(rule == SWEEP_ADDS ? weigh_residual : divide_data)(problem, views, error) ||
            !advance(problem, rule, mask, subset, error))
            return false;
    }
    return true;
}
