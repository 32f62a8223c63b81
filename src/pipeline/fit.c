#include "pipeline/fit.h"

#include "pipeline/needs.h"

/* Chunks of this size keep reading and computing overlapped within a block. */
#define GPU_CHUNK_BYTES GIB
#define CPU_CHUNK_BYTES (256 * MIB)

/* Bands of this many pixels are worth the reading of their margins and the launches of a GPU. */
#define GPU_BAND_PIXELS (128 * MIB)
#define CPU_BAND_PIXELS (16 * MIB)

enum {
    BAND_WEIGHT = 16,
    MOST_RING_PASSES = 16, /* over a row, each keeping other views, where memory is short */
    MOST_MOVERS = 16,      /* more do not move more bytes through one GPU's link */
    SPATIAL_PLANES =
        256,            /* thinner blocks would read and filter their shadows' overlap too often */
    MOST_STACKS = 16,   /* in a block; more would take much memory for little */
    AMPLE_FRAMES = 128, /* with fewer in a chunk, adding to the block costs a noticeable share */
};

bool fit_is_within(const struct plan *plan, const struct machine *machine)
{
    return plan->host_bytes <= machine->host_bytes && plan->gpu_bytes <= machine->gpu_bytes;
}

static size_t fewer_frames(size_t frames, size_t parts, const struct method *method)
{
    return size_round_up(size_divide_up(frames, parts), method->frame_multiple);
}

/* Thinner bands cost little. A pixel of a band takes several times the room of a kept one. */
static bool thin_bands(struct plan *plan, const struct job *job, bool last_resort)
{
    const bool costly = BAND_WEIGHT * plan->band_rows * plan->band_frames >
                        plan->kept_rows * plan->cuts.kept_frames;
    if (!corrections_keep_rows(&job->corrections) || plan->band_rows == 1 ||
        !(costly || last_resort))
        return false;
    plan->cuts.band_rows = size_divide_up(plan->band_rows, 2);
    return true;
}

/* Gives up what costs the least speed first. Returns false once nothing is left. */
static bool shrink(struct plan *plan, const struct job *job, const struct machine *machine)
{
    struct cuts *cuts = &plan->cuts;
    const size_t halved_frames = fewer_frames(cuts->chunk_frames, 2, job->method);
    const bool spare_movers = plan->movers > 1 && plan->host_bytes > machine->host_bytes;
    const bool spare_frames = halved_frames < cuts->chunk_frames;
    const bool spare_planes = cuts->block_planes > 1 && !job->method->coupled;
    const bool costly_movers =
        plan->movers * needs_size_pieces(plan, job) > machine->host_bytes / 4;
    if (spare_movers && (costly_movers || !(spare_frames || spare_planes)))
        plan->movers /= 2;
    else if (thin_bands(plan, job, false))
        return true;
    else if (spare_frames &&
             (halved_frames >= size_min(AMPLE_FRAMES, cuts->block_planes) || !spare_planes))
        cuts->chunk_frames = halved_frames;
    else if (spare_planes)
        cuts->block_planes = size_divide_up(cuts->block_planes, 2);
    else
        return thin_bands(plan, job, true);
    return true;
}

static void shrink_to_fit(struct plan *plan, const struct job *job, const struct machine *machine)
{
    do
        needs_weigh(plan, job, machine);
    while (!fit_is_within(plan, machine) && shrink(plan, job, machine));
}

static bool keep_fewer_frames(struct cuts *cuts, const struct job *job)
{
    const size_t halved = fewer_frames(cuts->kept_frames, 2, job->method);
    const bool too_few = job->corrections.rings != RINGS_NONE &&
                         halved * cuts->ranks.view_ranges < job->shape.frames / MOST_RING_PASSES;
    if (!corrections_keep_rows(&job->corrections) || halved == cuts->kept_frames || too_few)
        return false;
    cuts->kept_frames = halved;
    cuts->chunk_frames = size_min(cuts->chunk_frames, halved);
    return true;
}

/* The rows that a rank corrects in bands, and then goes through block by block, in raw bytes. */
static size_t work_of(const struct plan *plan, const struct job *job)
{
    const struct share share = schedule_share(job, plan->cuts.ranks, 0);
    const size_t blocks = size_divide_up(range_length(share.planes), plan->cuts.block_planes);
    return plan->read_bytes + blocks * plan->kept_rows * job->bin * range_length(share.frames) *
                                  stack_row_bytes(job->shape);
}

/* Keeping fewer frames repeats the bands, and thinner blocks repeat their overlaps. */
static void fit_cuts(struct plan *plan, const struct job *job, const struct machine *machine)
{
    struct plan start = *plan;
    shrink_to_fit(plan, job, machine);
    while ((!fit_is_within(plan, machine) || plan->cuts.block_planes < start.cuts.block_planes) &&
           keep_fewer_frames(&start.cuts, job)) {
        struct plan other = start;
        shrink_to_fit(&other, job, machine);
        if (!fit_is_within(plan, machine) || work_of(&other, job) < work_of(plan, job))
            *plan = other;
    }
}

/* A coupled slab that is too large for the GPU stays in host memory, and goes through in tiles. */
static void fit_tiles(struct plan *plan, const struct job *job, const struct machine *machine,
                      struct cuts largest)
{
    const size_t longest = size_max(largest.block_planes, job->shape.frames);
    while (plan->gpu_bytes > machine->gpu_bytes && longest >> plan->limits.streaming > 1) {
        plan->limits.streaming++;
        plan->cuts = largest;
        fit_cuts(plan, job, machine);
    }
}

bool fit_can_spare(size_t budget, size_t plain_bytes, size_t roomy_bytes)
{
    return roomy_bytes <= plain_bytes + budget / 4;
}

static void use_spare_room(struct plan *plan, const struct job *job, const struct machine *machine)
{
    struct plan roomy = *plan;
    roomy.limits.roomy = true;
    needs_weigh(&roomy, job, machine);
    needs_add_reslice(&roomy, job, machine);
    if (fit_is_within(&roomy, machine) && roomy.spills == plan->spills &&
        fit_can_spare(machine->gpu_bytes, plan->gpu_bytes, roomy.gpu_bytes) &&
        fit_can_spare(machine->host_bytes, plan->host_bytes, roomy.host_bytes))
        *plan = roomy;
}

static size_t usual_planes(const struct job *job, const struct machine *machine)
{
    const struct method *method = job->method;
    /* Each block of views reads the whole volume, so a projection takes as many as will fit. */
    if (job->task == TASK_PROJECT)
        return method->planes;
    if (!method->planar)
        return SPATIAL_PLANES;
    if (machine_has_gpu(machine) || !method->iterations)
        return machine->backend->stack_slices;
    /* Threads that share a stack divide a subset's views, and each copies all of the stack. */
    const size_t sharers = size_max(job->shape.frames / job->recipe.subsets / AMPLE_FRAMES, 1);
    return machine->backend->stack_slices *
           size_min(size_divide_up(machine->threads, sharers), MOST_STACKS);
}

static struct cuts largest_cuts(const struct job *job, const struct machine *machine,
                                struct rank_grid ranks)
{
    const struct method *method = job->method;
    const size_t asked = job->settings->machine.block_slices;
    const size_t slab = size_divide_up(method->planes, ranks.slabs);
    const size_t block = size_min(asked ? asked : usual_planes(job, machine),
                                  method->most_planes ? method->most_planes : slab);
    const size_t band_pixels = machine_has_gpu(machine) ? GPU_BAND_PIXELS : CPU_BAND_PIXELS;
    const size_t row_pixels = job->shape.frames * job->shape.columns * job->row_bin;
    struct cuts cuts = {.ranks = ranks,
                        .block_planes = method->coupled ? slab : size_min(block, slab),
                        .band_rows = size_max(band_pixels / row_pixels, 1)};
    cuts.chunk_frames = cuts.kept_frames =
        fewer_frames(job->shape.frames, ranks.view_ranges, method);
    const size_t rows = schedule_count(job, &cuts, 0).most_rows * job->row_bin;
    const size_t chunk_bytes = machine_has_gpu(machine) ? GPU_CHUNK_BYTES : CPU_CHUNK_BYTES;
    const size_t frames = chunk_bytes / size_max(rows * stack_row_bytes(job->shape), 1);
    const size_t most = size_max(frames / AMPLE_FRAMES, 1) * AMPLE_FRAMES;
    cuts.chunk_frames =
        fewer_frames(cuts.chunk_frames, size_divide_up(cuts.chunk_frames, most), method);
    return cuts;
}

static struct plan fit(const struct job *job, const struct machine *machine, struct rank_grid ranks,
                       bool exactly)
{
    const struct cuts largest = largest_cuts(job, machine, ranks);
    struct plan plan = {.cuts = largest, .movers = size_min(machine->threads, MOST_MOVERS)};
    for (size_t pass = 0; pass <= exactly; pass++) {
        plan.is_estimate = pass == 0;
        fit_cuts(&plan, job, machine);
        if (job->method->coupled)
            fit_tiles(&plan, job, machine, largest);
    }
    needs_add_reslice(&plan, job, machine);
    if (job->recipe.subsets > 1 && !plan.limits.streaming)
        use_spare_room(&plan, job, machine);
    return plan;
}

struct plan fit_estimate(const struct job *job, const struct machine *machine,
                         struct rank_grid ranks)
{
    return fit(job, machine, ranks, false);
}

struct plan fit_plan(const struct job *job, const struct machine *machine, struct rank_grid ranks)
{
    return fit(job, machine, ranks, true);
}
