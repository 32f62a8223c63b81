#include "cli/try.h"

#include "base/clock.h"
#include "base/name.h"
#include "cli/describe.h"
#include "cli/findings.h"
#include "cli/progress.h"
#include "cli/record.h"
#include "cli/report.h"
#include "cli/task.h"
#include "cli/variation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool choose_centers(struct variation *variation, struct run *run, struct error *error)
{
    const double *center = &run->job.acquisition.orbit.center;
    if (run_settle_center(run, error)) {
        report_line("centre:  %.10g%s", *center,
                    run->job.acquisition.center_is_known ? "" : ", found from the data");
        return variation_about_center(variation, &run->job, *center, error);
    }
    if (!run->doubt.raised)
        return false;
    report_line("centre:  in doubt; trying about %s",
                isnan(run->doubt.guess) ? "the middle" : "a rough estimate");
    return variation_about_center(variation, &run->job, run->doubt.guess, error);
}

/* One number stands for all if they are alike. */
static struct parameter for_each_slice(const char *name, const double *numbers, size_t count)
{
    const bool alike = memcmp(numbers, numbers + 1, (count - 1) * sizeof *numbers) == 0;
    return (struct parameter){name, .numbers = numbers, .count = alike ? 1 : count};
}

static bool run_with_record(struct sweep *sweep, struct run *run,
                            const struct invocation *invocation, struct error *error)
{
    struct findings found;
    findings_list(&found, run);
    const struct series *series = &sweep->series;
    if (!run->job.acquisition.vectors)
        findings_put(&found, for_each_slice("center", sweep->centers, sweep->count));
    findings_put(&found, for_each_slice("slice", sweep->slices, sweep->count));
    findings_put(&found, (struct parameter){series->name, NULL, series->values, sweep->count,
                                            series->units});

    struct record record;
    bool ok = record_create(&record, invocation, found.parameters, found.count, error);
    record_attach(&record, &sweep->volume);
    ok = comm_agree(run->comm, ok, error) &&
         sweep_run(sweep, run, &run->target, task_show_progress, error);
    progress_end();
    record_destroy(&record);
    return ok;
}

static void describe_sweep(const struct sweep *sweep)
{
    const struct series *series = &sweep->series;
    const size_t slice = (size_t)sweep->slices[0];
    report_line("trying:  %zu of --%s, from %s to %s", sweep->count, series->option,
                series->labels[0], series->labels[sweep->count - 1]);
    if (for_each_slice("", sweep->slices, sweep->count).count == 1)
        report_line("slice:   %zu, which recon gives with --slices %zu:%zu", slice, slice,
                    slice + 1);
    else
        report_line("slice:   the middle one of each value's grid; the record lists them");
}

static bool try_values(struct variation *variation, struct run *run,
                       const struct invocation *invocation, struct error *error)
{
    struct sweep *sweep = &variation->sweep;
    /* The other options may make sense only together with a value, as --energy with --paganin. */
    if (!run_open(run, invocation->comm, TASK_RECONSTRUCT,
                  sweep->count ? sweep->settings : &variation->base, error) ||
        !run_start(run, error))
        return false;
    describe_scan(report_line, &run->job);
    describe_machine(report_line, &run->machine);
    if ((sweep->count == 0 && !choose_centers(variation, run, error)) ||
        !sweep_prepare(sweep, run, error))
        return false;
    describe_survey(report_line, &run->job);
    describe_sweep(sweep);
    return run_with_record(sweep, run, invocation, error);
}

bool command_try(const struct invocation *invocation, struct error *error)
{
    const double start = clock_seconds();
    const struct settings *settings = &invocation->settings;
    struct variation *variation = variation_create(invocation, settings->vary, error);
    struct run run = {0};
    const bool ok = comm_agree(invocation->comm, variation, error) && variation &&
                    try_values(variation, &run, invocation, error);
    if (ok) {
        report_line("wrote:   %s, and the picture %s.png", settings->output,
                    name_trim(settings->output).text);
        report_line("time:    %.2f s", clock_seconds() - start);
    }
    run_close(&run);
    free(variation);
    return ok;
}

static bool draw_centers(struct run *run, const struct invocation *invocation, const char *name,
                         struct error *error)
{
    const struct output_target target = {.path = name,
                                         .overwrite = true,
                                         .inputs = run->target.inputs,
                                         .input_count = run->target.input_count,
                                         .config = run->target.config,
                                         .picture_only = true};
    struct variation *variation = variation_create(invocation, NULL, error);
    if (variation && job_iterates(&run->job))
        variation->base.algorithm = ALGORITHM_FBP; /* a solver would take minutes a value */
    bool ok = variation && variation_about_center(variation, &run->job, run->doubt.guess, error) &&
              (run->comm->rank > 0 || output_check(&target, error));
    ok = comm_agree(run->comm, ok, error) && variation &&
         sweep_prepare(&variation->sweep, run, error) &&
         sweep_run(&variation->sweep, run, &target, task_show_progress, error);
    progress_end();
    free(variation);
    return ok;
}

void try_centers_for(struct run *run, const struct invocation *invocation, struct error *error)
{
    const struct error doubt = *error;
    const struct name name = name_printf("%s.centers", name_trim(invocation->settings.output).text);
    struct error failure;
    if (draw_centers(run, invocation, name.text, &failure))
        error_set(error, doubt.status,
                  "%s. %s.png shows a slice for each of some centres, and raysum try makes more",
                  doubt.message, name.text);
    else
        error_set(error, doubt.status,
                  "%s, which raysum try helps to choose (no picture was left: %s)", doubt.message,
                  failure.message);
}
