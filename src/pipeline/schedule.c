#include "pipeline/schedule.h"

#include "base/memory.h"

static bool is_finished(const struct job *job, size_t plane)
{
    return job->finished && job->finished[plane];
}

/* The slabs get equal parts of the planes that are left. */
static struct range slab_planes(const struct job *job, size_t slab, size_t slabs)
{
    const size_t planes = job->method->planes;
    if (!job->finished)
        return range_share((struct range){0, planes}, slab, slabs);
    size_t left = 0;
    for (size_t plane = 0; plane < planes; plane++)
        left += !job->finished[plane];
    const struct range part = range_share((struct range){0, left}, slab, slabs);
    struct range hull = {0, 0};
    for (size_t plane = 0, number = 0; number < part.end; number += !job->finished[plane++])
        if (number >= part.begin && !job->finished[plane])
            hull = range_hull(hull, (struct range){plane, plane + 1});
    return hull;
}

struct share schedule_share(const struct job *job, struct rank_grid ranks, size_t rank)
{
    if (!team_has_rank(ranks, rank))
        return (struct share){{0, 0}, {0, 0}};
    const struct method *method = job->method;
    return (struct share){
        slab_planes(job, team_slab(ranks, rank), ranks.slabs),
        method_frames(method, job->shape.frames, team_view_range(ranks, rank), ranks.view_ranges)};
}

struct walker {
    const struct job *job;
    const struct cuts *cuts;
    struct schedule schedule;
    bool block_is_empty;
    struct tile kept;
};

static bool same_range(struct range a, struct range b)
{
    return a.begin == b.begin && a.end == b.end;
}

static void add_step(struct schedule *schedule, struct step step)
{
    const size_t rows = range_length(step.band.rows), frames = range_length(step.band.frames);
    if (rows > 0)
        schedule->bands = (struct tile){range_hull(schedule->bands.frames, step.band.frames),
                                        range_hull(schedule->bands.rows, step.band.rows)};
    schedule->band_rows = size_max(schedule->band_rows, rows);
    schedule->band_frames = size_max(schedule->band_frames, frames);
    schedule->most_rows = size_max(schedule->most_rows, range_length(step.chunk.rows));
    schedule->rows_of_frames += rows * frames;
    step.block = schedule->blocks;
    if (schedule->steps)
        schedule->steps[schedule->count] = step;
    schedule->count++;
}

static void add_bands(struct walker *walker, struct range planes, struct range rows)
{
    const struct corrections *corrections = &walker->job->corrections;
    const struct range kept = walker->kept.frames, all = {0, corrections->views};
    const size_t bands = size_divide_up(range_length(rows), walker->cuts->band_rows);
    for (size_t i = 0; i < bands; i++)
        add_step(&walker->schedule,
                 (struct step){.band = {corrections->rings == RINGS_NONE ? kept : all,
                                        range_share(rows, i, bands)},
                               .chunk = {.planes = planes, .frames = kept},
                               .prepares = true});
}

/* Blocks overlap in the rows that they need, and those that are still kept are not made again. */
static void keep_rows(struct walker *walker, struct range planes, struct tile wanted)
{
    const struct corrections *corrections = &walker->job->corrections;
    const struct range rows = range_widen(
        wanted.rows, paganin_halo(corrections->blur, corrections->rows), corrections->rows);
    struct range kept = range_overlap(rows, walker->kept.rows);
    if (range_length(kept) == 0 || !same_range(wanted.frames, walker->kept.frames))
        kept = (struct range){rows.begin, rows.begin};
    walker->kept = (struct tile){wanted.frames, rows};
    walker->schedule.kept_rows = size_max(walker->schedule.kept_rows, range_length(rows));
    add_bands(walker, planes, (struct range){rows.begin, kept.begin});
    add_bands(walker, planes, (struct range){kept.end, rows.end});
}

static void add_chunks(struct walker *walker, struct range planes, struct range frames)
{
    const struct method *method = walker->job->method;
    const size_t chunk_frames = walker->cuts->chunk_frames;
    const struct range all_rows = method->rows_needed(method, planes, frames);
    const bool keeps = corrections_keep_rows(&walker->job->corrections);
    if (keeps && range_length(all_rows) > 0)
        keep_rows(walker, planes, (struct tile){frames, all_rows});
    const size_t chunks = size_divide_up(range_length(frames), chunk_frames);
    for (size_t i = 0; i < chunks; i++) {
        struct step step = {.chunk = {planes, range_piece(frames, i, chunk_frames), all_rows,
                                      walker->block_is_empty}};
        /* Chunks with the same rows share their flats and darks, which is worth a few more rows. */
        const struct range own = chunks > 1 && !method->iterations
                                     ? method->rows_needed(method, planes, step.chunk.frames)
                                     : all_rows;
        if (4 * range_length(own) < 3 * range_length(all_rows))
            step.chunk.rows = own;
        if (range_length(step.chunk.rows) == 0)
            continue;
        if (!keeps)
            step.band = (struct tile){step.chunk.frames, step.chunk.rows};
        add_step(&walker->schedule, step);
        walker->block_is_empty = false;
    }
}

static void add_block(struct walker *walker, struct range planes, struct range frames)
{
    const size_t at_once = corrections_keep_rows(&walker->job->corrections)
                               ? walker->cuts->kept_frames
                               : range_length(frames);
    walker->block_is_empty = true;
    for (size_t i = 0; i * at_once < range_length(frames); i++)
        add_chunks(walker, planes, range_piece(frames, i, at_once));
    if (walker->block_is_empty)
        add_step(&walker->schedule,
                 (struct step){.chunk = {planes, {frames.begin, frames.begin}, {0, 0}, true}});
    walker->schedule.blocks++;
}

/* A block has no finished planes, and goes on from one state. */
static struct range next_block(const struct job *job, struct range planes, size_t most)
{
    while (planes.begin < planes.end && is_finished(job, planes.begin))
        planes.begin++;
    const struct range block = range_piece(planes, 0, most);
    for (size_t plane = block.begin; job->states && plane < block.end; plane++)
        if (is_finished(job, plane) ||
            !same_range(job->states[plane].planes, job->states[block.begin].planes))
            return (struct range){block.begin, plane};
    return block;
}

static struct schedule walk(const struct job *job, const struct cuts *cuts, size_t rank,
                            struct step *steps)
{
    const struct share share = schedule_share(job, cuts->ranks, rank);
    struct walker walker = {.job = job, .cuts = cuts, .schedule.steps = steps};
    for (struct range left = share.planes; range_length(left) > 0;) {
        const struct range block = next_block(job, left, cuts->block_planes);
        add_block(&walker, block, share.frames);
        left.begin = block.end;
    }
    return walker.schedule;
}

struct schedule schedule_count(const struct job *job, const struct cuts *cuts, size_t rank)
{
    return walk(job, cuts, rank, NULL);
}

bool schedule_list(struct schedule *schedule, const struct job *job, const struct cuts *cuts,
                   size_t rank, size_t slots, struct error *error)
{
    struct step *steps = memory_alloc(schedule_count(job, cuts, rank).count, sizeof *steps, error);
    if (!steps)
        return false;
    *schedule = walk(job, cuts, rank, steps);
    for (size_t i = 0, written = 0; i < schedule->count; i++) {
        while (steps[written].block + slots <= steps[i].block)
            written++;
        steps[i].free_after = written;
        steps[i].last = i + 1 == schedule->count || steps[i + 1].block != steps[i].block;
        steps[i].same_rows = i > 0 && same_range(steps[i].band.rows, steps[i - 1].band.rows);
    }
    return true;
}

struct tile schedule_source(const struct job *job, enum stack_role role, struct tile band)
{
    const size_t frames = job_stack_shape(job, role).frames;
    return (struct tile){role == STACK_PROJECTIONS ? range_widen(band.frames, HALO_VIEWS, frames)
                                                   : (struct range){0, frames},
                         range_widen(job_file_rows(job, band.rows), HALO_ROWS, job->shape.rows)};
}

static struct range within(struct range part, struct range whole)
{
    return (struct range){part.begin - whole.begin, part.end - whole.begin};
}

struct raw_block schedule_block(const struct job *job, const struct step *step,
                                void *const samples[STACK_ROLES])
{
    const struct tile source = schedule_source(job, STACK_PROJECTIONS, step->band);
    struct raw_block block = job_raw_block(job, samples, range_length(source.rows));
    block.projections.count = range_length(source.frames);
    block.first_view = source.frames.begin;
    block.first_row = source.rows.begin;
    block.views = within(step->band.frames, source.frames);
    block.rows = within(job_file_rows(job, step->band.rows), source.rows);
    block.flip_rows = job->flip_rows && job->task != TASK_PROJECT;
    block.same_references = step->same_rows;
    return block;
}
