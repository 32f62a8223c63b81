/* Opens a task, and prepares it up to its plan. */
#include "pipeline/run.h"

#include "base/clock.h"
#include "base/memory.h"
#include "pipeline/checkpoint.h"

#include <stdlib.h>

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
    if (!job_survey(&run->job, run->comm, &run->machine, error))
        return false;
    run->seconds[PHASE_START] += clock_lap(&mark);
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
    const bool ok = job_define(job, run->comm, error) &&
                    comm_agree(run->comm, plan_make(&run->plan, job, machine, error), error) &&
                    survey_check_rows(job, job_file_rows(job, run->plan.rows), error) &&
                    make_room_for_residuals(run, error) && choose_transport(run, error);
    run->seconds[PHASE_START] += clock_lap(&mark);
    return ok;
}

bool run_replan(struct run *run, struct error *error)
{
    return comm_agree(run->comm, plan_make(&run->plan, &run->job, &run->machine, error), error) &&
           choose_transport(run, error);
}

/* The survey inflates every frame, and a run of all slices needs them all again. */
static bool keep_inflated_frames(struct run *run, struct error *error)
{
    struct job *job = &run->job;
    const bool needs_all = job->task == TASK_RECONSTRUCT && !job->settings->volume.slices.end;
    return comm_agree(run->comm,
                      !needs_all ||
                          frame_cache_wrap(&job->scan->stacks[STACK_PROJECTIONS],
                                           run->machine.host_bytes / 2, &job->frame_cache, error),
                      error);
}

bool run_prepare(struct run *run, bool will_run, struct error *error)
{
    return run_start(run, error) && (!will_run || keep_inflated_frames(run, error)) &&
           run_settle_center(run, error) && run_plan(run, error);
}

bool run_imagine(struct run *run, struct error *error)
{
    const struct machine_settings wanted = wanted_machine(run->job.settings);
    const struct machine_settings here = {
        .device = DEVICE_CPU, .threads = wanted.threads, .memory = wanted.memory};
    struct machine *machine = &run->machine;
    return machine_open(machine, run->comm, &here, error) && run_settle_center(run, error) &&
           job_define(&run->job, run->comm, error) &&
           comm_agree(run->comm,
                      machine_imagine(machine, &wanted, error) &&
                          plan_make(&run->plan, &run->job, machine, error),
                      error);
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
