#include "solver/iterative.h"

#include "base/memory.h"
#include "solver/iterative/driver.h"
#include "solver/iterative/effort.h"
#include "solver/iterative/transfer.h"

#include <stdlib.h>

struct iterative {
    struct method method;
    struct iterative_request request;
    size_t halo;
    struct known_rows *known;
};

struct iterative_run {
    struct method_run run;
    struct method_progress progress;
    struct workspace workspace;
    struct method_run *start;
};

static const struct iterative *iterative_of(const struct method *method)
{
    return (const struct iterative *)method;
}

struct range iterative_scan_rows(const struct iterative_request *request, struct range rows)
{
    if (request->layers.step == 0)
        return rows;
    return (struct range){(size_t)layer_span_of(request->layers, rows.begin).low,
                          (size_t)ceil(layer_span_of(request->layers, rows.end - 1).high)};
}

/* The same rows in every view, as a rank's projections are one box. */
static struct range rows_needed(const struct method *method, struct range planes,
                                struct range frames)
{
    const struct iterative_request *request = &iterative_of(method)->request;
    const struct partition whole = {
        .setup = &request->setup, .domain = request->domain, .known = iterative_of(method)->known};
    frames = (struct range){0, request->setup.geometry->view_count};
    const struct range rows =
        iterative_scan_rows(request, partition_shadow(&whole, iterative_box(request, planes).z));
    return request->start
               ? range_hull(rows, request->start->rows_needed(request->start, planes, frames))
               : rows;
}

static struct partition partition_of(const struct method *method,
                                     const struct method_limits *limits, size_t views)
{
    const struct iterative *iterative = iterative_of(method);
    const struct iterative_request *request = &iterative->request;
    return (struct partition){
        .setup = &request->setup,
        .domain = iterative_box(
            request, (struct range){0, method->coupled ? method->planes : limits->planes}),
        .slabs = method->coupled ? limits->ranks.slabs : 1,
        .views = views,
        .sums = limits->ranks.view_ranges > 1,
        .halo = iterative->halo,
        .known = iterative->known,
        .streaming = limits->streaming,
        .roomy = limits->roomy,
    };
}

static struct footprint footprint_of(const struct method *method, const struct backend *backend,
                                     const struct method_limits *limits)
{
    const struct iterative_request *request = &iterative_of(method)->request;
    const size_t share =
        size_divide_up(request->setup.geometry->view_count, limits->ranks.view_ranges);
    const struct partition partition =
        partition_of(method, limits, size_round_up(share, method->frame_multiple));
    return workspace_footprint(request, backend, &partition);
}

static size_t bytes(const struct method *method, const struct backend *backend,
                    const struct method_limits *limits)
{
    const struct method *start = iterative_of(method)->request.start;
    return footprint_of(method, backend, limits).device +
           (start ? start->bytes(start, backend, limits) : 0);
}

static size_t host_bytes(const struct method *method, const struct backend *backend,
                         const struct method_limits *limits)
{
    return footprint_of(method, backend, limits).host;
}

static void foresee(const struct method *method, const struct method_limits *limits,
                    struct traffic *by_rank)
{
    const struct iterative_request *request = &iterative_of(method)->request;
    struct partition partition = partition_of(method, limits, 0);
    partition.domain = request->domain;
    partition.slabs = limits->ranks.slabs;
    effort_foresee(request, &partition, limits->ranks, by_rank);
}

static bool take(struct method_run *interface, const struct chunk *chunk, const float *input,
                 float *result, struct error *error)
{
    (void)result;
    struct iterative_run *run = (struct iterative_run *)interface;
    struct workspace *workspace = &run->workspace;
    if (chunk->first && !workspace->problem.coupled)
        system_move(workspace->problem.system, iterative_box(workspace->request, chunk->planes).z);
    if (chunk->first)
        workspace_begin(workspace);
    return transfer_data(workspace, chunk, input, error) &&
           (!run->start ||
            run->start->take(run->start, chunk, input, workspace->problem.x.at.values, error));
}

static bool finish(struct method_run *interface, struct range planes, float *result,
                   struct error *error)
{
    struct iterative_run *run = (struct iterative_run *)interface;
    const struct team *team = run->workspace.team;
    struct problem *problem = &run->workspace.problem;
    if (run->start &&
        !(team_agree(team, problem->backend->ops->finish(problem->backend, error), error) &&
          run->start->finish(run->start, planes, problem->x.at.values, error)))
        return false;
    const bool ok = transfer_arrays(&run->workspace, error) &&
                    driver_solve(&run->workspace, &run->progress, error) &&
                    transfer_result(&run->workspace, result, error);
    interface->kernel = system_kernel(problem->system);
    return ok;
}

static void destroy_run(struct method_run *interface)
{
    struct iterative_run *run = (struct iterative_run *)interface;
    if (run->start)
        run->start->destroy(run->start);
    workspace_destroy(&run->workspace);
    free(run->progress.misfits);
    free(run);
}

static struct method_run *start(const struct method *method, struct backend *backend,
                                const struct method_limits *limits, const struct team *team,
                                struct error *error)
{
    const struct iterative_request *request = &iterative_of(method)->request;
    struct iterative_run *run = memory_alloc(1, sizeof *run, error);
    if (!run)
        return NULL;
    run->run = (struct method_run){
        .take = take, .finish = finish, .destroy = destroy_run, .progress = &run->progress};
    const struct range frames = method_frames(method, request->setup.geometry->view_count,
                                              team->view_ranges.rank, team->view_ranges.ranks);
    const struct partition partition = partition_of(method, limits, range_length(frames));
    if (workspace_create(&run->workspace, request, backend, team, &partition, frames, error) &&
        (run->progress.misfits = memory_alloc(method->iterations + 1, sizeof(double), error)) &&
        (!request->start ||
         (run->start = request->start->start(request->start, backend, limits, team, error))))
        return &run->run;
    destroy_run(&run->run);
    return NULL;
}

static void destroy_start(const struct iterative_request *request)
{
    if (request->start)
        request->start->destroy(request->start);
}

static void destroy(struct method *method)
{
    destroy_start(&iterative_of(method)->request);
    free(iterative_of(method)->known);
    free(method);
}

size_t iterative_halo(const struct recipe *recipe)
{
    const struct solver *solver = driver_solver(recipe->algorithm);
    return solver->halo ? solver->halo(recipe) : 0;
}

struct method *iterative_method(const struct iterative_request *request, struct error *error)
{
    struct iterative *iterative = memory_alloc(1, sizeof *iterative, error);
    if (!iterative || (!request->setup.planar &&
                       !(iterative->known = memory_alloc(range_length(request->domain.z),
                                                         sizeof *iterative->known, error)))) {
        free(iterative);
        destroy_start(request);
        return NULL;
    }
    const struct recipe *recipe = &request->recipe;
    const struct box *domain = &request->domain, *kept = &request->kept;
    const size_t passes = recipe->algorithm == ALGORITHM_DART ? recipe->dart.inner_steps : 1;
    iterative->request = *request;
    iterative->halo = iterative_halo(recipe);
    iterative->method = (struct method){
        .planes = range_length(domain->z),
        .ny = range_length(kept->y),
        .nx = range_length(kept->x),
        .planar = request->setup.planar,
        .frame_multiple = request->start ? request->start->frame_multiple : 1,
        .margins = {kept->z.begin - domain->z.begin, domain->z.end - kept->z.end},
        .coupled = !request->setup.planar || iterative->halo > 0,
        .iterations = recipe->iterations,
        .sums = passes * recipe->subsets,
        .rows_needed = rows_needed,
        .bytes = bytes,
        .host_bytes = host_bytes,
        .foresee = foresee,
        .start = start,
        .destroy = destroy,
    };
    return &iterative->method;
}
