#include "pipeline/bench.h"

#include "base/clock.h"
#include "base/order.h"
#include "pipeline/bench_error.h"
#include "pipeline/fit.h"
#include "solver/fbp.h"
#include "solver/iterative.h"

#include <stdlib.h>

/* After a warm-up, a case repeats until it has had its time or its runs. */
enum { FEWEST_RUNS = 3, MOST_RUNS = 15 };
static const double CASE_SECONDS = 0.5;

/* An iteration's time is what so many more of them add to a solve. */
enum { TIMED_ITERATIONS = 8 };

struct bench {
    struct backend *backend;
    size_t budget; /* of the device's memory */
    enum bench_work work;
    struct bench_scan scan;
    struct geometry geometry;
    struct xray_setup setup;
    struct xray_part part;
    float *volume, *projections;

    struct xray *xray; /* for the bare operators */

    struct trajectory trajectory; /* for the others */
    struct team team;
    struct method *method;
    struct method_run *run;
};

static bool start_method(struct bench *bench, struct method *method, struct error *error)
{
    bench->method = method;
    if (!method)
        return false;
    const struct method_limits plain = {.ranks = {1, 1},
                                        .planes = bench->scan.slices,
                                        .frames = bench->scan.views,
                                        .rows = bench->scan.rows};
    struct method_limits roomy = plain;
    roomy.roomy = true;
    struct backend *backend = bench->backend;
    const bool spare = fit_can_spare(bench->budget, method->bytes(method, backend, &plain),
                                     method->bytes(method, backend, &roomy));
    bench->run = method->start(method, backend, spare ? &roomy : &plain, &bench->team, error);
    return bench->run;
}

static void stop_method(struct bench *bench)
{
    if (bench->run)
        bench->run->destroy(bench->run);
    if (bench->method)
        bench->method->destroy(bench->method);
    bench->run = NULL;
    bench->method = NULL;
}

static bool start_fbp(struct bench *bench, struct error *error)
{
    const struct fbp_request request = {.geometry = &bench->geometry,
                                        .trajectory = &bench->trajectory,
                                        .grid = bench->setup.grid,
                                        .box = bench->part.box};
    return trajectory_analyze(&bench->trajectory, &bench->geometry, error) &&
           start_method(bench, fbp_method(&request, error), error);
}

static struct method *create_solver(const struct bench *bench, const struct bench_case *test,
                                    size_t iterations, struct error *error)
{
    const struct iterative_request request = {.recipe = {.algorithm = test->algorithm,
                                                         .iterations = iterations,
                                                         .relaxation = 1,
                                                         .lowest = -INFINITY,
                                                         .highest = INFINITY,
                                                         .lambda = 1,
                                                         .subsets = test->subsets},
                                              .setup = bench->setup,
                                              .domain = bench->part.box,
                                              .given = bench->part.box,
                                              .kept = bench->part.box};
    return iterative_method(&request, error);
}

static float *upload_noise(struct backend *backend, size_t rows, size_t columns,
                           struct error *error)
{
    const struct noise_map noise = {backend_alloc(backend, rows * columns, sizeof(float), error),
                                    columns};
    if (noise.values && map_noise(backend, &noise, (struct extent){1, rows, columns}, error))
        return noise.values;
    backend_release(backend, noise.values);
    return NULL;
}

static bool set_up(struct bench *bench, struct error *error)
{
    const struct bench_scan *scan = &bench->scan;
    const size_t side = scan->side;
    if (!bench_scan_geometry(scan, &bench->geometry, error) ||
        !(bench->volume = upload_noise(bench->backend, scan->slices * side, side, error)) ||
        !(bench->projections = upload_noise(bench->backend, scan->views * scan->rows, side, error)))
        return false;
    bench->setup = xray_setup(&bench->geometry, (struct grid){side, side, scan->slices, 1},
                              (struct supersampling){0});
    bench->part = (struct xray_part){.box = {{0, side}, {0, side}, {0, scan->slices}},
                                     .views = {0, scan->views},
                                     .rows = {0, scan->rows},
                                     .scale = 1,
                                     .weights = BACK_LINEAR};
    if (bench->work == BENCH_FILTERED)
        return start_fbp(bench, error);
    const struct projection_size size = {scan->views, scan->rows, side, side, side, scan->slices};
    bench->xray =
        xray_create(bench->backend, &bench->setup, bench->work != BENCH_BACK, size, error);
    return bench->xray;
}

static void tear_down(struct bench *bench)
{
    stop_method(bench);
    team_destroy(&bench->team);
    trajectory_destroy(&bench->trajectory);
    xray_destroy(bench->xray);
    backend_release(bench->backend, bench->volume);
    backend_release(bench->backend, bench->projections);
    geometry_destroy(&bench->geometry);
}

static bool work_once(void *context, struct error *error)
{
    const struct bench *bench = context;
    const struct xray_part *part = &bench->part;
    if (bench->work == BENCH_FORWARD)
        return xray_forward(bench->xray, part, bench->volume, bench->projections, error);
    if (bench->work == BENCH_BACK)
        return xray_back(bench->xray, part, bench->projections, bench->volume, error);
    const struct chunk chunk = {part->box.z, part->views, part->rows, true};
    return bench->run->take(bench->run, &chunk, bench->projections, bench->volume, error) &&
           bench->run->finish(bench->run, chunk.planes, bench->volume, error);
}

static bool time_once(struct backend *backend, bench_function *work, void *context, double *seconds,
                      struct error *error)
{
    double mark = clock_seconds();
    const bool ok = work(context, error) && backend->ops->finish(backend, error);
    *seconds = clock_lap(&mark);
    return ok;
}

bool bench_time(struct backend *backend, bench_function *work, void *context, double *median,
                struct error *error)
{
    double seconds[MOST_RUNS], total = 0;
    if (!time_once(backend, work, context, median, error))
        return false;
    size_t runs = 0;
    for (; runs < FEWEST_RUNS || (runs < MOST_RUNS && total < CASE_SECONDS);
         total += seconds[runs++])
        if (!time_once(backend, work, context, &seconds[runs], error))
            return false;
    order_doubles(seconds, runs);
    *median = seconds[runs / 2];
    return true;
}

/* Leaves a forward projection of noise, whose error stands for the solver's. */
static bool time_iteration(struct bench *bench, const struct bench_case *test, double *seconds,
                           struct error *error)
{
    double solves[2];
    for (size_t i = 0; i < LENGTH_OF(solves); i++) {
        const bool ok =
            start_method(bench, create_solver(bench, test, 1 + i * TIMED_ITERATIONS, error),
                         error) &&
            bench_time(bench->backend, work_once, bench, &solves[i], error);
        stop_method(bench);
        if (!ok)
            return false;
    }
    *seconds = (solves[1] - solves[0]) / TIMED_ITERATIONS;
    const struct noise_map noise = {bench->volume, bench->scan.side};
    const struct extent volume = {1, bench->scan.slices * bench->scan.side, bench->scan.side};
    bench->work = BENCH_FORWARD;
    return map_noise(bench->backend, &noise, volume, error) &&
           time_once(bench->backend, work_once, bench, solves, error);
}

bool bench_run(const struct comm *comm, const struct machine *machine,
               const struct bench_case *test, struct bench_result *result, struct error *error)
{
    struct backend *backend = machine->backend;
    struct bench bench = {
        .backend = backend,
        .budget = machine_has_gpu(machine) ? machine->gpu_bytes : machine->host_bytes,
        .work = test->work,
        .scan = backend->device == DEVICE_CUDA ? *test->scan : bench_scan_for_cpu(*test->scan),
    };
    double seconds = 0;
    const bool iterates = test->work == BENCH_ITERATION;
    const bool coupled = test->algorithm == ALGORITHM_TV || test->scan->beam == BEAM_CONE;
    const struct rank_grid nobody = {0, 1}; /* which leaves each rank in a team of its own */
    const bool ok =
        team_create(&bench.team, comm, nobody, coupled, backend, TRANSPORT_MPI, error) &&
        comm_agree(comm, set_up(&bench, error), error) &&
        comm_agree(comm,
                   iterates ? time_iteration(&bench, test, &seconds, error)
                            : bench_time(backend, work_once, &bench, &seconds, error),
                   error) &&
        comm_agree(comm,
                   bench_error(backend, &bench.setup, &bench.part, bench.work,
                               bench.work == BENCH_FORWARD ? bench.projections : bench.volume,
                               machine->threads, &result->error, error),
                   error);
    if (ok) {
        const struct bench_scan *scan = &bench.scan;
        const size_t updates = scan->side * scan->side * scan->slices * scan->views * comm->ranks;
        comm_max_doubles(comm, &seconds, 1);
        result->rate = (double)updates / seconds / 1e9;
        result->kernel = bench.run ? bench.run->kernel : xray_kernel(bench.xray);
    }
    tear_down(&bench);
    return ok;
}
