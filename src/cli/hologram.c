#include "pipeline/hologram.h"
#include "base/clock.h"
#include "cli/describe.h"
#include "cli/progress.h"
#include "cli/record.h"
#include "cli/report.h"
#include "cli/task.h"
#include "hologram/scene.h"

static void describe_hologram(const struct hologram_run *run)
{
    const struct optics *optics = &run->optics;
    report_line("cloud:   %zu points, scaled by %g, %g and %g and moved by %g m%s",
                run->cloud.count, numbers_along(&optics->scale, 0, 1),
                numbers_along(&optics->scale, 1, 1), numbers_along(&optics->scale, 2, 1),
                numbers_along(&optics->distance, 0, 0),
                optics->window ? ", through the viewing window" : "");
    report_line("field:   %s, on %zu x %zu pixels of %g x %g um",
                optics->method == DIFFRACTION_FRESNEL ? "Fresnel" : "Rayleigh-Sommerfeld",
                optics->grid[0], optics->grid[1], numbers_along(&optics->pitch, 0, 0) * 1e6,
                numbers_along(&optics->pitch, 1, 0) * 1e6);
    describe_machine(report_line, &run->machine);
    if (run->comm->ranks > 1)
        report_line("reduce:  %s", transport_names[run->machine.transport]);
}

static void report_results(const struct hologram_run *run, double seconds)
{
    static const char *const channels[COLOURS] = {"red", "green", "blue"};
    const char *output = run->settings->output;
    for (size_t colour = 0; colour < run->optics.wavelengths.count; colour++)
        report_line("light:   at %g nm, %zu of %zu points reach the plane with their %s",
                    run->optics.wavelengths.values[colour] * 1e9, run->lighting[colour],
                    run->cloud.count, channels[scene_channel(&run->optics, &run->cloud, colour)]);
    report_line("wrote:   %s", output);
    for (size_t picture = 2; picture <= run->description.pictures; picture++)
        report_line("wrote:   %s.%zu.png", output, picture);
    if (run->description.has_focus)
        report_line("wrote:   %s" FOCUS_SUFFIX, output);
    report_line("time:    %.2f s, of which the fields took %.2f", seconds, run->sum_seconds);
}

static bool make_with_record(struct hologram_run *run, const struct invocation *invocation,
                             struct error *error)
{
    const double points = (double)run->cloud.count;
    const struct parameter found[] = {
        {.name = "points", .numbers = &points, .count = 1},
        {.name = "precision", .text = describe_precision(&run->machine)},
        {.name = "device", .text = run->machine.backend->name},
    };
    struct record record;
    const bool recorded = record_create(&record, invocation, found, LENGTH_OF(found), error);
    run->description.parameters = record.parameters;
    run->description.parameter_count = record.parameter_count;
    run->description.record = record.text;
    const bool ok = comm_agree(invocation->comm, recorded, error) &&
                    hologram_make(run, task_show_progress, error);
    progress_end();
    record_destroy(&record);
    return ok;
}

bool command_hologram(const struct invocation *invocation, struct error *error)
{
    const double start = clock_seconds();
    struct hologram_run run;
    bool ok = hologram_open(&run, invocation->comm, &invocation->settings, error);
    if (ok) {
        describe_hologram(&run);
        ok = make_with_record(&run, invocation, error);
    }
    if (ok)
        report_results(&run, clock_seconds() - start);
    hologram_close(&run);
    return ok;
}
