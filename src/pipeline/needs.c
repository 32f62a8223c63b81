#include "pipeline/needs.h"

#include "pipeline/reslice.h"

/* Large enough to copy at full speed, and small enough to pin quickly and stay in the cache. */
#define PIECE_BYTES (2 * MIB)

enum { SAMPLED_RANKS = 17 }; /* stand for all in an estimate */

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
                                          .streaming = plan->limits.streaming,
                                          .roomy = plan->limits.roomy};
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

size_t needs_size_pieces(struct plan *plan, const struct job *job)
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

void needs_weigh(struct plan *plan, const struct job *job, const struct machine *machine)
{
    survey_ranks(plan, job);
    const struct method *method = job->method;
    const struct backend *backend = machine->backend;
    const size_t summing = plan->cuts.ranks.view_ranges > 1 ? reducer_bytes() : 0;
    size_t on_device = device_bytes(plan, job, backend);
    size_t on_host = summing + job->scan->library_bytes +
                     plan->movers * needs_size_pieces(plan, job) +
                     (method->host_bytes ? method->host_bytes(method, backend, &plan->limits) : 0);
    *(plan->limits.streaming ? &on_host : &on_device) +=
        plan->result_slots * plan->limits.planes * job_plane_bytes(job);
    plan->gpu_bytes = machine_has_gpu(machine) ? on_device + summing : 0;
    plan->host_bytes = (machine_has_gpu(machine) ? 0 : on_device) + on_host;
}

/* Reslicing is over before the blocks take their memory; only the resliced rows last. */
void needs_add_reslice(struct plan *plan, const struct job *job, const struct machine *machine)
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
