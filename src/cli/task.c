#include "cli/task.h"

#include "base/clock.h"
#include "cli/describe.h"
#include "cli/findings.h"
#include "cli/progress.h"
#include "cli/record.h"
#include "cli/report.h"
#include "cli/try.h"
#include "pipeline/accounts.h"

void task_show_progress(struct progress progress)
{
    static const char *const labels[] = {"inflating", "reconstructing", "projecting", "solving",
                                         "summing"};
    static const char *const units[] = {"frames", "slices", "views", "iterations", "points"};
    static int current = -1;
    if ((int)progress.activity != current) {
        progress_end();
        progress_start(labels[progress.activity], progress.total, units[progress.activity]);
        current = (int)progress.activity;
    }
    if (progress.residual > 0)
        progress_remark(", residual %.2e", progress.residual);
    progress_update(progress.done);
}

static void report_pixels(const struct pixel_tally *pixels)
{
    static const char *const fates[PIXEL_FATES] = {
        [PIXEL_REPAIRED] = "bad, repaired from their neighbours",
        [PIXEL_FLOORED] = "at the dark level, and clamped to the noise",
        [PIXEL_LOST] = "bad with no good neighbour, taken as air",
        [PIXEL_ZINGER] = "zingers, repaired from their neighbours",
    };
    for (size_t fate = 0; fate < PIXEL_FATES; fate++)
        if (pixels->fates[fate])
            report_line("pixels:  %zu (%.2g %%) %s", (size_t)pixels->fates[fate],
                        100 * (double)pixels->fates[fate] / (double)pixels->seen, fates[fate]);
}

static void report_times(const struct run *run, double total)
{
    const double *seconds = run->seconds;
    report_line("time:    %.2f s: start %.2f, centre %.2f, inflate %.2f, side by side (read %.2f, "
                "compute %.2f, write %.2f), finish %.2f",
                total, seconds[PHASE_START], seconds[PHASE_CENTER], seconds[PHASE_INFLATE],
                seconds[PHASE_READ], seconds[PHASE_COMPUTE], seconds[PHASE_WRITE],
                seconds[PHASE_FINISH]);
}

static void report_resumption(const struct run *run, size_t slices)
{
    const struct resumption resumed = run->resumed;
    const char *version = output_other_version(run->output);
    if (version)
        report_line("resumed: raysum %s saved the work, so any slices it finished are made again",
                    version);
    if (resumed.slices)
        report_line("resumed: %zu of %zu slices are finished", resumed.slices, slices);
    if (resumed.iterations)
        report_line("resumed: the solver goes on after iteration %zu", resumed.iterations);
}

static bool run_with_record(struct run *run, const struct invocation *invocation,
                            struct error *error)
{
    struct findings found;
    findings_list(&found, run);
    struct record record;
    bool ok = record_create(&record, invocation, found.parameters, found.count, error);
    struct volume_description volume = run_volume(run);
    record_attach(&record, &volume);
    ok = comm_agree(invocation->comm, ok, error) && run_open_volume(run, &volume, error);
    if (ok && !run->resumed.whole) {
        report_resumption(run, volume.nz);
        ok = run_to_volume(run, task_show_progress, error);
    }
    if (!ok && error->status == STATUS_INTERRUPTED)
        error_set(error, STATUS_INTERRUPTED,
                  "stopped by SIGUSR1; run it again with --resume to go on");
    record_destroy(&record);
    return ok;
}

bool task_perform(const struct invocation *invocation, enum task task, struct error *error)
{
    const double start = clock_seconds();
    struct run run;
    bool ok = run_open(&run, invocation->comm, task, &invocation->settings, error) &&
              run_prepare(&run, true, error);
    if (run.doubt.raised && task == TASK_RECONSTRUCT)
        try_centers_for(&run, invocation, error);
    if (ok) {
        describe_scan(report_line, &run.job);
        describe_run(report_line, &run);
        traffic_take(); /* the search for the centre is no part of the plan */
        ok = task == TASK_PROJECT ? run_to_scan(&run, task_show_progress, error)
                                  : run_with_record(&run, invocation, error);
        progress_end();
    }
    if (ok && run.resumed.whole) {
        report_line("resumed: %s is finished already", invocation->settings.output);
    } else if (ok) {
        report_pixels(&run.pixels);
        if (invocation->settings.corrections.metal)
            report_line("metal:   %zu voxels, inpainted in the views and put back",
                        run.metal_voxels);
        if (run.residual_count)
            report_line("solved:  the residual went from %.4g to %.4g", run.residuals[0],
                        run.residuals[run.residual_count - 1]);
        if (run.kernel)
            report_line("kernel:  %s", run.kernel);
        const struct traffic_summary traffic = accounts_gather(run.comm);
        describe_traffic(report_line, &traffic, run.comm->ranks);
        report_line("wrote:   %s", invocation->settings.output);
        report_times(&run, clock_seconds() - start);
    }
    run_close(&run);
    return ok;
}
