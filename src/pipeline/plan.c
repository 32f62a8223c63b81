#include "pipeline/plan.h"

#include "base/memory.h"
#include "pipeline/fit.h"

/* Rough rates for comparing splits: voxels x views, or bytes, a second. */
static const double GPU_RATES[] = {1.5e12, 16e12}, CORE_RATES[] = {1.5e9, 20e9}; /* by `planar` */
static const double INPUT_RATE = 5e9, EXCHANGE_RATE = 3e9, HOST_LINK_RATE = 25e9;

/* An iteration is a forward and a back projection, and goes over its vectors some ten times. */
static const double ITERATION_COST = 3, VECTOR_PASSES = 10;

/* Slabs need no sums and round alike on any number of ranks, so another split must clearly win. */
static const double SWITCH_BELOW = 0.8, WORTHWHILE_SECONDS = 0.05;

/* If twice the slabs still need this share of the memory, their shadows are what takes it. */
static const double HOPELESS_ABOVE = 0.95;

enum { MOST_RANKS_ADVISED = 4096 }; /* the search for more would slow a refusal */

struct range plan_file_rows(const struct plan *plan, const struct job *job)
{
    return schedule_source(job, STACK_PROJECTIONS, (struct tile){.rows = plan->rows}).rows;
}

size_t plan_frame_bytes(const struct plan *plan, const struct job *job, enum stack_role role)
{
    const struct stack_shape shape = job_stack_shape(job, role);
    return size_min(plan->band_rows * job->row_bin + 2 * HALO_ROWS, shape.rows) *
           stack_row_bytes(shape);
}

size_t plan_stack_bytes(const struct plan *plan, const struct job *job, enum stack_role role)
{
    size_t frames = job_stack_shape(job, role).frames;
    if (role == STACK_PROJECTIONS)
        frames = size_min(plan->band_frames + 2 * HALO_VIEWS, frames);
    return frames * plan_frame_bytes(plan, job, role);
}

struct corrector_spec plan_corrector(const struct plan *plan, const struct job *job)
{
    const struct zinger_settings zingers = job->settings->corrections.zingers;
    const struct attenuation_spec attenuation = {
        .calibration = job->calibration,
        .views = plan->band_frames,
        .max_rows = plan->band_rows * job->row_bin,
        .bin = job->bin,
        .row_bin = job->row_bin,
        .zingers = {zingers.given ? 0 : job->survey.travel, (float)zingers.threshold},
        .bins_transmission = job->corrections.blur.rows > 0};
    return (struct corrector_spec){.corrections = job->corrections,
                                   .attenuation = attenuation,
                                   .kept_views = plan->cuts.kept_frames,
                                   .kept_rows = plan->kept_rows,
                                   .chunk_views = plan->limits.frames,
                                   .chunk_rows = plan->limits.rows};
}

/* As many ranks as there is work for, in so many slabs. */
static struct rank_grid grid_of(const struct job *job, size_t slabs, size_t view_ranges)
{
    const size_t frame_groups = size_divide_up(job->shape.frames, job->method->frame_multiple);
    return (struct rank_grid){size_min(slabs, job->method->planes),
                              size_min(view_ranges, frame_groups)};
}

/* What an iteration moves besides its sums: the slabs' overlaps, and vectors in host memory. */
static double traffic_seconds(const struct plan *plan, const struct job *job, double slab_bytes)
{
    const struct rank_grid ranks = plan->cuts.ranks;
    const double row_bytes =
        (double)(job->extended.view_count * job->extended.columns * sizeof(float)) /
        (double)ranks.view_ranges;
    const double rows = (double)plan->limits.rows;
    const double holders =
        rows * (double)ranks.slabs / (double)size_max(range_length(plan->rows), 1);
    const double traded = job->method->planar ? 0 : rows * (holders - 1) * row_bytes;
    const double streamed = plan->limits.streaming
                                ? (VECTOR_PASSES + exp2((double)plan->limits.streaming)) *
                                      (slab_bytes + rows * row_bytes)
                                : 0;
    return traded / EXCHANGE_RATE + streamed / HOST_LINK_RATE;
}

static double predict_seconds(const struct plan *plan, const struct job *job,
                              const struct machine *machine)
{
    const struct method *method = job->method;
    const struct rank_grid ranks = plan->cuts.ranks;
    const struct box *box = &job->box;
    const size_t planes = size_divide_up(method->planes, ranks.slabs);
    const double share = (double)planes / (double)(method->planes * ranks.view_ranges);
    const double updates =
        (double)(range_length(box->x) * range_length(box->y) * range_length(box->z)) *
        (double)job->geometry.view_count;
    const double rate = machine_has_gpu(machine)
                            ? GPU_RATES[method->planar]
                            : CORE_RATES[method->planar] * (double)machine->threads;
    const double slab_bytes = (double)(planes * job_plane_bytes(job));
    const double sum_seconds =
        ranks.view_ranges == 1
            ? 0
            : slab_bytes / reducer_rate(machine->transport, machine->backend, ranks.view_ranges,
                                        size_min(ranks.view_ranges, machine->node_ranks));
    const double pass = !method->iterations ? share * updates / rate + sum_seconds
                                            : ITERATION_COST * share * updates / rate +
                                                  (double)method->sums * sum_seconds +
                                                  traffic_seconds(plan, job, slab_bytes);
    return (double)plan->read_bytes / INPUT_RATE + (double)size_max(method->iterations, 1) * pass;
}

/* A projection's planes are views, and its frames slices. */
static struct rank_grid asked_grid(const struct job *job, size_t ranks)
{
    const struct split_request split = job->settings->machine.split;
    if (split.kind == SPLIT_AUTO)
        return grid_of(job, ranks, 1);
    const size_t slabs = split.kind == SPLIT_GRID   ? split.slabs
                         : split.kind == SPLIT_SLAB ? ranks
                                                    : 1;
    return job->task == TASK_PROJECT ? grid_of(job, ranks / slabs, slabs)
                                     : grid_of(job, slabs, ranks / slabs);
}

static size_t need_of(const struct plan *plan)
{
    return plan->host_bytes + plan->gpu_bytes;
}

static struct rank_grid choose_grid(const struct job *job, const struct machine *machine)
{
    const size_t ranks = machine->ranks;
    struct rank_grid best = asked_grid(job, ranks);
    if (job->settings->machine.split.kind != SPLIT_AUTO || ranks == 1)
        return best;

    const struct plan slabs = fit_estimate(job, machine, best);
    double to_beat = fit_is_within(&slabs, machine)
                         ? SWITCH_BELOW * predict_seconds(&slabs, job, machine) - WORTHWHILE_SECONDS
                         : INFINITY;
    size_t least_need = need_of(&slabs); /* for a refusal to name, if no grid fits */
    for (size_t view_ranges = 2; view_ranges <= ranks && to_beat > 0; view_ranges++) {
        if (ranks % view_ranges)
            continue;
        const struct plan plan =
            fit_estimate(job, machine, grid_of(job, ranks / view_ranges, view_ranges));
        const double seconds = predict_seconds(&plan, job, machine);
        if (fit_is_within(&plan, machine) && seconds < to_beat) {
            best = plan.cuts.ranks;
            to_beat = seconds;
        } else if (isinf(to_beat) && need_of(&plan) < least_need) {
            best = plan.cuts.ranks;
            least_need = need_of(&plan);
        }
    }
    return best;
}

static bool refuse(size_t need, size_t budget, const char *memory, const char *option,
                   const struct job *job, struct error *error)
{
    return BAD_INPUT(error,
                     "even in the smallest steps, a rank needs %s of %s and may use %s; give at "
                     "least %s %zuM, or a smaller job with --bin%s",
                     memory_size_text(need).text, memory, memory_size_text(budget).text, option,
                     size_divide_up(need, MIB), job->method->iterations ? "" : " or --region");
}

static bool fits_on(const struct job *job, const struct machine *machine, struct rank_grid grid)
{
    const struct plan plan = fit_plan(job, machine, grid);
    return fit_is_within(&plan, machine);
}

/* With the same memory each; 0 if no number would do. */
static size_t fewest_slabs(const struct job *job, const struct machine *machine)
{
    size_t too_few = 0, enough = machine->ranks;
    for (double need = INFINITY;; enough *= 2) {
        const struct plan plan = fit_plan(job, machine, grid_of(job, enough, 1));
        if (fit_is_within(&plan, machine))
            break;
        const double less = (double)need_of(&plan);
        if (enough >= job->method->planes || less > HOPELESS_ABOVE * need)
            return 0;
        need = less;
        too_few = enough;
    }
    while (enough - too_few > 1) {
        const size_t middle = (too_few + enough) / 2;
        *(fits_on(job, machine, grid_of(job, middle, 1)) ? &enough : &too_few) = middle;
    }
    return enough;
}

/* In a wide cone even the thinnest slab's shadow may not fit. Then the slabs or the ranges of views
 * double, whichever saves more. No slabs if nothing would do. */
static struct rank_grid grid_that_fits(const struct job *job, const struct machine *machine)
{
    struct rank_grid grid = {fewest_slabs(job, machine), 1};
    if (grid.slabs)
        return grid;
    grid.slabs = 1;
    for (double need = INFINITY;;) {
        const struct plan thinner =
            fit_estimate(job, machine, grid_of(job, 2 * grid.slabs, grid.view_ranges));
        const struct plan fewer =
            fit_estimate(job, machine, grid_of(job, grid.slabs, 2 * grid.view_ranges));
        const struct plan *best = need_of(&thinner) < need_of(&fewer) ? &thinner : &fewer;
        grid = best->cuts.ranks;
        if (fit_is_within(best, machine) && fits_on(job, machine, grid))
            return grid;
        if ((double)need_of(best) > HOPELESS_ABOVE * need ||
            grid.slabs * grid.view_ranges > MOST_RANKS_ADVISED / 2)
            return (struct rank_grid){0, 0};
        need = (double)need_of(best);
    }
}

bool plan_make(struct plan *plan, const struct job *job, const struct machine *machine,
               struct error *error)
{
    const struct split_request split = job->settings->machine.split;
    if (split.kind == SPLIT_GRID && split.slabs * split.view_ranges != machine->ranks)
        return BAD_INPUT(error, "--split %zux%zu needs %zu ranks, and the job has %zu", split.slabs,
                         split.view_ranges, split.slabs * split.view_ranges, machine->ranks);
    *plan = fit_plan(job, machine, choose_grid(job, machine));
    const struct rank_grid enough = job->method->coupled && !fit_is_within(plan, machine)
                                        ? grid_that_fits(job, machine)
                                        : (struct rank_grid){0, 0};
    const size_t ranks = enough.slabs * enough.view_ranges;
    if (ranks)
        return BAD_INPUT(
            error,
            "the slices depend on each other, and a rank's part needs %s of memory and %s on the "
            "GPU where it may use %s and %s; run %zu rank%s with that much each, and --split "
            "%zux%zu",
            memory_size_text(plan->host_bytes).text, memory_size_text(plan->gpu_bytes).text,
            memory_size_text(machine->host_bytes).text, memory_size_text(machine->gpu_bytes).text,
            ranks, ranks == 1 ? "" : "s", enough.slabs, enough.view_ranges);
    if (plan->gpu_bytes > machine->gpu_bytes)
        return refuse(plan->gpu_bytes, machine->gpu_bytes, "GPU memory", "--gpu-memory", job,
                      error);
    if (plan->host_bytes > machine->host_bytes)
        return refuse(plan->host_bytes, machine->host_bytes, "memory", "--memory", job, error);
    return true;
}
