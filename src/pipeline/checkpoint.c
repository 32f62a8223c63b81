#include "pipeline/checkpoint.h"

#include "base/clock.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const double DEFAULT_INTERVAL_SECONDS = 300;

/* The numbers that add up over the planes: the pixels' fates, these, and then more misfits. */
enum { PIXELS_SEEN = PIXEL_FATES, FIRST_MISFIT };

/* Sets of them: of earlier runs, up to the last block written, and up to each block in hand. */
enum { EARLIER, WRITTEN, FIRST_SLOT, TALLY_SETS = FIRST_SLOT + PLAN_SLOTS };

struct checkpoint {
    struct run *run;
    struct output *output;
    struct name folder;
    double due;
    bool is_long; /* an interval has passed */
    size_t saved_slices;
    bool *finished; /* for each of the method's planes, as last saved */

    /* A thread passes the gate to get the lock, so that the writer cannot keep taking it. */
    pthread_mutex_t gate, lock;
    bool spoiled; /* by a block that could not be written */
    size_t tally_count;
    double tallies[];
};

static double *tallies_of(const struct checkpoint *checkpoint, size_t set)
{
    return (double *)checkpoint->tallies + set * checkpoint->tally_count;
}

static void wind_clock(struct checkpoint *checkpoint)
{
    const double asked = checkpoint->run->job.settings->machine.checkpoint_seconds;
    checkpoint->due = clock_seconds() + (asked > 0 ? asked : DEFAULT_INTERVAL_SECONDS);
}

void checkpoint_destroy(struct checkpoint *checkpoint)
{
    if (checkpoint)
        free(checkpoint->finished);
    free(checkpoint);
}

struct checkpoint *checkpoint_create(struct run *run, struct volume_description *volume,
                                     struct error *error)
{
    const size_t count = FIRST_MISFIT + run->residual_count, planes = run->job.method->planes;
    struct checkpoint *checkpoint =
        memory_alloc(1, sizeof *checkpoint + TALLY_SETS * count * sizeof(double), error);
    if (checkpoint)
        *checkpoint = (struct checkpoint){.run = run,
                                          .finished = memory_alloc(planes, sizeof(bool), error),
                                          .gate = PTHREAD_MUTEX_INITIALIZER,
                                          .lock = PTHREAD_MUTEX_INITIALIZER,
                                          .tally_count = count};
    const bool ok = checkpoint && checkpoint->finished &&
                    (run->job.finished = memory_alloc(planes, sizeof(bool), error)) &&
                    (run->job.states = memory_alloc(planes, sizeof *run->job.states, error));
    if (!comm_agree(run->comm, ok, error) || !ok) {
        checkpoint_destroy(checkpoint);
        return NULL;
    }
    volume->tallies = tallies_of(checkpoint, WRITTEN);
    volume->tally_count = count;
    return checkpoint;
}

/* A plane in a margin goes with the nearest that is written. */
static void list_finished(struct checkpoint *checkpoint)
{
    const struct method *method = checkpoint->run->job.method;
    const struct range kept = method_kept(method);
    checkpoint->saved_slices = 0;
    for (size_t plane = 0; plane < method->planes; plane++) {
        const size_t nearest = size_min(size_max(plane, kept.begin), kept.end - 1);
        checkpoint->finished[plane] = output_was_saved(checkpoint->output, nearest - kept.begin);
        checkpoint->saved_slices += checkpoint->finished[plane] && plane == nearest;
    }
}

/* Collective; the ranks agree on the result. */
static bool find_states(const struct checkpoint *checkpoint, struct error *error)
{
    const struct comm *comm = checkpoint->run->comm;
    const struct job *job = &checkpoint->run->job;
    const char *folder = checkpoint->folder.text;
    const size_t planes = job->method->planes;
    const bool ok = comm->rank != 0 ||
                    saved_states_survey(folder, job->states, planes, job->method->coupled, error);
    if (!comm_agree(comm, ok, error))
        return false;
    comm_broadcast(comm, job->states, planes * sizeof *job->states);
    for (size_t plane = 0; plane < planes; plane++)
        job->states[plane].measured_columns = job->geometry.columns;
    return saved_states_verify(comm, folder, job->states, job->finished, planes, error);
}

/* Planes that go on from another version's state would stand out among fresh ones. */
static void avoid_mixing(const struct checkpoint *checkpoint)
{
    const struct job *job = &checkpoint->run->job;
    const size_t planes = job->method->planes;
    bool some_fresh = false, some_adopted = false;
    for (size_t plane = 0; plane < planes; plane++) {
        const struct saved_state *state = &job->states[plane];
        some_fresh |= !job->finished[plane] && state->iterations == 0;
        some_adopted |= state->iterations > 0 && !state->is_of_this_version;
    }
    if (!some_fresh || !some_adopted)
        return;
    memset(job->states, 0, planes * sizeof *job->states);
    if (checkpoint->run->comm->rank == 0)
        saved_states_prune(checkpoint->folder.text, NULL, planes);
}

bool checkpoint_take_up(struct checkpoint *checkpoint, struct output *output, struct error *error)
{
    struct run *run = checkpoint->run;
    struct job *job = &run->job;
    const size_t planes = job->method->planes;
    checkpoint->output = output;
    checkpoint->folder = output_saved_folder(output);
    wind_clock(checkpoint);
    list_finished(checkpoint);
    memcpy(job->finished, checkpoint->finished, planes * sizeof(bool));
    memcpy(tallies_of(checkpoint, EARLIER), tallies_of(checkpoint, WRITTEN),
           checkpoint->tally_count * sizeof(double));

    if (run->target.resume && !find_states(checkpoint, error))
        return output_refuse_saved(&run->target, error);
    avoid_mixing(checkpoint);
    run->resumed = (struct resumption){.slices = checkpoint->saved_slices};
    for (size_t plane = 0; plane < planes; plane++)
        if (!job->finished[plane])
            run->resumed.iterations =
                size_max(run->resumed.iterations, job->states[plane].iterations);
    return true;
}

void checkpoint_start(const struct checkpoint *checkpoint, struct method_progress *progress)
{
    const struct run *run = checkpoint->run;
    progress->state_folder = checkpoint->folder.text;
    progress->states = run->job.states;
    memcpy(progress->misfits, tallies_of(checkpoint, EARLIER) + FIRST_MISFIT,
           run->residual_count * sizeof(double));
}

static double *slot_of(const struct checkpoint *checkpoint, size_t block)
{
    return tallies_of(checkpoint, FIRST_SLOT + block % PLAN_SLOTS);
}

void checkpoint_note_block(struct checkpoint *checkpoint, size_t block,
                           const struct pixel_tally *pixels, const struct method_progress *progress)
{
    const double *earlier = tallies_of(checkpoint, EARLIER);
    double *slot = slot_of(checkpoint, block);
    for (size_t fate = 0; fate < PIXEL_FATES; fate++)
        slot[fate] = earlier[fate] + (double)pixels->fates[fate];
    slot[PIXELS_SEEN] = earlier[PIXELS_SEEN] + (double)pixels->seen;
    if (progress)
        memcpy(slot + FIRST_MISFIT, progress->misfits,
               checkpoint->run->residual_count * sizeof(double));
}

void checkpoint_enter_block(struct checkpoint *checkpoint)
{
    pthread_mutex_lock(&checkpoint->gate);
    pthread_mutex_lock(&checkpoint->lock);
    pthread_mutex_unlock(&checkpoint->gate);
}

void checkpoint_leave_block(struct checkpoint *checkpoint, size_t block, bool written)
{
    memcpy(tallies_of(checkpoint, WRITTEN), slot_of(checkpoint, block),
           checkpoint->tally_count * sizeof(double));
    checkpoint->spoiled |= !written;
    pthread_mutex_unlock(&checkpoint->lock);
}

/* Collective; the ranks agree on the result. */
static bool save_slices(struct checkpoint *checkpoint, struct error *error)
{
    const struct comm *comm = checkpoint->run->comm;
    const struct method *method = checkpoint->run->job.method;
    size_t own_slices;
    checkpoint_enter_block(checkpoint);
    const bool ok = output_take_stock(checkpoint->output, &own_slices, error);
    enum { SLICES, SPOILED, COUNTS };
    uint64_t counts[COUNTS] = {own_slices, checkpoint->spoiled};
    pthread_mutex_unlock(&checkpoint->lock);
    if (!comm_agree(comm, ok, error))
        return false;
    comm_sum(comm, counts, COUNTS);

    /* Planes that depend on each other cannot be solved without the finished ones. */
    const bool all = counts[SLICES] == range_length(method_kept(method));
    if (counts[SPOILED] || counts[SLICES] == checkpoint->saved_slices || (method->coupled && !all))
        return true;
    if (!output_save(checkpoint->output, error))
        return false;
    list_finished(checkpoint);
    if (comm->rank == 0)
        saved_states_prune(checkpoint->folder.text, checkpoint->finished, method->planes);
    return true;
}

bool checkpoint_tick(struct checkpoint *checkpoint, struct method_progress *progress,
                     struct error *error)
{
    bool due = clock_seconds() >= checkpoint->due;
    comm_broadcast(checkpoint->run->comm, &due, sizeof due);
    if (!due)
        return true;
    checkpoint->is_long = true;
    if (progress)
        progress->saves_asked++;
    const bool ok = save_slices(checkpoint, error);
    wind_clock(checkpoint);
    return ok;
}

bool checkpoint_conclude(struct checkpoint *checkpoint, bool ok, struct error *error)
{
    struct run *run = checkpoint->run;
    const double *earlier = tallies_of(checkpoint, EARLIER);
    for (size_t fate = 0; fate < PIXEL_FATES; fate++)
        run->pixels.fates[fate] += (uint64_t)earlier[fate];
    run->pixels.seen += (uint64_t)earlier[PIXELS_SEEN];

    const bool long_run = checkpoint->is_long || run->resumed.slices || run->resumed.iterations;
    const bool saves = ok ? long_run : error->status == STATUS_INTERRUPTED;
    struct error failure;
    if (!saves || save_slices(checkpoint, &failure))
        return ok;
    *error = failure;
    return false;
}
