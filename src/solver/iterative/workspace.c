#include "solver/iterative/workspace.h"

#include "base/memory.h"
#include "solver/iterative/driver.h"

#include <stdlib.h>

enum { NUMBERS_A_SLICE = 3 + OWN_SUMS };

static struct vector take_if(bool needed, struct arena *arena, struct extent extent)
{
    return needed ? arena_take(arena, extent, 0) : NO_VECTOR;
}

static void lay_out(struct workspace *workspace, size_t slices, size_t rows, struct arena *arena)
{
    const struct iterative_request *request = workspace->request;
    const struct array_source *arrays = request->arrays;
    struct problem *problem = &workspace->problem;
    const struct extent volume = {slices, request->setup.grid.ny, request->setup.grid.nx};
    const struct extent data = {range_length(workspace->frames), rows,
                                request->setup.geometry->columns};
    problem->recipe = &request->recipe;
    problem->planar = request->setup.planar;
    problem->masks_volume = arrays[ARRAY_MASK].read || request->support > 0;
    problem->masks_data = arrays[ARRAY_DATA_MASK].read;
    problem->extents[SPACE_VOLUME] = volume;
    problem->extents[SPACE_DATA] = data;

    problem->x = arena_take(arena, volume, 0);
    problem->change = arena_take(arena, volume, 0);
    problem->data = arena_take(arena, data, 0);
    problem->residual = arena_take(arena, data, 0);
    problem->mask = take_if(problem->masks_volume, arena, volume);
    problem->data_mask = take_if(problem->masks_data, arena, data);
    workspace->floors = take_if(arrays[ARRAY_FLOORS].read, arena, volume);
    workspace->ceilings = take_if(arrays[ARRAY_CEILINGS].read, arena, volume);
    driver_solver(request->recipe.algorithm)->lay_out(problem, arena);
}

static size_t vector_bytes(const struct iterative_request *request,
                           const struct partition *partition, struct tiles tiles)
{
    struct workspace sizes = {
        .request = request, .problem.roomy = partition->roomy, .frames = {0, partition->views}};
    struct arena arena = {0};
    lay_out(&sizes, tiles.slices, tiles.rows, &arena);
    return arena.used * sizeof(float);
}

static size_t plane_bytes(const struct iterative_request *request, struct tiles tiles)
{
    const size_t rows = (tiles.rows + 2) * (size_t)ceil(fmax(request->layers.step, 1));
    size_t floats = 0;
    for (enum array_role role = 0; role < ARRAY_ROLES; role++)
        if (request->arrays[role].read)
            floats = size_max(floats, role == ARRAY_DATA_MASK
                                          ? rows * request->setup.geometry->columns
                                          : request->setup.grid.ny * request->setup.grid.nx);
    return floats * sizeof(float);
}

struct footprint workspace_footprint(const struct iterative_request *request,
                                     const struct backend *backend,
                                     const struct partition *partition)
{
    const struct tiles tiles = partition_tiles(partition, backend);
    struct footprint footprint = system_footprint(backend, partition, tiles);
    *(partition->streaming ? &footprint.host : &footprint.device) +=
        vector_bytes(request, partition, tiles);
    footprint.host += plane_bytes(request, tiles);
    return footprint;
}

struct range workspace_planes(const struct workspace *workspace)
{
    const struct range slab = system_slab(workspace->problem.system).z;
    const size_t first = workspace->request->domain.z.begin;
    return (struct range){slab.begin - first, slab.end - first};
}

struct range workspace_own_slices(const struct workspace *workspace)
{
    const struct comm *sharers = &workspace->team->view_ranges;
    return range_share(problem_all(workspace->problem.x), sharers->rank, sharers->ranks);
}

size_t workspace_place(const struct workspace *workspace, size_t view)
{
    const size_t subsets = workspace->request->recipe.subsets;
    return workspace->subsets[view % subsets].begin + (view - workspace->frames.begin) / subsets;
}

/* Each subset's views lie together, so that it is one range to the projectors. */
static bool create_system(struct workspace *workspace, const struct team *team,
                          const struct partition *partition, struct error *error)
{
    const size_t subsets = workspace->request->recipe.subsets;
    const struct range frames = workspace->frames;
    size_t *views = memory_alloc(partition->views, sizeof *views, error), count = 0;
    if (!views)
        return false;
    for (size_t subset = 0; subset < subsets; subset++) {
        const size_t begin = count;
        const size_t first = frames.begin + (subset + subsets - frames.begin % subsets) % subsets;
        for (size_t view = first; view < frames.end; view += subsets)
            views[count++] = view;
        workspace->subsets[subset] = (struct range){begin, count};
    }
    struct problem *problem = &workspace->problem;
    problem->system = system_create(problem->backend, team, partition, views, error);
    free(views);
    return problem->system;
}

static bool create_numbers(struct workspace *workspace, size_t slices, struct error *error)
{
    struct problem *problem = &workspace->problem;
    double *numbers = workspace->numbers =
        memory_alloc(NUMBERS_A_SLICE * slices, sizeof *numbers, error);
    if (!numbers)
        return false;
    problem->norms = numbers;
    problem->misfits = numbers += slices;
    problem->live = numbers += slices;
    for (size_t i = 0; i < OWN_SUMS; i++)
        problem->sums[i] = numbers += slices;
    return (problem->gains_staged = memory_alloc(slices, sizeof(float), error)) &&
           (problem->gains = backend_alloc(problem->backend, GAINS * slices, sizeof(float), error));
}

static float ray_density(const struct xray_setup *setup)
{
    const struct view *view = setup->geometry->views;
    const double shadow = setup->grid.voxel * geometry_magnification(setup->geometry, 0);
    return (float)(shadow * shadow / vec3_length(vec3_cross(view->column_step, view->row_step)));
}

bool workspace_create(struct workspace *workspace, const struct iterative_request *request,
                      struct backend *backend, const struct team *team,
                      const struct partition *partition, struct range frames, struct error *error)
{
    const size_t subsets = request->recipe.subsets;
    const struct tiles tiles = partition_tiles(partition, backend);
    *workspace = (struct workspace){
        .request = request,
        .team = team,
        .problem = {.backend = backend,
                    .roomy = partition->roomy,
                    .coupled = team_is_coupled(team),
                    .has_start = request->start || request->arrays[ARRAY_START].read,
                    .scan_views = request->setup.geometry->view_count,
                    .ray_density = ray_density(&request->setup)},
        .frames = frames,
        .kind = partition->streaming ? MEMORY_STAGING : MEMORY_DEVICE,
    };
    struct problem *problem = &workspace->problem;
    return (problem->subsets = workspace->subsets =
                memory_alloc(subsets, sizeof(struct range), error)) &&
           (problem->order = memory_alloc(subsets, sizeof *problem->order, error)) &&
           create_numbers(workspace, tiles.slices, error) &&
           create_system(workspace, team, partition, error) &&
           (workspace->plane =
                backend->ops->alloc(backend, MEMORY_STAGING, plane_bytes(request, tiles), error)) &&
           (workspace->vectors = backend->ops->alloc(
                backend, workspace->kind, vector_bytes(request, partition, tiles), error));
}

void workspace_destroy(struct workspace *workspace)
{
    struct problem *problem = &workspace->problem;
    struct backend *backend = problem->backend;
    if (workspace->vectors)
        backend->ops->release(backend, workspace->kind, workspace->vectors);
    if (workspace->plane)
        backend->ops->release(backend, MEMORY_STAGING, workspace->plane);
    system_destroy(problem->system);
    backend_release(backend, problem->gains);
    free(problem->gains_staged);
    free(problem->order);
    free(problem->history);
    free(workspace->numbers);
    free(workspace->subsets);
}

void workspace_begin(struct workspace *workspace)
{
    const struct iterative_request *request = workspace->request;
    struct problem *problem = &workspace->problem;
    const struct box slab = system_slab(problem->system);
    struct arena arena = {.memory = workspace->vectors};
    lay_out(workspace, range_length(slab.z), range_length(system_rows(problem->system)), &arena);
    problem->place =
        (struct slab_place){slab.z.begin - request->domain.z.begin, range_length(slab.x),
                            range_length(slab.y), range_length(request->domain.z)};
    problem->skipped_slices = request->domain.z.begin;
    problem->freedom = (struct freedom){.mask = problem->mask.at,
                                        .lowest = request->recipe.lowest,
                                        .highest = request->recipe.highest,
                                        .floors = workspace->floors.at,
                                        .ceilings = workspace->ceilings.at};
}
