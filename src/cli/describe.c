#include "cli/describe.h"

#include "base/memory.h"
#include "cli/option.h"
#include "pipeline/extending.h"

#include <string.h>

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

const char *describe_precision(const struct machine *machine)
{
    static const char *const names[] = {[PRECISION_HALF] = "half",
                                        [PRECISION_SINGLE] = "single",
                                        [PRECISION_FIXED16] = "fixed16",
                                        [PRECISION_DOUBLE] = "double"};
    return names[machine->precision];
}

void describe_scan(line_printer *print, const struct job *job)
{
    if (job->task == TASK_PROJECT) {
        print("input:   %s, %s", job->settings->input.path, sample_name(job->shape.type));
        return;
    }
    const struct scan *scan = job->scan;
    const size_t flats = scan->white > 0 ? 0 : job_stack_shape(job, STACK_FLATS).frames;
    const size_t darks = job_stack_shape(job, STACK_DARKS).frames;
    const char *path = job->settings->input.path, *origin = scan->origins[STACK_PROJECTIONS];
    const bool one_file = strcmp(origin, path) == 0;
    print("scan:    %s, %s%s%s%s", path, scan->format,
          scan->pages == PAGES_SINOGRAMS ? " sinograms" : "", one_file ? "" : ", ",
          one_file ? "" : origin);
    if (scan->origins[STACK_FLATS])
        print("flats:   %s", scan->origins[STACK_FLATS]);
    if (scan->origins[STACK_DARKS])
        print("darks:   %s", scan->origins[STACK_DARKS]);
    print("frames:  %zu view%s x %zu row%s x %zu columns, %s%s", job->shape.frames,
          plural(job->shape.frames), job->shape.rows, plural(job->shape.rows), job->shape.columns,
          sample_name(job->shape.type), job->shape.compressed ? ", compressed" : "");
    if (scan->values != VALUES_COUNTS)
        print("values:  %s", scan->values == VALUES_ATTENUATION ? "attenuation" : "transmission");
    else if (flats)
        print("values:  counts, with %zu flat%s and %zu dark%s", flats, plural(flats), darks,
              plural(darks));
    else
        print("values:  counts, with a white level of %g and %zu dark%s", scan->white, darks,
              plural(darks));
    if (job->acquisition.in_millimetres)
        print("pixel:   %g um", 1000 * job->acquisition.orbit.pixel);
    else
        print("pixel:   unknown, so attenuation is per pixel; --pixel gives 1/mm");
}

static void describe_overhang(line_printer *print, const struct job *job)
{
    const struct orbit_fit *fit = &job->trajectory.orbit;
    const size_t *added = job->corrections.extension.added, sides = extending_doubtful_sides(job);
    if (added[0] || added[1])
        print("edges:   the sample reaches past the detector, so rows are extended by %zu and %zu "
              "columns",
              added[0] * job->bin, added[1] * job->bin);
    if (sides && (!job_iterates(job) || job->domain.nx > job->grid.nx))
        print("warning: the sample seems to reach past %s of the detector, so values may be "
              "off by "
              "tens of percent; %sgive --air COLUMNS if that is air under a poor flat",
              sides == 1 ? "one side" : "both sides",
              job_iterates(job) ? "" : "--algorithm cgls may come closer, or ");
    else if (!job->trajectory.offset_detector && trajectory_radius(&job->trajectory) > 0 &&
             3 * fit->near_edge < 2 * fit->far_edge)
        print("warning: the axis is far off the middle of less than a full turn; only a sample "
              "within %.0f columns of it comes out right",
              fmax(fit->near_edge, 0));
}

static void describe_geometry(line_printer *print, const struct job *job)
{
    const struct acquisition *acquisition = &job->acquisition;
    const struct orbit *orbit = &acquisition->orbit;
    print("type:    %s", trajectory_name(&job->trajectory));
    if (job->trajectory.wedge > 0 && job->task == TASK_RECONSTRUCT)
        print("warning: a wedge of %.3g degrees is missing, which smears edges along those rays",
              job->trajectory.wedge);
    if (job->task == TASK_RECONSTRUCT)
        describe_overhang(print, job);
    if (acquisition->vectors)
        return;
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t view = 0; view < orbit->view_count; view++) {
        lowest = fmin(lowest, orbit->degrees[view]);
        highest = fmax(highest, orbit->degrees[view]);
    }
    print("angles:  %.6g to %.6g degrees", lowest, highest);
    print("centre:  %.10g%s", orbit->center,
          acquisition->center_is_known ? "" : ", found from the data");
}

void describe_survey(line_printer *print, const struct job *job)
{
    const char *flats = job->calibrating.left_out[STACK_FLATS],
               *darks = job->calibrating.left_out[STACK_DARKS];
    const struct survey *survey = &job->survey;
    if (flats || darks)
        print("unused:  %s%s%s%s%s, left out as unlike the others", flats ? "flats " : "",
              flats ? flats : "", flats && darks ? " and " : "", darks ? "darks " : "",
              darks ? darks : "");
    if (job->scan->doses[STACK_PROJECTIONS])
        print("doses:   the file's exposure times or ring current differ, and are applied");
    if (survey->doubts_flats)
        print("warning: the views are about as often brighter than the flats as darker; if the "
              "flats hold the sample, give others with --flats, or --white LEVEL");
    if (survey->masked_views)
        print("views:   %s blank or blocked, and filled from those beside them",
              survey->masked_views);
    if (survey->air.is_off)
        print("air:     reads %.2g, within %.2g over the views, which is taken off%s",
              survey->air.mean, survey->air.spread,
              survey->air.mean > DOUBTFUL_AIR
                  ? "; a tank or matrix that fills the view needs --air none"
                  : "");
    if (survey->stripes > 0 && job->settings->corrections.rings == RINGS_NONE)
        print("stripes: up to %.2g high, which would show as rings; --rings all removes them",
              survey->stripes);
}

static void describe_corrections(line_printer *print, const struct job *job)
{
    const struct corrections *corrections = &job->corrections;
    if (corrections->rings != RINGS_NONE)
        print("rings:   a window of %zu columns", corrections->ring_width * job->bin);
    if (corrections->blur.rows > 0)
        print("phase:   %g keV, %g mm to the detector; a blur of %.3g pixels", job->energy_kev,
              job->distance_mm, corrections->blur.columns * (double)job->bin);
}

static void describe_volume(line_printer *print, const struct run *run)
{
    const struct volume_description volume = run_volume(run);
    print("volume:  %zu x %zu x %zu voxels of %g %s", volume.nx, volume.ny, volume.nz,
          volume.in_millimetres ? 1000 * volume.voxel : volume.voxel,
          volume.in_millimetres ? "um" : "pixel");
    const struct method *method = run->job.method;
    const size_t planes = range_length(method_kept(method));
    const size_t bytes = run->job.task == TASK_PROJECT ? planes * job_plane_bytes(&run->job)
                                                       : output_bytes(&run->target, &volume);
    print("output:  %zu %s%s of %zu x %zu, %s on disk", planes,
          run->job.task == TASK_PROJECT ? "view" : "slice", plural(planes), method->nx, method->ny,
          memory_size_text(bytes).text);
}

void describe_machine(line_printer *print, const struct machine *machine)
{
    const bool fell_back = machine->no_gpu.status != STATUS_DONE;
    print("device:  %s, %s precision; %zu rank%s of %zu thread%s%s%s", machine->backend->name,
          describe_precision(machine), machine->ranks, plural(machine->ranks), machine->threads,
          plural(machine->threads), fell_back ? "; " : "", machine->no_gpu.message);
    if (machine->bound_to_one_core)
        print("warning: a rank is bound to one core; for more, use mpirun --bind-to none or "
              "srun --cpus-per-task");
}

static void describe_solver(line_printer *print, const struct run *run)
{
    const struct job *job = &run->job;
    const struct recipe *recipe = &job->recipe;
    const struct grid *domain = &job->domain;
    print("solver:  %s, %zu iteration%s of %zu subset%s; slices %s",
          algorithm_names[recipe->algorithm], recipe->iterations, plural(recipe->iterations),
          recipe->subsets, plural(recipe->subsets),
          job->method->coupled ? "depend on each other" : "are independent");
    if (recipe->algorithm == ALGORITHM_TV)
        print("lambda:  %.4g, at a noise of %.3g", recipe->lambda, job_noise(job));
    if (domain->nx > job->grid.nx || domain->nz > job->grid.nz)
        print("margin:  solving on %zu x %zu x %zu voxels, as the sample reaches past the grid",
              domain->nx, domain->ny, domain->nz);
    else if (extending_overhang(job) > 0 && !job->settings->solver.margin.given)
        print(
            "warning: the sample reaches past the detector; if also past the grid, give --margin");
    if (run->plan.limits.streaming)
        print("warning: a slab is too large for the GPU and streams from host memory, which is "
              "slower");
}

static void describe_split(line_printer *print, const struct run *run)
{
    const struct rank_grid ranks = run->plan.cuts.ranks;
    const bool swapped = run->job.task == TASK_PROJECT;
    const size_t slabs = swapped ? ranks.view_ranges : ranks.slabs;
    const size_t ranges = swapped ? ranks.slabs : ranks.view_ranges;
    const bool names_transport = ranks.view_ranges > 1 && run->machine.transport != TRANSPORT_AUTO;
    print("split:   %zu slab%s x %zu range%s of views%s%s", slabs, plural(slabs), ranges,
          plural(ranges), names_transport ? ", summed through " : "",
          names_transport ? transport_names[run->machine.transport] : "");
}

static void describe_plan(line_printer *print, const struct run *run)
{
    const struct plan *plan = &run->plan;
    const bool swapped = run->job.task == TASK_PROJECT;
    const size_t slices = swapped ? plan->limits.frames : plan->limits.planes;
    const size_t views = swapped ? plan->limits.planes : plan->limits.frames;
    print("memory:  %s on the host and %s on the GPU for each rank, in steps of %zu slice%s x %zu "
          "view%s",
          memory_size_text(plan->host_bytes).text, memory_size_text(plan->gpu_bytes).text, slices,
          plural(slices), views, plural(views));
    if (plan->spills)
        print("scratch: %s on disk for each rank's inflated rows",
              memory_size_text(plan->resliced_bytes).text);
}

void describe_run(line_printer *print, const struct run *run)
{
    describe_survey(print, &run->job);
    describe_geometry(print, &run->job);
    describe_corrections(print, &run->job);
    describe_volume(print, run);
    if (job_iterates(&run->job))
        describe_solver(print, run);
    describe_machine(print, &run->machine);
    describe_split(print, run);
    describe_plan(print, run);
}

static void describe_bytes(line_printer *print, const char *label, const struct traffic *traffic)
{
    print("%s %s read, %s sent to other ranks, %s written", label,
          memory_size_fine_text(traffic->bytes[TRAFFIC_READ]).text,
          memory_size_fine_text(traffic->bytes[TRAFFIC_SENT]).text,
          memory_size_fine_text(traffic->bytes[TRAFFIC_WRITTEN]).text);
}

void describe_traffic(line_printer *print, const struct traffic_summary *traffic, size_t ranks)
{
    describe_bytes(print, "traffic:", &traffic->total);
    if (ranks > 1)
        describe_bytes(print, "a rank:  up to", &traffic->most);
}
