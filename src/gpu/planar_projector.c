/* Cuts a planar projection into groups of views, stacks of slices and runs of lines, and picks the
 * kernel for each stack. */
#include "gpu/gpu.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "gpu/planar_views.h"
#include "planar.h"

#include <stdlib.h>
#include <string.h>

/* Up to this, as up to THIN_SLICES, tensor cores are the slower way. */
static const double SPARSE_SAMPLES = 12; /* from one output to the next */

/* Nearer the source, 1 / depth^2 leaves the range of a half. */
static const double LEAST_TENSOR_DEPTH = 1.0 / 128;

/* The fastest first. */
static const struct planar_kernel *const KERNELS[] = {&planar_wgmma, &planar_mma, &planar_simt};

struct planar_projector {
    struct projector projector;
    struct gpu *gpu;
    const struct planar_kernel *kernel; /* the one that was asked for, or the fastest */
    struct view_order order;

    struct view_matrix *views;
    int *orders;
    unsigned *turns;
    struct slice_peaks *peaks;
    void *packed;
    size_t packed_bytes;
};

/* A group of views. Forward projection has a pass for each major axis, and back projection
 * leaves the second empty. */
struct group {
    struct projection projection;
    struct view_survey survey;
    struct planar_job passes[PLANAR_AXES];
};

static bool tensor_cores_pay(const struct group *group, bool forward, size_t slices)
{
    if (slices <= THIN_SLICES)
        return false;
    if (forward)
        return group->survey.narrowest > 1 / SPARSE_SAMPLES;
    return group->projection.weights == BACK_TRANSPOSE || group->survey.widest < SPARSE_SAMPLES;
}

static const struct planar_kernel *pick_kernel(const struct planar_projector *projector,
                                               const struct group *group, size_t slices,
                                               struct error *error)
{
    const bool forward = group->passes[0].forward;
    const bool in_range = forward || group->projection.weights == BACK_TRANSPOSE ||
                          group->survey.least_depth >= LEAST_TENSOR_DEPTH;
    if (!projector->gpu->kernel)
        return in_range && tensor_cores_pay(group, forward, slices) ? projector->kernel
                                                                    : &planar_simt;
    if (in_range || projector->kernel == &planar_simt)
        return projector->kernel;
    (void)BAD_INPUT(error, "--kernel %s cannot take voxels this near the source; leave it out",
                    projector->kernel->name);
    return NULL;
}

static bool run_pass(const struct planar_projector *projector, const struct planar_kernel *kernel,
                     const struct planar_job *pass, struct error *error)
{
    const struct planar_input *input = &pass->input;
    const size_t lines = (size_t)input->lines;
    const size_t room =
        projector->packed_bytes / kernel->line_bytes(input->slices, input->samples, pass->single);
    const size_t run =
        size_even_share(lines, size_min(room, gpu_run_lines(&projector->gpu->backend)));
    for (size_t first = 0; first < lines; first += run) {
        struct planar_job job = *pass;
        job.input.values += first * input->line_pitch;
        job.input.lines = (int)size_min(run, lines - first);
        job.add |= first > 0;
        if (job.forward)
            job.rays.first_line = (int)first;
        else
            job.views += first;
        if (!gpu_check(kernel->launch(&job, projector->gpu->stream), "project", error))
            return false;
    }
    return true;
}

static struct planar_job for_slices(struct planar_job pass, struct range slices)
{
    if (!pass.result)
        return pass;
    pass.input.values += slices.begin * pass.input.slice_pitch;
    pass.input.slices = (int)range_length(slices);
    pass.result += slices.begin * pass.result_slice_pitch;
    return pass;
}

/* Lets the first pass pack for the second, if each is one run and there is room for both. */
static void pack_once(const struct planar_projector *projector, const struct planar_kernel *kernel,
                      struct planar_job passes[PLANAR_AXES])
{
    size_t bytes[PLANAR_AXES];
    for (size_t i = 0; i < PLANAR_AXES; i++) {
        const struct planar_input *input = &passes[i].input;
        if (passes[i].height == 0 || (size_t)input->lines > gpu_run_lines(&projector->gpu->backend))
            return;
        bytes[i] = (size_t)input->lines *
                   kernel->line_bytes(input->slices, input->samples, passes[i].single);
    }
    if (bytes[0] + bytes[1] > projector->packed_bytes)
        return;
    passes[1].packed = passes[0].packed_across = (char *)projector->packed + bytes[0];
    passes[1].is_packed = true;
    passes[1].turns += TURN_COUNTERS; /* the passes may overlap */
}

static bool run_stack(struct planar_projector *projector, const struct group *group,
                      struct range slices, struct error *error)
{
    const struct planar_kernel *kernel = pick_kernel(projector, group, range_length(slices), error);
    if (!kernel)
        return false;
    projector->projector.kernel = kernel->name;
    struct planar_job passes[PLANAR_AXES] = {for_slices(group->passes[0], slices),
                                             for_slices(group->passes[1], slices)};
    if (kernel->packs_across)
        pack_once(projector, kernel, passes);
    bool ok = true;
    for (size_t i = 0; ok && i < PLANAR_AXES; i++)
        ok = passes[i].height == 0 || run_pass(projector, kernel, &passes[i], error);
    return ok;
}

/* In pieces small enough for the driver to take at once, without waiting for the stream. */
static bool upload(const struct gpu *gpu, void *to, const void *from, size_t bytes,
                   struct error *error)
{
    const size_t piece = 64 * KIB;
    for (size_t done = 0; done < bytes; done += piece)
        if (!gpu_check(cudaMemcpyAsync((char *)to + done, (const char *)from + done,
                                       size_min(piece, bytes - done), cudaMemcpyHostToDevice,
                                       gpu->stream),
                       "copy", error))
            return false;
    return true;
}

static void pose_back(struct group *group)
{
    const struct projection *projection = &group->projection;
    const struct projection_size size = projection->size;
    struct planar_job *job = group->passes;
    job->input = (struct planar_input){.values = job->input.values,
                                       .slice_pitch = size.columns,
                                       .line_pitch = size.rows * size.columns,
                                       .sample_pitch = 1,
                                       .lines = (int)size.views,
                                       .samples = (int)size.columns};
    job->result_slice_pitch = size.ny * size.nx;
    job->result_row_pitch = size.nx;
    job->width = (int)size.nx;
    job->height = (int)size.ny;
    job->voxels.weights = projection->weights;
    job->voxels.circle = projection->circle;
    job->voxels.gains = projection->gains;
    job->voxels.fan = group->survey.fan;
    job->voxels.wide = projection->weights == BACK_TRANSPOSE &&
                       (group->survey.fan || group->survey.widest > 1 + 1e-6);
}

/* No patch has the rays that miss the volume, nor all the others, so the sums start from zero. */
static bool clear_for_patches(const struct gpu *gpu, struct group *group, struct error *error)
{
    const struct projection_size size = group->projection.size;
    struct planar_job *passes = group->passes;
    if (passes[0].add || passes[0].rays.patches.lines + passes[1].rays.patches.lines == 0)
        return true;
    passes[0].add = passes[1].add = true;
    const size_t bytes = size.views * size.rows * size.columns * sizeof(float);
    return gpu_check(cudaMemsetAsync(passes[0].result, 0, bytes, gpu->stream), "project", error);
}

static bool pose_forward(struct planar_projector *projector, struct group *group,
                         struct error *error)
{
    const struct projection *projection = &group->projection;
    const struct projection_size size = projection->size;
    const size_t sides[PLANAR_AXES] = {size.nx, size.ny}, pitches[PLANAR_AXES] = {1, size.nx};
    const struct order_choices choices = {.tensor_cores = size.nz > THIN_SLICES,
                                          .patches = !group->survey.fan,
                                          .sparse = projector->kernel->has_sparse_products &&
                                                    !group->passes[0].single};
    group->passes[1] = group->passes[0];
    for (int minor = 0; minor < PLANAR_AXES; minor++) {
        const int major = 1 - minor;
        struct planar_job *job = &group->passes[minor];
        struct view_order *order = &projector->order;
        int *copy = projector->orders + (size_t)minor * size.views * MAX_BLOCK_VIEWS;
        planar_order(projection, major, choices, order);
        job->input = (struct planar_input){.values = job->input.values,
                                           .slice_pitch = size.ny * size.nx,
                                           .line_pitch = pitches[major],
                                           .sample_pitch = pitches[minor],
                                           .lines = (int)sides[major],
                                           .samples = (int)sides[minor]};
        job->result_slice_pitch = size.columns;
        job->result_row_pitch = size.rows * size.columns;
        job->width = (int)size.columns;
        job->height = order->length;
        job->rays.major = major;
        job->rays.order = copy;
        job->rays.block_views = order->block_views;
        job->rays.patches = order->patches;
        job->rays.sparse = order->sparse;
        if (!upload(projector->gpu, copy, order->views, (size_t)order->length * sizeof *copy,
                    error))
            return false;
    }
    return clear_for_patches(projector->gpu, group, error);
}

static bool project(struct planar_projector *projector, const struct projection *projection,
                    bool forward, const float *input, float *result, struct error *error)
{
    const struct backend *backend = &projector->gpu->backend;
    const struct projection_size size = projection->size;
    const size_t group_views = size_even_share(size.views, GROUP_VIEWS);
    bool ok = gpu_enter(projector->gpu, error);
    for (size_t first = 0; ok && first < size.views; first += group_views) {
        const size_t skipped = first * size.rows * size.columns;
        struct group group = {.projection = *projection,
                              .passes = {{.input.values = input + (forward ? 0 : skipped),
                                          .single = backend->precision == PRECISION_SINGLE,
                                          .packed = projector->packed,
                                          .peaks = projector->peaks,
                                          .turns = projector->turns,
                                          .views = projector->views,
                                          .forward = forward,
                                          .result = result + (forward ? skipped : 0),
                                          .scale = projection->scale,
                                          .add = projection->add || (!forward && first > 0)}}};
        group.projection.views += first;
        group.projection.size.views = size_min(group_views, size.views - first);
        group.survey = planar_survey(&group.projection);
        ok = upload(projector->gpu, projector->views, group.projection.views,
                    group.projection.size.views * sizeof *projector->views, error);
        if (forward)
            ok = ok && pose_forward(projector, &group, error);
        else
            pose_back(&group);
        for (size_t stack = 0; ok && stack * backend->stack_slices < size.nz; stack++)
            ok = run_stack(projector, &group,
                           range_piece((struct range){0, size.nz}, stack, backend->stack_slices),
                           error);
    }
    return ok;
}

static bool forward(struct projector *projector, const struct projection *projection,
                    const float *volume, float *projections, struct error *error)
{
    return project((struct planar_projector *)projector, projection, true, volume, projections,
                   error);
}

static bool back(struct projector *projector, const struct projection *projection,
                 const float *projections, float *volume, struct error *error)
{
    return project((struct planar_projector *)projector, projection, false, projections, volume,
                   error);
}

static void destroy(struct projector *interface)
{
    struct planar_projector *projector = (struct planar_projector *)interface;
    struct backend *backend = &projector->gpu->backend;
    free(projector->order.scratch);
    free(projector->order.views);
    backend_release(backend, projector->views);
    backend_release(backend, projector->orders);
    backend_release(backend, projector->turns);
    backend_release(backend, projector->peaks);
    backend_release(backend, projector->packed);
    free(projector);
}

static const struct planar_kernel *find_kernel(const struct gpu *gpu, struct error *error)
{
    const char *names[LENGTH_OF(KERNELS) + 1] = {NULL};
    for (size_t i = 0, count = 0; i < LENGTH_OF(KERNELS); i++) {
        if (!KERNELS[i]->runs_here())
            continue;
        if (!gpu->kernel || strcmp(gpu->kernel, KERNELS[i]->name) == 0)
            return KERNELS[i];
        names[count++] = KERNELS[i]->name;
    }
    backend_check_kernel(gpu->kernel, names, gpu->backend.name, error);
    return NULL;
}

static bool allocate(struct planar_projector *projector, size_t views, struct error *error)
{
    struct backend *backend = &projector->gpu->backend;
    const size_t longest_order = views * MAX_BLOCK_VIEWS;
    return (projector->order.scratch = memory_alloc(views, sizeof(struct sorted_view), error)) &&
           (projector->order.views = memory_alloc(longest_order, sizeof(int), error)) &&
           (projector->views = backend_alloc(backend, views, sizeof *projector->views, error)) &&
           (projector->orders =
                backend_alloc(backend, PLANAR_AXES * longest_order, sizeof(int), error)) &&
           (projector->turns = backend_alloc(backend, 1, TURNS_BYTES, error)) &&
           (projector->peaks = backend_alloc(backend, 1, sizeof *projector->peaks, error)) &&
           (projector->packed = backend_alloc(backend, projector->packed_bytes, 1, error)) &&
           gpu_check(cudaMemsetAsync(projector->turns, 0, TURNS_BYTES, projector->gpu->stream),
                     "start", error);
}

struct projector *gpu_planar_create(struct backend *backend, const struct projector_spec *spec,
                                    struct error *error)
{
    struct gpu *gpu = (struct gpu *)backend;
    const struct planar_kernel *kernel = gpu_enter(gpu, error) ? find_kernel(gpu, error) : NULL;
    struct planar_projector *projector = kernel ? memory_alloc(1, sizeof *projector, error) : NULL;
    if (!projector)
        return NULL;
    *projector = (struct planar_projector){.projector = {forward, back, destroy, kernel->name},
                                           .gpu = gpu,
                                           .kernel = kernel,
                                           .packed_bytes = gpu_packed_bytes(backend, spec)};
    if (allocate(projector, size_min(spec->most.views, GROUP_VIEWS), error))
        return &projector->projector;
    destroy(&projector->projector);
    return NULL;
}
