/* The discrete algebraic reconstruction technique. Each round segments the volume, fixes the voxels
 * that are sure of their level, fits the others to the data, and smooths. */
#include "solver/iterative/sweep.h"

enum { SEGMENTED = SWEEP_VECTORS, FREE };

static size_t halo(const struct recipe *recipe)
{
    return (size_t)neighbourhood_depth(recipe->dart.around);
}

static void lay_out(struct problem *problem, struct arena *arena)
{
    sweep_lay_out(problem, arena, SWEEP_ADDS, true);
    problem->own[SEGMENTED] =
        arena_take(arena, problem->extents[SPACE_VOLUME], halo(problem->recipe));
    problem->own[FREE] = arena_take(arena, problem->extents[SPACE_VOLUME], 0);
}

static bool fit(struct problem *problem, struct vector mask, size_t first_pass, size_t passes,
                struct error *error)
{
    bool ok = sweep_weigh_rows(problem, mask, error);
    for (size_t pass = first_pass; ok && pass < first_pass + passes; pass++)
        ok = sweep(problem, SWEEP_ADDS, mask, pass, error) &&
             (pass > first_pass || problem_sum_misfits(problem, error));
    return ok;
}

static bool start(struct problem *problem, struct error *error)
{
    return sweep_weigh_columns(problem, error) &&
           (problem->resumes ||
            fit(problem, problem->mask, 0, problem->recipe->dart.first_steps, error));
}

static bool segment(const struct problem *problem, struct vector to, struct error *error)
{
    const struct segment_map map = {to.at, problem->x.at, problem->mask.at,
                                    problem->recipe->dart.levels};
    return map_segment(problem->backend, &map, to.extent, error);
}

static bool fill_halo(const struct problem *problem, struct vector vector, struct error *error)
{
    return system_send_halo(problem->system, vector, error) &&
           system_receive_halo(problem->system, vector, error);
}

/* A voxel draws by its place in the grid, whichever slices are solved. */
static size_t first_draw(const struct problem *problem)
{
    return noise_stream(~problem->recipe->seed, problem->iteration) +
           problem->skipped_slices * problem->place.ny * problem->place.nx;
}

static bool release(const struct problem *problem, struct error *error)
{
    const struct dart_recipe *dart = &problem->recipe->dart;
    const struct vector segmented = problem->own[SEGMENTED];
    const struct release_map map = {.free = problem->own[FREE].at,
                                    .x = problem->x.at,
                                    .segmented = segmented.at,
                                    .mask = problem->mask.at,
                                    .live = problem->freedom.live,
                                    .place = problem->place,
                                    .around = dart->around,
                                    .threshold = dart->threshold,
                                    .random_share = dart->random_share,
                                    .stream = first_draw(problem)};
    return segment(problem, segmented, error) && fill_halo(problem, segmented, error) &&
           map_release(problem->backend, &map, segmented.extent, error);
}

static bool smooth(const struct problem *problem, struct error *error)
{
    const struct dart_recipe *dart = &problem->recipe->dart;
    const struct vector copy = problem->own[SEGMENTED];
    const struct smooth_map map = {problem->x.at,   copy.at,
                                   problem->place,  {dart->around.connectivity, 1},
                                   dart->smoothing, problem->freedom};
    return vector_copy(problem->backend, copy, problem->x, false, error) &&
           fill_halo(problem, copy, error) &&
           map_smooth(problem->backend, &map, copy.extent, error);
}

static bool step(struct problem *problem, struct error *error)
{
    const struct dart_recipe *dart = &problem->recipe->dart;
    const size_t passes_done = dart->first_steps + problem->iteration * dart->inner_steps;
    return release(problem, error) &&
           fit(problem, problem->own[FREE], passes_done, dart->inner_steps, error) &&
           smooth(problem, error);
}

static bool conclude(struct problem *problem, struct error *error)
{
    return segment(problem, problem->x, error);
}

const struct solver dart_solver = {halo, lay_out, start, step, conclude, NULL};
