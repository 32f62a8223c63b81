#include "pipeline/run.h"

#include "base/clock.h"
#include "base/memory.h"
#include "io/scan_writer.h"
#include "pipeline/checkpoint.h"
#include "pipeline/stream.h"

#include <stdlib.h>

/* With more of its pixels than this dead or dark, a scan shows nothing. */
static const double MOST_BLIND_SHARE = 0.9;

static size_t add_files(const struct scan *scan, const char **inputs, size_t count)
{
    for (size_t i = 0; scan && i < scan->files.count; i++, count++)
        if (inputs)
            inputs[count] = scan->files.paths[i];
    return count;
}

/* Only counts them if `inputs` is NULL. */
static size_t gather_inputs(const struct job *job, const char **inputs)
{
    const struct settings *settings = job->settings;
    const char *const tables[] = {settings->input.angles.path, settings->filter.path,
                                  settings->geometry.vectors, settings->geometry.shifts,
                                  settings->solver.order.path};
    size_t count = add_files(job->scan, inputs, 0);
    for (enum array_role role = 0; role < ARRAY_ROLES; role++)
        count = add_files(job->arrays[role].file, inputs, count);
    for (size_t i = 0; i < LENGTH_OF(tables); count += tables[i++] != NULL)
        if (inputs && tables[i])
            inputs[count] = tables[i];
    return count;
}

static bool list_inputs(struct run *run, struct error *error)
{
    const struct settings *settings = run->job.settings;
    const char **inputs = memory_alloc(gather_inputs(&run->job, NULL), sizeof *inputs, error);
    if (!inputs)
        return false;
    run->target = (struct output_target){.path = settings->output,
                                         .overwrite = settings->overwrite,
                                         .resume = settings->resume,
                                         .inputs = inputs,
                                         .input_count = gather_inputs(&run->job, inputs),
                                         .config = settings->config,
                                         .hints = settings->machine.io_hints,
                                         .storage = settings->storage};
    return true;
}

bool run_open(struct run *run, const struct comm *comm, enum task task,
              const struct settings *settings, struct error *error)
{
    double mark = clock_seconds();
    *run = (struct run){.comm = comm};
    if (!job_open(&run->job, comm, task, settings, error))
        return false;
    const bool checks = comm->rank == 0 && settings->output && task != TASK_PROJECT;
    const bool ok = list_inputs(run, error) &&
                    (!checks || (settings->resume ? output_check_to_resume
                                                  : output_check)(&run->target, error));
    run->seconds[PHASE_START] += clock_lap(&mark);
    return comm_agree(comm, ok, error);
}

static bool make_room_for_residuals(struct run *run, struct error *error)
{
    const size_t iterations = run->job.method->iterations;
    run->residual_count = iterations ? iterations + 1 : 0;
    free(run->residuals);
    run->residuals = memory_alloc(run->residual_count, sizeof *run->residuals, error);
    return comm_agree(run->comm, run->residuals, error);
}

static struct machine_settings wanted_machine(const struct settings *settings)
{
    struct machine_settings wanted = settings->machine;
    /* Rounding costs conjugate gradients their conjugacy, and gridding knows only floats. */
    if ((settings->algorithm == ALGORITHM_CGLS || settings->algorithm == ALGORITHM_FOURIER) &&
        wanted.precision == PRECISION_AUTO)
        wanted.precision = PRECISION_SINGLE;
    return wanted;
}

bool run_start(struct run *run, struct error *error)
{
    double mark = clock_seconds();
    const struct machine_settings wanted = wanted_machine(run->job.settings);
    const bool ok = machine_open(&run->machine, run->comm, &wanted, error);
    run->seconds[PHASE_START] += clock_lap(&mark);
    return ok;
}

bool run_settle_center(struct run *run, struct error *error)
{
    struct acquisition *acquisition = &run->job.acquisition;
    double mark = clock_seconds();
    const bool ok = acquisition->center_is_known ||
                    centering_settle(&run->job, run->comm, &run->machine,
                                     &acquisition->orbit.center, &run->doubt, error);
    run->seconds[PHASE_CENTER] += clock_lap(&mark);
    return ok;
}

/* Choosing makes a trial sum, which a run without sums is spared, and a run makes once. */
static bool choose_transport(struct run *run, struct error *error)
{
    struct machine *machine = &run->machine;
    if (run->plan.cuts.ranks.view_ranges == 1 && machine->transport == TRANSPORT_AUTO)
        return true;
    if (run->chosen_transport != TRANSPORT_AUTO)
        machine->transport = run->chosen_transport;
    else if (!reducer_choose(run->comm, machine->backend, &machine->transport, error))
        return false;
    run->chosen_transport = machine->transport;
    return true;
}

bool run_plan(struct run *run, struct error *error)
{
    struct job *job = &run->job;
    struct machine *machine = &run->machine;
    double mark = clock_seconds();
    /* So that the same settings give the same plan, whatever was chosen for earlier ones. */
    machine->transport = job->settings->machine.transport;
    const bool ok = job_define(job, run->comm, machine, error) &&
                    comm_agree(run->comm, plan_make(&run->plan, job, machine, error), error) &&
                    make_room_for_residuals(run, error) && choose_transport(run, error);
    run->seconds[PHASE_START] += clock_lap(&mark);
    return ok;
}

bool run_prepare(struct run *run, struct error *error)
{
    return run_start(run, error) && run_settle_center(run, error) && run_plan(run, error);
}

bool run_imagine(struct run *run, struct error *error)
{
    const struct machine_settings wanted = wanted_machine(run->job.settings);
    const struct machine_settings here = {
        .device = DEVICE_CPU, .threads = wanted.threads, .memory = wanted.memory};
    struct machine *machine = &run->machine;
    return machine_open(machine, run->comm, &here, error) && run_settle_center(run, error) &&
           job_define(&run->job, run->comm, machine, error) &&
           comm_agree(run->comm,
                      machine_imagine(machine, &wanted, error) &&
                          plan_make(&run->plan, &run->job, machine, error),
                      error);
}

struct volume_description run_volume(const struct run *run)
{
    const struct grid *grid = &run->job.grid;
    const struct box *box = &run->job.box;
    const struct vec3 first = grid_point(grid, box->x.begin, box->y.begin, box->z.begin);
    return (struct volume_description){.nx = range_length(box->x),
                                       .ny = range_length(box->y),
                                       .nz = range_length(box->z),
                                       .in_millimetres = run->job.acquisition.in_millimetres,
                                       .is_back_projection = run->job.task == TASK_BACKPROJECT,
                                       .voxel = grid->voxel,
                                       .first_x = first.x,
                                       .first_y = first.y,
                                       .first_z = first.z,
                                       .threads = run->machine.threads,
                                       .residuals = run->residuals,
                                       .residual_count = run->residual_count};
}

static bool judge_pixels(struct run *run, struct error *error)
{
    struct pixel_tally *pixels = &run->pixels;
    comm_sum(run->comm, pixels->fates, PIXEL_FATES);
    comm_sum(run->comm, &pixels->seen, 1);
    const uint64_t dark = pixels->fates[PIXEL_FLOORED], dead = pixels->fates[PIXEL_LOST];
    const double share = (double)(dark + dead) / (double)pixels->seen;
    return pixels->seen == 0 || share <= MOST_BLIND_SHARE ||
           BAD_INPUT(error, "%s: %.0f %% of the pixels %s", run->job.settings->input.path,
                     100 * share,
                     dark > dead ? "are no brighter than the dark level, so the rows show nothing"
                                 : "are not finite, or have a flat no brighter than their dark");
}

bool run_to_sink(struct run *run, struct sink sink, progress_function *progress,
                 struct error *error)
{
    run->pixels = (struct pixel_tally){0};
    const bool ok = stream_share(run, sink, progress, error);
    return (run->checkpoint ? checkpoint_conclude(run->checkpoint, ok, error) : ok) &&
           judge_pixels(run, error);
}

static bool write_slice(void *output, size_t slice, const struct slice_source *source,
                        struct error *error)
{
    return output_write_slice(output, slice, source, error);
}

static bool conclude(struct run *run, bool ok, double mark)
{
    run->seconds[PHASE_FINISH] += clock_lap(&mark);
    comm_max_doubles(run->comm, run->seconds, PHASES);
    return ok;
}

/* The blocks of a resumed run are cut otherwise, and so may need other rows. */
static bool take_up(struct run *run, struct error *error)
{
    if (!checkpoint_take_up(run->checkpoint, run->output, error))
        return false;
    const struct resumption resumed = run->resumed;
    if (run->job.method->coupled || resumed.slices == run->volume.nz ||
        resumed.slices + resumed.iterations == 0)
        return true;
    return comm_agree(run->comm, plan_make(&run->plan, &run->job, &run->machine, error), error) &&
           choose_transport(run, error);
}

bool run_open_volume(struct run *run, const struct volume_description *volume, struct error *error)
{
    double mark = clock_seconds();
    if (run->target.resume &&
        !output_find_whole(run->comm, &run->target, volume, &run->resumed.whole, error))
        return false;
    if (run->resumed.whole)
        return true;
    run->volume = *volume;
    const bool ok = (run->checkpoint = checkpoint_create(run, &run->volume, error)) &&
                    (run->output = output_create(run->comm, &run->target, &run->volume, error)) &&
                    (take_up(run, error) || output_finish(run->output, false, error));
    run->seconds[PHASE_START] += clock_lap(&mark);
    return ok;
}

bool run_to_volume(struct run *run, progress_function *progress, struct error *error)
{
    const bool ok = run_to_sink(run, (struct sink){write_slice, run->output}, progress, error);
    const double mark = clock_seconds();
    return conclude(run, output_finish(run->output, ok, error), mark);
}

struct scan_sink {
    struct scan_writer *writer;
    size_t rows;
};

static bool write_view(void *context, size_t view, const struct slice_source *source,
                       struct error *error)
{
    const struct scan_sink *sink = context;
    const size_t above = view * sink->rows;
    for (size_t piece = 0; piece * source->piece_rows < sink->rows; piece++) {
        const struct range rows =
            range_piece((struct range){0, sink->rows}, piece, source->piece_rows);
        const float *values = source->fetch(source->context, rows, error);
        if (!values ||
            !scan_writer_write(sink->writer, STACK_PROJECTIONS,
                               (struct range){above + rows.begin, above + rows.end}, values, error))
            return false;
    }
    return true;
}

bool run_to_scan(struct run *run, progress_function *progress, struct error *error)
{
    const struct scan_description scan = scan_writer_describe(&run->job.acquisition);
    struct scan_sink sink = {scan_writer_create(run->comm, &run->target, &scan, error), scan.rows};
    if (!sink.writer)
        return false;
    const bool ok = run_to_sink(run, (struct sink){write_view, &sink}, progress, error);
    const double mark = clock_seconds();
    return conclude(run, scan_writer_finish(sink.writer, ok, error), mark);
}

void run_close(struct run *run)
{
    free((void *)run->target.inputs);
    checkpoint_destroy(run->checkpoint);
    free(run->residuals);
    inflated_destroy(&run->inflated);
    machine_close(&run->machine);
    job_close(&run->job);
}
