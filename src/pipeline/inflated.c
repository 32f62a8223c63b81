#include "pipeline/inflated.h"

#include "base/memory.h"
#include "base/name.h"
#include "pipeline/reslice.h"

#include <libgen.h>
#include <stdlib.h>

/* Returns the bytes that the rank then keeps. */
static size_t widen(struct inflated *inflated, const struct job *job, const struct plan *plan,
                    size_t rank, size_t ranks)
{
    const struct tile bands = schedule_count(job, &plan->cuts, rank).bands;
    size_t bytes = 0;
    for (enum stack_role role = 0; role < STACK_ROLES; role++) {
        const struct stack_shape shape = job_stack_shape(job, role);
        struct tile *wanted = &inflated->wanted[role * ranks + rank];
        const struct tile more = schedule_source(job, role, bands);
        if (shape.compressed && range_length(bands.rows))
            *wanted = (struct tile){range_hull(wanted->frames, more.frames),
                                    range_hull(wanted->rows, more.rows)};
        bytes += range_length(wanted->frames) * range_length(wanted->rows) * stack_row_bytes(shape);
    }
    return bytes;
}

bool inflated_want(struct inflated *inflated, const struct job *job, const struct plan *plan,
                   const struct machine *machine, struct error *error)
{
    if (!plan->inflaters)
        return true;
    if (!inflated->wanted) {
        inflated->wanted = memory_alloc(STACK_ROLES * machine->ranks, sizeof(struct tile), error);
        inflated->threads = plan->inflaters;
    }
    if (!inflated->wanted)
        return false;
    size_t kept_bytes = 0;
    for (size_t rank = 0; rank < machine->ranks; rank++)
        kept_bytes = size_max(kept_bytes, widen(inflated, job, plan, rank, machine->ranks));
    inflated->threads = size_min(inflated->threads, plan->inflaters);
    inflated->working_bytes = size_max(
        inflated->working_bytes, plan->host_bytes - (plan->spills ? 0 : plan->resliced_bytes));
    inflated->spills = inflated->working_bytes + kept_bytes > machine->host_bytes;
    return true;
}

/* The output's disk has room for data of this size, which /tmp on a compute node may lack. */
static struct name scratch_folder(const struct settings *settings)
{
    if (settings->machine.scratch)
        return name_printf("%s", settings->machine.scratch);
    struct name output = name_printf("%s", settings->output ? settings->output : ".");
    return name_printf("%s", dirname(output.text));
}

static struct reslice_request request_for(const struct inflated *inflated, const struct job *job,
                                          enum stack_role role, size_t ranks)
{
    struct reslice_request request = {.stack = job->scan->stacks[role],
                                      .wanted = inflated->wanted + role * ranks,
                                      .threads = inflated->threads};
    for (size_t rank = 0; rank < ranks; rank++)
        request.rows = range_hull(request.rows, request.wanted[rank].rows);
    return request;
}

static bool fill_stack(struct inflated *inflated, const struct comm *comm, const struct job *job,
                       enum stack_role role, progress_function *progress, struct error *error)
{
    const struct name scratch = scratch_folder(job->settings);
    struct reslice_request request = request_for(inflated, job, role, comm->ranks);
    request.scratch = inflated->spills ? scratch.text : NULL;
    request.progress = role == STACK_PROJECTIONS ? progress : NULL;
    return range_length(request.rows) == 0 ||
           (inflated->stores[role] = reslice(comm, &request, error));
}

bool inflated_foresee(const struct job *job, const struct plan *plan, const struct machine *machine,
                      struct traffic *by_rank, struct error *error)
{
    struct inflated inflated = {0};
    bool ok = inflated_want(&inflated, job, plan, machine, error);
    for (enum stack_role role = 0; ok && inflated.wanted && role < STACK_ROLES; role++) {
        const struct reslice_request request = request_for(&inflated, job, role, machine->ranks);
        ok = range_length(request.rows) == 0 ||
             reslice_foresee(&request, machine->ranks, by_rank, error);
    }
    inflated_destroy(&inflated);
    return ok;
}

bool inflated_fill(struct inflated *inflated, const struct comm *comm, const struct job *job,
                   const struct plan *plan, const struct machine *machine,
                   progress_function *progress, struct error *error)
{
    if (inflated->filled || !plan->inflaters)
        return true;
    bool ok = inflated_want(inflated, job, plan, machine, error);
    ok = comm_agree(comm, ok, error) && ok;
    frame_cache_close(job->frame_cache);
    for (enum stack_role role = 0; ok && role < STACK_ROLES; role++)
        ok = fill_stack(inflated, comm, job, role, progress, error);
    frame_cache_empty(job->frame_cache);
    inflated->filled = ok;
    return ok;
}

void inflated_destroy(struct inflated *inflated)
{
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        row_store_destroy(inflated->stores[role]);
    free(inflated->wanted);
}
