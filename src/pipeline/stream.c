#include "pipeline/stream.h"

#include "base/clock.h"
#include "pipeline/checkpoint.h"
#include "pipeline/loader.h"
#include "pipeline/metal_pass.h"
#include "pipeline/stages.h"

#include <stdlib.h>

struct stream {
    const struct job *job;
    const struct plan *plan;
    struct backend *backend;
    progress_function *progress;
    struct checkpoint *checkpoint; /* may be NULL */
    size_t finished_planes;        /* by earlier runs */
    struct team team;
    struct schedule schedule;

    struct loader *loader;
    void *samples[PLAN_SLOTS][STACK_ROLES];
    struct corrector *corrector;
    struct method_run *method;
    float *results[PLAN_SLOTS];
    struct storer storer;
    struct metal_pass metal;
};

static void *const *samples_of(const struct stream *stream, size_t step)
{
    return stream->samples[step % stream->plan->input_slots];
}

static float *result_of(const struct stream *stream, const struct step *step)
{
    return stream->results[step->block % stream->plan->result_slots];
}

static bool read_step(void *context, size_t index, struct error *error)
{
    const struct stream *stream = context;
    const struct step *step = &stream->schedule.steps[index];
    bool ok = true;
    for (enum stack_role role = 0; ok && role < STACK_ROLES; role++)
        if (role == STACK_PROJECTIONS || !step->same_rows)
            ok = loader_load(stream->loader, role, schedule_source(stream->job, role, step->band),
                             samples_of(stream, index)[role], error);
    return ok;
}

static size_t room_to_read(void *context, size_t step)
{
    const size_t slots = ((const struct stream *)context)->plan->input_slots;
    return step < slots ? 0 : step + 1 - slots;
}

static bool correct_band(const struct stream *stream, size_t index, struct error *error)
{
    const struct step *step = &stream->schedule.steps[index];
    const struct raw_block raw = schedule_block(stream->job, step, samples_of(stream, index));
    return corrector_add(stream->corrector, &raw, step->chunk.frames, step->band.rows, error);
}

static struct method_progress *progress_of(const struct stream *stream)
{
    return stream->method ? stream->method->progress : NULL;
}

static bool finish_block(const struct stream *stream, const struct step *step, struct error *error)
{
    struct pixel_tally pixels;
    if (!stream->method->finish(stream->method, step->chunk.planes, result_of(stream, step),
                                error) ||
        !corrector_tally(stream->corrector, &pixels, error))
        return false;
    if (stream->checkpoint)
        checkpoint_note_block(stream->checkpoint, step->block, &pixels, progress_of(stream));
    return true;
}

static bool compute_step(void *context, size_t index, struct error *error)
{
    const struct stream *stream = context;
    const struct step *step = &stream->schedule.steps[index];
    struct method_run *method = stream->method;
    if (range_length(step->band.rows) && !correct_band(stream, index, error))
        return false;
    if (step->prepares)
        return stream->backend->ops->finish(stream->backend, error);
    const float *input = NULL;
    if (range_length(step->chunk.rows) &&
        !(input = corrector_chunk(stream->corrector, step->chunk.frames, step->chunk.rows, error)))
        return false;
    float *result = result_of(stream, step);
    return method->take(method, &step->chunk, input, result, error) &&
           (!step->last || finish_block(stream, step, error)) &&
           stream->backend->ops->finish(stream->backend, error);
}

static size_t room_to_compute(void *context, size_t step)
{
    return ((const struct stream *)context)->schedule.steps[step].free_after;
}

/* The ranks that have the same block each write a part of it. */
static bool write_block(struct stream *stream, const struct step *step, struct error *error)
{
    const struct comm *sharers = &stream->team.view_ranges;
    const struct range block = step->chunk.planes;
    const struct range kept = method_kept(stream->job->method);
    const struct range own = range_share(range_overlap(block, kept), sharers->rank, sharers->ranks);
    if (range_length(own) == 0)
        return true;
    const size_t skipped = (own.begin - block.begin) * job_plane_bytes(stream->job) / sizeof(float);
    return storer_store(&stream->storer, result_of(stream, step) + skipped,
                        (struct range){own.begin - kept.begin, own.end - kept.begin}, error);
}

static bool write_step(void *context, size_t index, struct error *error)
{
    struct stream *stream = context;
    const struct step *step = &stream->schedule.steps[index];
    if (!step->last || !stream->checkpoint)
        return !step->last || write_block(stream, step, error);
    checkpoint_enter_block(stream->checkpoint);
    const bool ok = write_block(stream, step, error);
    checkpoint_leave_block(stream->checkpoint, step->block, ok);
    return ok;
}

static bool tick(void *context, struct error *error)
{
    const struct stream *stream = context;
    return !stream->checkpoint || checkpoint_tick(stream->checkpoint, progress_of(stream), error);
}

static void report(void *context, size_t done)
{
    const struct stream *stream = context;
    const struct method *method = stream->job->method;
    const enum activity activity =
        stream->job->task == TASK_PROJECT ? ACTIVITY_PROJECTING : ACTIVITY_RECONSTRUCTING;
    const struct method_progress *solved = progress_of(stream);
    done += stream->finished_planes * size_max(method->iterations, 1);
    if (!method->iterations)
        stream->progress((struct progress){activity, done, method->planes, 0});
    else
        stream->progress((struct progress){ACTIVITY_ITERATING, done / method->planes,
                                           method->iterations, solved ? solved->residual : 0});
}

static enum memory_kind result_kind(const struct plan *plan)
{
    return plan->limits.streaming ? MEMORY_STAGING : MEMORY_DEVICE;
}

static bool create_slots(struct stream *stream, struct error *error)
{
    const struct plan *plan = stream->plan;
    for (size_t slot = 0; slot < plan->input_slots; slot++)
        for (enum stack_role role = 0; role < STACK_ROLES; role++) {
            const size_t bytes = plan_stack_bytes(plan, stream->job, role);
            if (!(stream->samples[slot][role] = backend_alloc(stream->backend, bytes, 1, error)))
                return false;
        }
    for (size_t slot = 0; slot < plan->result_slots; slot++)
        if (!(stream->results[slot] = stream->backend->ops->alloc(
                  stream->backend, result_kind(plan),
                  plan->limits.planes * job_plane_bytes(stream->job), error)))
            return false;
    return true;
}

static bool set_up(struct stream *stream, const struct run *run, struct sink sink,
                   struct error *error)
{
    const size_t rank = run->comm->rank;
    const struct job *job = stream->job;
    const struct plan *plan = stream->plan;
    struct backend *backend = stream->backend;
    if (!team_has_rank(plan->cuts.ranks, rank))
        return true;
    struct corrector_spec corrector = plan_corrector(plan, job);
    if (run->metal_voxels) {
        corrector.metal = &stream->metal.metal;
        sink = metal_pass_restore(&stream->metal, sink);
    }
    return schedule_list(&stream->schedule, job, &plan->cuts, rank, plan->result_slots, error) &&
           (stream->loader = loader_create(job, plan, &run->inflated, backend, error)) &&
           create_slots(stream, error) &&
           (stream->corrector = corrector_create(backend, &corrector, error)) &&
           (stream->method =
                job->method->start(job->method, backend, &plan->limits, &stream->team, error)) &&
           storer_create(&stream->storer, job->method, plan, backend, sink, error);
}

static void tear_down(struct stream *stream)
{
    storer_destroy(&stream->storer);
    if (stream->method)
        stream->method->destroy(stream->method);
    corrector_destroy(stream->corrector);
    for (size_t slot = 0; slot < PLAN_SLOTS; slot++) {
        for (enum stack_role role = 0; role < STACK_ROLES; role++)
            backend_release(stream->backend, stream->samples[slot][role]);
        if (stream->results[slot])
            stream->backend->ops->release(stream->backend, result_kind(stream->plan),
                                          stream->results[slot]);
    }
    free(stream->schedule.steps);
    team_destroy(&stream->team);
    loader_destroy(stream->loader);
    metal_pass_destroy(&stream->metal);
}

static void gather_residuals(const struct method_progress *progress, struct run *run)
{
    for (size_t i = 0; i < run->residual_count; i++)
        run->residuals[i] = progress ? progress->misfits[i] : 0;
    comm_sum_doubles(run->comm, run->residuals, run->residual_count);
    for (size_t i = 0; i < run->residual_count; i++)
        run->residuals[i] = sqrt(run->residuals[i]);
}

static bool flow(struct stream *stream, struct run *run, struct error *error)
{
    struct method_progress *progress = progress_of(stream);
    if (progress && stream->checkpoint)
        checkpoint_start(stream->checkpoint, progress);
    struct stage stages[] = {{.run = read_step, .room = room_to_read},
                             {.run = compute_step, .room = room_to_compute},
                             {.run = write_step}};
    const struct chain chain = {.stages = stages,
                                .stage_count = LENGTH_OF(stages),
                                .steps = stream->schedule.count,
                                .team = &stream->team,
                                .context = stream,
                                .done = progress ? &progress->plane_iterations
                                                 : &stream->storer.planes_stored,
                                .report = report,
                                .tick = tick,
                                .tick_seconds = stream->job->settings->machine.checkpoint_seconds,
                                .halt = progress ? &progress->halt : NULL};
    report(stream, 0);
    if (!stages_run(run->comm, &chain, error))
        return false;
    for (size_t stage = 0; stage < chain.stage_count; stage++)
        run->seconds[PHASE_READ + stage] = stages[stage].seconds;
    gather_residuals(progress, run);
    if (stream->method)
        run->kernel = stream->method->kernel;
    const bool ok = !stream->method || corrector_tally(stream->corrector, &run->pixels, error);
    return comm_agree(run->comm, ok, error);
}

bool stream_share(struct run *run, struct sink sink, progress_function *progress,
                  struct error *error)
{
    const struct comm *comm = run->comm;
    const struct plan *plan = &run->plan;
    struct stream stream = {.job = &run->job,
                            .plan = plan,
                            .backend = run->machine.backend,
                            .progress = progress,
                            .checkpoint = run->checkpoint,
                            .finished_planes = run->resumed.slices};
    double mark = clock_seconds();
    bool ok = !run->job.settings->corrections.metal || metal_pass_find(&stream.metal, run, error);
    run->seconds[PHASE_START] += clock_lap(&mark);
    ok =
        ok && inflated_fill(&run->inflated, comm, stream.job, plan, &run->machine, progress, error);
    run->seconds[plan->inflaters ? PHASE_INFLATE : PHASE_START] += clock_lap(&mark);
    ok = ok &&
         team_create(&stream.team, comm, plan->cuts.ranks, run->job.method->coupled, stream.backend,
                     run->machine.transport, error) &&
         comm_agree(comm, set_up(&stream, run, sink, error), error);
    run->seconds[PHASE_START] += clock_lap(&mark);

    ok = ok && flow(&stream, run, error);
    mark = clock_seconds();
    tear_down(&stream);
    run->seconds[PHASE_FINISH] += clock_lap(&mark);
    return ok;
}
