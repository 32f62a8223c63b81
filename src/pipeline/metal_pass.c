#include "pipeline/metal_pass.h"

#include "base/memory.h"
#include "estimate/metal.h"
#include "operator/xray.h"
#include "pipeline/outline.h"

#include <stdlib.h>
#include <string.h>

static const double WIDEST_METAL = 0.75; /* of the sample */

struct voxel_list {
    struct metal_voxel *items;
    size_t count, capacity;
    float densest;
};

struct segmenter {
    const struct job *job;
    float least;
    struct voxel_list *slices; /* of the grid; one rank has each */
};

static void drop_under(struct voxel_list *list, float least)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].value > least)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

static bool segment_slice(void *context, size_t plane, const struct slice_source *source,
                          struct error *error)
{
    const struct segmenter *segmenter = context;
    const struct grid *grid = &segmenter->job->grid;
    struct voxel_list *list = &segmenter->slices[segmenter->job->box.z.begin + plane];
    for (size_t piece = 0; piece * source->piece_rows < grid->ny; piece++) {
        const struct range rows =
            range_piece((struct range){0, grid->ny}, piece, source->piece_rows);
        const float *values = source->fetch(source->context, rows, error);
        if (!values)
            return false;
        for (size_t i = 0; i < range_length(rows) * grid->nx; i++) {
            if (!(values[i] > segmenter->least && values[i] > METAL_SHARE * list->densest))
                continue;
            struct metal_voxel *items =
                memory_grow(list->items, &list->capacity, list->count + 1, sizeof *items, error);
            if (!items)
                return false;
            list->items = items;
            items[list->count++] = (struct metal_voxel){(uint32_t)(rows.begin + i / grid->nx),
                                                        (uint32_t)(i % grid->nx), values[i]};
            list->densest = fmaxf(list->densest, values[i]);
        }
    }
    return true;
}

/* Whole slices by the fastest method, and all of them unless each has a row to itself. */
static struct settings first_settings(const struct job *job)
{
    struct settings settings = *job->settings;
    const struct method *method = job->method;
    const struct range rows = method->rows_needed(method, (struct range){0, method->planes},
                                                  (struct range){0, job->shape.frames});
    settings.corrections.metal = false;
    settings.geometry.center = (struct optional_number){.given = !job->acquisition.vectors,
                                                        .value = job->acquisition.orbit.center};
    settings.volume.region[0] = (struct range){0, job->grid.nx};
    settings.volume.region[1] = (struct range){0, job->grid.ny};
    settings.volume.slices = method->planar && range_length(rows) == range_length(job->box.z)
                                 ? job->box.z
                                 : (struct range){0, job->grid.nz};
    if (job_iterates(job)) {
        settings.solver = (struct solver_settings){0};
        settings.algorithm =
            job->trajectory.type == SCAN_FREE || job->trajectory.type == SCAN_HELICAL
                ? ALGORITHM_CGLS
                : ALGORITHM_FBP;
    }
    return settings;
}

static void keep_quiet(struct progress progress)
{
    (void)progress;
}

static bool segment(struct segmenter *segmenter, const struct run *run, struct error *error)
{
    const struct job *job = &run->job;
    const struct settings settings = first_settings(job);
    struct run first = {
        .comm = run->comm, .machine = run->machine, .chosen_transport = run->chosen_transport};
    const struct samples strips = job->survey.strips;
    const double strip_width =
        job->trajectory.orbit.pixel * (double)job->geometry.columns / (double)strips.columns;
    segmenter->job = &first.job;
    const bool ok =
        comm_agree(run->comm,
                   job_borrow(&first.job, job, &settings, error) && segmenter->slices &&
                       metal_least_attenuation(strips, strip_width, &segmenter->least, error),
                   error) &&
        run_settle_center(&first, error) && run_plan(&first, error) &&
        run_to_sink(&first, (struct sink){segment_slice, segmenter}, keep_quiet, error);
    segmenter->job = NULL;
    free(first.residuals);
    inflated_destroy(&first.inflated);
    job_release(&first.job);
    return ok;
}

static struct range voxels_of(const struct metal_pass *pass, size_t slice)
{
    return (struct range){slice ? pass->ends[slice - 1] : 0, pass->ends[slice]};
}

static bool gather_voxels(struct metal_pass *pass, struct voxel_list *slices,
                          const struct comm *comm, struct error *error)
{
    const size_t nz = pass->job->grid.nz;
    double densest = 0;
    for (size_t slice = 0; slice < nz; slice++)
        densest = fmax(densest, slices[slice].densest);
    comm_max_doubles(comm, &densest, 1);
    for (size_t slice = 0; slice < nz; slice++) {
        drop_under(&slices[slice], METAL_SHARE * (float)densest);
        pass->ends[slice] = slices[slice].count;
    }
    comm_sum(comm, pass->ends, nz);
    for (size_t slice = 1; slice < nz; slice++)
        pass->ends[slice] += pass->ends[slice - 1];

    /* All ranks but one have zeros for a voxel, so a sum of its bits gathers it. */
    const size_t words =
        size_divide_up(pass->ends[nz - 1] * sizeof *pass->voxels, sizeof(uint64_t));
    pass->voxels = memory_alloc(words, sizeof(uint64_t), error);
    if (!comm_agree(comm, pass->voxels, error) || !pass->voxels)
        return false;
    for (size_t slice = 0; slice < nz; slice++)
        if (slices[slice].count)
            memcpy(pass->voxels + voxels_of(pass, slice).begin, slices[slice].items,
                   slices[slice].count * sizeof *pass->voxels);
    comm_sum(comm, (uint64_t *)pass->voxels, words);
    return true;
}

static bool add_runs(struct metal_pass *pass, size_t slice, size_t *capacity, struct error *error)
{
    struct metal *metal = &pass->metal;
    const struct range voxels = voxels_of(pass, slice);
    for (const struct metal_voxel *voxel = pass->voxels + voxels.begin;
         voxel < pass->voxels + voxels.end; voxel++) {
        if (voxel > pass->voxels + voxels.begin && voxel[-1].row == voxel->row &&
            voxel[-1].column + 1 == voxel->column) {
            metal->runs[metal->run_count - 1].end++;
            continue;
        }
        struct metal_run *runs =
            memory_grow(metal->runs, capacity, metal->run_count + 1, sizeof *runs, error);
        if (!runs)
            return false;
        metal->runs = runs;
        runs[metal->run_count++] =
            (struct metal_run){(uint32_t)slice, voxel->row, voxel->column, voxel->column + 1};
    }
    return true;
}

static bool describe_metal(struct metal_pass *pass, struct error *error)
{
    const struct geometry *geometry = &pass->job->geometry;
    const struct grid grid = pass->job->grid;
    const struct xray_setup setup = xray_setup(geometry, grid, (struct supersampling){0});
    struct metal *metal = &pass->metal;
    *metal =
        (struct metal){.slices = memory_alloc(grid.nz, sizeof *metal->slices, error),
                       .views = memory_alloc(geometry->view_count, sizeof *metal->views, error),
                       .slice_count = grid.nz,
                       .view_count = geometry->view_count,
                       .fan = geometry->beam == BEAM_FAN};
    struct box box = grid_box(&grid);
    bool ok = metal->slices && metal->views;
    for (size_t view = 0; ok && view < metal->view_count; view++)
        metal->views[view] = geometry_matrix(geometry, view, &grid, &box);
    for (size_t slice = 0, capacity = 0; ok && slice < grid.nz; slice++) {
        const size_t first = metal->run_count;
        ok = add_runs(pass, slice, &capacity, error);
        box.z = (struct range){slice, slice + 1};
        if (metal->run_count > first)
            metal->slices[slice] = (struct metal_slice){
                {first, metal->run_count},
                range_widen(xray_shadow(&setup, &box, (struct range){0, metal->view_count}), 1,
                            geometry->rows)};
    }
    return ok;
}

/* Then its trace would leave nothing to interpolate between. */
static bool check_not_enclosing(const struct metal_pass *pass, struct error *error)
{
    const struct metal *metal = &pass->metal;
    const double sample_rows = 2 * outline_measure(pass->job).reach / pass->job->grid.voxel;
    for (size_t slice = 0; metal->runs && slice < metal->slice_count; slice++) {
        const struct range runs = metal->slices[slice].runs;
        size_t rows = 0;
        for (size_t run = runs.begin; run < runs.end; run++)
            rows += run == runs.begin || metal->runs[run].row != metal->runs[run - 1].row;
        if (sample_rows > 0 && (double)rows > WIDEST_METAL * sample_rows)
            return BAD_INPUT(error,
                             "in slice %zu the densest material spans most of the sample, as a "
                             "tube does, so its trace would hide the rest; leave out --metal",
                             slice);
    }
    return true;
}

bool metal_pass_find(struct metal_pass *pass, struct run *run, struct error *error)
{
    const size_t nz = run->job.grid.nz;
    *pass =
        (struct metal_pass){.job = &run->job, .ends = memory_alloc(nz, sizeof *pass->ends, error)};
    struct segmenter segmenter = {
        .slices = pass->ends ? memory_alloc(nz, sizeof *segmenter.slices, error) : NULL};
    const bool ok =
        segment(&segmenter, run, error) && pass->ends && segmenter.slices &&
        gather_voxels(pass, segmenter.slices, run->comm, error) &&
        comm_agree(run->comm, describe_metal(pass, error) && check_not_enclosing(pass, error),
                   error);
    run->metal_voxels = ok ? pass->ends[nz - 1] : 0;
    for (size_t slice = 0; segmenter.slices && slice < nz; slice++)
        free(segmenter.slices[slice].items);
    free(segmenter.slices);
    return ok;
}

void metal_pass_destroy(struct metal_pass *pass)
{
    void *arrays[] = {pass->metal.runs, pass->metal.slices, pass->metal.views, pass->voxels,
                      pass->ends};
    for (size_t i = 0; i < LENGTH_OF(arrays); i++)
        free(arrays[i]);
}

struct restorer {
    const struct metal_pass *pass;
    struct range voxels;
    const struct slice_source *source;
    float *piece;
};

static const float *fetch_restored(void *context, struct range rows, struct error *error)
{
    const struct restorer *restorer = context;
    const struct box *box = &restorer->pass->job->box;
    const size_t nx = range_length(box->x);
    const float *values = restorer->source->fetch(restorer->source->context, rows, error);
    if (!values)
        return NULL;
    memcpy(restorer->piece, values, range_length(rows) * nx * sizeof *values);
    for (size_t i = restorer->voxels.begin; i < restorer->voxels.end; i++) {
        const struct metal_voxel voxel = restorer->pass->voxels[i];
        const size_t row = voxel.row - box->y.begin - rows.begin,
                     column = voxel.column - box->x.begin;
        if (row < range_length(rows) && column < nx)
            restorer->piece[row * nx + column] = voxel.value;
    }
    return restorer->piece;
}

static bool write_restored(void *context, size_t plane, const struct slice_source *source,
                           struct error *error)
{
    const struct metal_pass *pass = context;
    const struct box *box = &pass->job->box;
    struct restorer restorer = {
        pass, voxels_of(pass, box->z.begin + plane), source,
        memory_alloc_aligned(source->piece_rows * range_length(box->x) * sizeof(float), error)};
    const struct slice_source restored = {source->piece_rows, fetch_restored, &restorer};
    const bool ok = restorer.piece && pass->sink.write(pass->sink.context, plane, &restored, error);
    free(restorer.piece);
    return ok;
}

struct sink metal_pass_restore(struct metal_pass *pass, struct sink sink)
{
    pass->sink = sink;
    return (struct sink){write_restored, pass};
}
