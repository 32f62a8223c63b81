#include "pipeline/hologram.h"

#include "base/clock.h"
#include "base/memory.h"
#include "hologram/field.h"
#include "hologram/propagate.h"
#include "hologram/share.h"
#include "io/ply.h"
#include "pipeline/hologram_results.h"

#include <stdlib.h>
#include <string.h>

/* Costs a second, on the low side. The first round goes by them, and soon gives way to timings. */
static const double GPU_SPEED = 1e11, THREAD_SPEED = 2e8, GUESS_SECONDS = 0.01;

static bool settle_output(struct hologram_run *run, struct error *error)
{
    const struct hologram_settings *asked = &run->settings->hologram;
    bool is_field;
    if (!hologram_path_is_field(run->settings->output, &is_field, error))
        return false;
    if (is_field && run->modulator.modulation)
        return BAD_INPUT(error, "--encoding is for a modulator's picture; end the output in .png");
    const size_t colours = run->optics.wavelengths.count;
    run->description = (struct hologram_description){
        .optics = &run->optics,
        .pictures = is_field ? 0 : (run->modulator.no_merge ? colours : 1),
        .has_focus = asked->depths.count > 0,
    };
    run->description.bytes = results_disk_bytes(run);
    return true;
}

/* Collective. Only rank 0 reads, so the cloud may come through a pipe. */
static bool load_cloud(struct hologram_run *run, struct error *error)
{
    const struct comm *comm = run->comm;
    const char *path = run->settings->input.path;
    struct cloud *cloud = &run->cloud;
    bool ok = comm->rank > 0 || ply_read(path, cloud, error);
    if (ok && !scene_check_cloud(&run->optics, cloud, error)) {
        error_prefix(error, "%s", path);
        ok = false;
    }
    if (!comm_agree(comm, ok, error))
        return false;
    comm_broadcast(comm, &cloud->count, sizeof cloud->count);
    if (comm->rank > 0)
        cloud->points = memory_alloc(cloud->count, sizeof *cloud->points, error);
    if (!comm_agree(comm, cloud->points, error))
        return false;
    comm_broadcast(comm, cloud->points, cloud->count * sizeof *cloud->points);
    return true;
}

static bool check_budget(size_t needed, size_t budget, const char *option, struct error *error)
{
    return needed <= budget ||
           BAD_INPUT(error, "this hologram needs %s for each rank, but %s allows %s",
                     memory_size_text(needed).text, option, memory_size_text(budget).text);
}

static bool fit_memory(struct hologram_run *run, struct error *error)
{
    const struct machine *machine = &run->machine;
    const struct optics *optics = &run->optics;
    const bool propagates =
        run->description.has_focus || run->modulator.modulation == MODULATION_SIDE_BAND;
    const size_t sources = run->cloud.count * sizeof(struct wave_source);
    const size_t on_both = sources + (propagates ? propagate_bytes(optics) : 0) +
                           (machine->ranks > 1 ? reducer_bytes() : 0);
    const size_t device = on_both + field_bytes(optics);
    const size_t host = on_both + run->cloud.count * (sizeof(struct point) + sizeof(double)) +
                        optics_pixels(optics) * optics_complex_bytes(optics) +
                        results_host_bytes(run);
    if (machine->backend->device == DEVICE_CPU) {
        run->spare_bytes = machine->host_bytes - host - device;
        return check_budget(host + device, machine->host_bytes, "--memory", error);
    }
    run->spare_bytes = machine->gpu_bytes - device;
    return check_budget(host, machine->host_bytes, "--memory", error) &&
           check_budget(device, machine->gpu_bytes, "the GPU, or --gpu-memory,", error);
}

bool hologram_open(struct hologram_run *run, const struct comm *comm,
                   const struct settings *settings, struct error *error)
{
    const struct hologram_settings *asked = &settings->hologram;
    *run = (struct hologram_run){comm, settings, asked->optics, .modulator = asked->modulator};
    run->modulator.flip_columns = asked->flip & FLIP_COLUMNS;
    run->modulator.flip_rows = asked->flip & FLIP_ROWS;
    struct machine_settings machine = settings->machine;
    machine.precision = machine.precision ? machine.precision : PRECISION_SINGLE;
    run->optics.is_double = machine.precision == PRECISION_DOUBLE;
    return scene_check_optics(&run->optics, error) && settle_output(run, error) &&
           modulate_check(&run->modulator, &run->optics, error) && load_cloud(run, error) &&
           machine_open(&run->machine, comm, &machine, error) && fit_memory(run, error) &&
           (comm->ranks == 1 ||
            reducer_choose(comm, run->machine.backend, &run->machine.transport, error));
}

void hologram_close(struct hologram_run *run)
{
    machine_close(&run->machine);
    free(run->cloud.points);
}

struct summer {
    struct hologram_run *run;
    progress_function *show;
    struct field field;
    struct reducer *reducer; /* NULL for one rank */
    void *values;            /* the field, in host memory */
    struct pace pace;
    double *speeds; /* of each rank */
};

static bool add_share(struct summer *summer, const struct scene *scene, struct range own,
                      struct error *error)
{
    struct backend *backend = summer->field.backend;
    const double start = clock_seconds();
    struct wave_source *sources = backend_upload(backend, scene->sources + own.begin,
                                                 range_length(own) * sizeof *sources, error);
    const bool ok = sources && field_add(&summer->field, scene, own, sources, error) &&
                    backend->ops->finish(backend, error);
    backend_release(backend, sources);
    summer->pace = pace_after(summer->pace, scene->costs[own.end] - scene->costs[own.begin],
                              clock_seconds() - start);
    return ok;
}

/* Collective; the ranks agree on the result. */
static bool add_scene(struct summer *summer, const struct scene *scene, size_t colour,
                      struct error *error)
{
    const struct hologram_run *run = summer->run;
    const struct comm *comm = run->comm;
    const size_t points = run->cloud.count;
    for (size_t begin = 0; begin < scene->count;) {
        memset(summer->speeds, 0, comm->ranks * sizeof *summer->speeds);
        summer->speeds[comm->rank] = summer->pace.cost / summer->pace.seconds;
        comm_sum_doubles(comm, summer->speeds, comm->ranks);
        const struct round round =
            share_round(scene, begin, summer->speeds, comm->ranks, comm->rank);
        if (!comm_agree(comm, add_share(summer, scene, round.own, error), error))
            return false;
        begin = round.end;
        summer->show((struct progress){ACTIVITY_SUMMING,
                                       (colour + 1) * points - (scene->count - begin),
                                       .total = run->optics.wavelengths.count * points});
    }
    return true;
}

/* Collective. Leaves the field of all points in rank 0's values. */
static bool sum_colour(struct summer *summer, size_t colour, struct error *error)
{
    struct hologram_run *run = summer->run;
    struct backend *backend = run->machine.backend;
    const size_t pixels = optics_pixels(&run->optics);
    const size_t bytes = pixels * optics_complex_bytes(&run->optics);
    void *on_device = summer->field.values.values;
    const double start = clock_seconds();
    memset(summer->values, 0, bytes);
    struct scene scene;
    bool ok = scene_create(&scene, &run->optics, &run->cloud, colour, error) &&
              backend->ops->copy(backend, on_device, summer->values, bytes, error);
    ok = comm_agree(run->comm, ok, error) && add_scene(summer, &scene, colour, error) &&
         (!summer->reducer || reducer_sum(summer->reducer, on_device, 2 * pixels,
                                          run->optics.is_double ? SUM_DOUBLE : SUM_FLOAT, error)) &&
         (run->comm->rank > 0 ||
          backend->ops->copy(backend, summer->values, on_device, bytes, error));
    run->lighting[colour] = scene.count;
    run->sum_seconds += clock_seconds() - start;
    scene_destroy(&scene);
    return ok;
}

/* Collective; the ranks agree on the result. Destroy it even on failure. */
static bool summer_create(struct summer *summer, struct hologram_run *run, progress_function *show,
                          struct error *error)
{
    const struct machine *machine = &run->machine;
    const double speed =
        machine_has_gpu(machine) ? GPU_SPEED : THREAD_SPEED * (double)machine->threads;
    *summer = (struct summer){
        .run = run,
        .show = show,
        .values =
            memory_alloc(optics_pixels(&run->optics), optics_complex_bytes(&run->optics), error),
        .pace = {speed * GUESS_SECONDS, GUESS_SECONDS},
        .speeds = memory_alloc(machine->ranks, sizeof(double), error),
    };
    const bool ok =
        summer->values && summer->speeds &&
        field_create(&summer->field, machine->backend, &run->optics, run->spare_bytes, error);
    if (!comm_agree(run->comm, ok, error) || !ok)
        return false;
    if (machine->ranks > 1)
        summer->reducer = reducer_create(run->comm, machine->backend, machine->transport, error);
    return machine->ranks == 1 || summer->reducer;
}

static void summer_destroy(struct summer *summer)
{
    if (summer->reducer)
        reducer_destroy(summer->reducer);
    field_destroy(&summer->field);
    free(summer->values);
    free(summer->speeds);
}

static bool check_lit(const struct hologram_run *run, struct error *error)
{
    return run->lighting[0] + run->lighting[1] + run->lighting[2] > 0 ||
           BAD_INPUT(error,
                     "no point of %s lights the hologram: all are black at these wavelengths, or "
                     "too far to the side; check --scale and --distance",
                     run->settings->input.path);
}

bool hologram_make(struct hologram_run *run, progress_function *show, struct error *error)
{
    const struct settings *settings = run->settings;
    const struct output_target target = {.path = settings->output,
                                         .overwrite = settings->overwrite,
                                         .inputs = &settings->input.path,
                                         .input_count = 1,
                                         .config = settings->config};
    struct hologram_writer writer;
    if (!hologram_writer_begin(&writer, run->comm, &target, &run->description, error))
        return false;
    struct summer summer;
    struct results results = {run, .writer = &writer};
    bool ok = summer_create(&summer, run, show, error);
    for (size_t colour = 0; ok && colour < run->optics.wavelengths.count; colour++) {
        ok = sum_colour(&summer, colour, error) &&
             (run->comm->rank > 0 || results_take(&results, colour, summer.values, error));
        ok = comm_agree(run->comm, ok, error);
    }
    results_destroy(&results);
    summer_destroy(&summer);
    return hologram_writer_finish(&writer, ok && check_lit(run, error), error);
}
