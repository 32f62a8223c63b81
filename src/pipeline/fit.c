#include "pipeline/fit.h"

#include "pipeline/reslice.h"

/* Large enough to copy at full speed, and small enough to pin quickly and stay in the cache. */
#define PIECE_BYTES (2 * MIB)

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
    SAMPLED_RANKS = 17, /* stand for all in an estimate */
    AMPLE_FRAMES = 128, /* with fewer in a chunk, adding to the block costs a noticeable share */
};

static bool on_gpu(const struct machine *machine)
{
    return machine->backend->device == DEVICE_CUDA;
}

static size_t tile_bytes(const struct job *job, enum stack_role role, struct tile tile)
{
    return range_length(tile.frames) * range_length(tile.rows) *
           stack_row_bytes(job_stack_shape(job, role));
}

/* Goes through every rank's steps, or an estimate's few, and notes the largest needs. */
static void survey_ranks(struct plan *plan, const struct job *job)
{
    const struct rank_grid ranks = plan->cuts.ranks;
    size_t steps = 0, blocks = 0, rows = 1, rows_of_frames = 0;
    plan->resliced_bytes = 0;
    plan->band_frames = plan->band_rows = plan->kept_rows = 1;
    const size_t all = ranks.slabs * ranks.view_ranges;
    const size_t taken = plan->is_estimate ? size_min(all, SAMPLED_RANKS) : all;
    for (size_t i = 0; i < taken; i++) {
        const size_t rank = i * (all - 1) / size_max(taken - 1, 1);
        const struct schedule schedule = schedule_count(job, &plan->cuts, rank);
        steps = size_max(steps, schedule.count);
        blocks = size_max(blocks, schedule.blocks);
        rows = size_max(rows, schedule.most_rows);
        rows_of_frames = size_max(rows_of_frames, schedule.rows_of_frames);
        plan->rows = range_hull(plan->rows, schedule.bands.rows);
        plan->band_frames = size_max(plan->band_frames, schedule.band_frames);
        plan->band_rows = size_max(plan->band_rows, schedule.band_rows);
        plan->kept_rows = size_max(plan->kept_rows, schedule.kept_rows);

        size_t resliced = 0;
        for (enum stack_role role = 0; role < STACK_ROLES; role++)
            if (job_stack_shape(job, role).compressed)
                resliced += tile_bytes(job, role, schedule_source(job, role, schedule.bands));
        plan->resliced_bytes = size_max(plan->resliced_bytes, resliced);
    }
    plan->input_slots = size_min(PLAN_SLOTS, steps);
    plan->result_slots = size_min(PLAN_SLOTS, blocks);
    plan->read_bytes = rows_of_frames * job->row_bin * stack_row_bytes(job->shape);
    plan->limits = (struct method_limits){.ranks = ranks,
                                          .planes = plan->cuts.block_planes,
                                          .frames = plan->cuts.chunk_frames,
                                          .rows = rows,
                                          .streaming = plan->limits.streaming};
}

static size_t device_bytes(const struct plan *plan, const struct job *job,
                           const struct backend *backend)
{
    size_t chunk_bytes = 0;
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        chunk_bytes += plan_stack_bytes(plan, job, role);
    const struct corrector_spec corrector = plan_corrector(plan, job);
    return plan->input_slots * chunk_bytes + corrector_bytes(backend, &corrector) +
           job->method->bytes(job->method, backend, &plan->limits);
}

/* Sizes the pieces, and returns the host memory of one reading and one writing thread. */
static size_t size_pieces(struct plan *plan, const struct job *job)
{
    size_t reader_bytes = 0;
    plan->read_piece_bytes = 0;
    for (enum stack_role role = 0; role < STACK_ROLES; role++) {
        const struct stack_shape shape = job_stack_shape(job, role);
        const size_t share = plan_stack_bytes(plan, job, role) / plan->movers;
        const size_t frame_bytes = plan_frame_bytes(plan, job, role);
        plan->read_piece_bytes =
            size_max(plan->read_piece_bytes, size_max(size_min(PIECE_BYTES, share), frame_bytes));
        reader_bytes = size_max(reader_bytes, shape.compressed ? 0 : shape.reader_bytes);
    }
    const size_t row_bytes = job->method->nx * sizeof(float);
    plan->write_piece_rows = size_min(size_divide_up(PIECE_BYTES, row_bytes), job->method->ny);
    return plan->read_piece_bytes + reader_bytes + plan->write_piece_rows * row_bytes;
}

static void weigh(struct plan *plan, const struct job *job, const struct machine *machine)
{
    survey_ranks(plan, job);
    const struct method *method = job->method;
    const struct backend *backend = machine->backend;
    const size_t summing = plan->cuts.ranks.view_ranges > 1 ? reducer_bytes() : 0;
    size_t on_device = device_bytes(plan, job, backend);
    size_t on_host = summing + plan->movers * size_pieces(plan, job) +
                     (method->host_bytes ? method->host_bytes(method, backend, &plan->limits) : 0);
    *(plan->limits.streaming ? &on_host : &on_device) +=
        plan->result_slots * plan->limits.planes * job_plane_bytes(job);
    plan->gpu_bytes = on_gpu(machine) ? on_device + summing : 0;
    plan->host_bytes = (on_gpu(machine) ? 0 : on_device) + on_host;
}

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
    const bool costly_movers = plan->movers * size_pieces(plan, job) > machine->host_bytes / 4;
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
        weigh(plan, job, machine);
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

static size_t usual_planes(const struct job *job, const struct machine *machine)
{
    const struct method *method = job->method;
    /* Each block of views reads the whole volume, so a projection takes as many as will fit. */
    if (job->task == TASK_PROJECT)
        return method->planes;
    if (!method->planar)
        return SPATIAL_PLANES;
    if (on_gpu(machine) || !method->iterations)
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
    const size_t band_pixels = on_gpu(machine) ? GPU_BAND_PIXELS : CPU_BAND_PIXELS;
    const size_t row_pixels = job->shape.frames * job->shape.columns * job->row_bin;
    struct cuts cuts = {.ranks = ranks,
                        .block_planes = method->coupled ? slab : size_min(block, slab),
                        .band_rows = size_max(band_pixels / row_pixels, 1)};
    cuts.chunk_frames = cuts.kept_frames =
        fewer_frames(job->shape.frames, ranks.view_ranges, method);
    const size_t rows = schedule_count(job, &cuts, 0).most_rows * job->row_bin;
    const size_t chunk_bytes = on_gpu(machine) ? GPU_CHUNK_BYTES : CPU_CHUNK_BYTES;
    const size_t frames = chunk_bytes / size_max(rows * stack_row_bytes(job->shape), 1);
    const size_t most = size_max(frames / AMPLE_FRAMES, 1) * AMPLE_FRAMES;
    cuts.chunk_frames =
        fewer_frames(cuts.chunk_frames, size_divide_up(cuts.chunk_frames, most), method);
    return cuts;
}

/* Reslicing is over before the blocks take their memory; only the resliced rows last. */
static void fit_reslice(struct plan *plan, const struct job *job, const struct machine *machine)
{
    const struct range rows = plan_file_rows(plan, job);
    size_t all_bytes = 1, inflater_bytes = 0;
    for (enum stack_role role = 0; role < STACK_ROLES; role++) {
        const struct stack_shape shape = job_stack_shape(job, role);
        all_bytes +=
            shape.compressed ? tile_bytes(job, role, (struct tile){{0, shape.frames}, rows}) : 0;
    }
    const double takers = (double)(machine->ranks * plan->resliced_bytes) / (double)all_bytes;
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        if (job_stack_shape(job, role).compressed)
            inflater_bytes =
                size_max(inflater_bytes, reslice_thread_bytes(job->scan->stacks[role], rows,
                                                              machine->ranks, takers));
    if (inflater_bytes == 0)
        return;
    plan->inflaters = size_max(size_min(machine->threads, machine->host_bytes / inflater_bytes), 1);
    plan->host_bytes = size_max(plan->host_bytes, plan->inflaters * inflater_bytes);
    plan->spills = plan->host_bytes + plan->resliced_bytes > machine->host_bytes;
    if (!plan->spills)
        plan->host_bytes += plan->resliced_bytes;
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
    fit_reslice(&plan, job, machine);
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
