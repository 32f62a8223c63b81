/* Runs a prepared task into a volume, a scan or another sink. */
#include "pipeline/run.h"

#include "base/clock.h"
#include "io/scan_writer.h"
#include "pipeline/checkpoint.h"
#include "pipeline/stream.h"

/* With more of its pixels than this dead or dark, a scan shows nothing. */
static const double MOST_BLIND_SHARE = 0.9;

struct volume_description run_volume(const struct run *run)
{
    const struct grid *grid = &run->job.grid;
    const struct box *box = &run->job.box;
    struct vec3 first = grid_point(grid, box->x.begin, box->y.begin, box->z.begin);
    /* A fan's slices are its rows, wherever the centre row puts those. */
    if (run->job.geometry.beam == BEAM_FAN && run->job.task != TASK_PROJECT)
        first.z += run->job.geometry.views[0].middle.z;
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
                     dark > dead
                         ? "are no brighter than the dark level, so the rows show nothing"
                         : "are not finite, read zero, or have a flat no brighter than their dark");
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
    return run_replan(run, error);
}

/* Collective; the ranks agree on the result. The output has just taken its identity from the files
 * that have the inputs' names now, which must be those that are open. */
static bool check_inputs(const struct run *run, struct error *error)
{
    const struct job *job = &run->job;
    const bool checks = run->comm->rank == 0;
    bool ok = !checks || stamped_files_check(&job->scan->stamps, false, error);
    for (enum array_role role = 0; ok && checks && role < ARRAY_ROLES; role++)
        if (job->arrays[role].file)
            ok = stamped_files_check(&job->arrays[role].file->stamps, false, error);
    return comm_agree(run->comm, ok, error);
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
                    ((check_inputs(run, error) && take_up(run, error)) ||
                     output_finish(run->output, false, error));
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
