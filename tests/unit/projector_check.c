#include "projector_check.h"

#include "base/memory.h"
#include "cpu/backend.h"
#include "gpu/backend.h"
#include "harness.h"
#include "operator/reference.h"
#include "projector_problems.h"

#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 2, SAMPLED_WORK = 1 << 20, FEWEST_SAMPLES = 16 };

/* A volume or its projections. Both are rows of values, and a planar row belongs to one slice. */
struct array {
    float *values;
    size_t count, run; /* so many consecutive values share their slice */
};

struct trial {
    struct backend *backend;
    const struct problem *problem;
    ptrdiff_t number; /* in its list */
    bool planar;
    struct projection projection;
    struct projector *projector;
    struct array volume, projections;
    struct error error;
};

/* Neighbouring slices, or problems that are not planar, differ in scale by up to 1e12, and each
 * must be as accurate. */
static const float SCALES[] = {1e-6F, 1, 1e6F};

static size_t scale_of(const struct trial *trial, struct array array, size_t index)
{
    const size_t slice = index / array.run % trial->problem->size.nz;
    return (trial->planar ? slice : (size_t)trial->number) % LENGTH_OF(SCALES);
}

static void fill_noise(const struct trial *trial, struct array array, float offset)
{
    for (size_t first = 0; first < array.count; first += array.run) {
        const float scale = SCALES[scale_of(trial, array, first)];
        for (size_t i = first; i < first + array.run; i++)
            array.values[i] = (noise_value(i) + offset) * scale;
    }
}

static void fill_nan(struct array array)
{
    for (size_t i = 0; i < array.count; i++)
        array.values[i] = NAN;
}

static bool apply(struct trial *trial, bool forward)
{
    struct backend *backend = trial->backend;
    struct projector *projector = trial->projector;
    struct error *error = &trial->error;
    const struct array from = forward ? trial->volume : trial->projections;
    const struct array to = forward ? trial->projections : trial->volume;
    float *input = backend_upload(backend, from.values, from.count * sizeof(float), error);
    float *result = backend_upload(backend, to.values, to.count * sizeof(float), error);
    const bool ok = input && result &&
                    (forward ? projector->forward : projector->back)(projector, &trial->projection,
                                                                     input, result, error) &&
                    backend->ops->finish(backend, error) &&
                    backend->ops->copy(backend, to.values, result, to.count * sizeof(float), error);
    backend_release(backend, input);
    backend_release(backend, result);
    return ok;
}

static double stored_value(const void *values, size_t index)
{
    return ((const float *)values)[index];
}

/* Of a sample, for the worst of the scales; NaN if any value at all is. */
static double measure_error(const struct trial *trial, bool forward)
{
    const struct projection *projection = &trial->projection;
    const struct array result = forward ? trial->projections : trial->volume;
    for (size_t i = 0; i < result.count; i++)
        if (isnan(result.values[i]))
            return NAN;
    const size_t work =
        forward ? projection->size.nx + projection->size.ny : projection->size.views;
    const size_t samples = size_max(SAMPLED_WORK / 4 / work, FEWEST_SAMPLES);
    double misfits[LENGTH_OF(SCALES)] = {0}, norms[LENGTH_OF(SCALES)] = {0}, worst = 0;
    for (size_t sample = 0; sample < samples && sample < result.count; sample++) {
        const size_t i = (result.count - 1 + sample * 2654435761U) % result.count;
        const size_t scale = scale_of(trial, result, i);
        const double sum =
            forward
                ? reference_forward(projection, trial->planar,
                                    (struct reference_input){stored_value, trial->volume.values}, i)
                : reference_back(projection, trial->planar,
                                 (struct reference_input){stored_value, trial->projections.values},
                                 i);
        const double before = projection->add ? noise_value(i) * SCALES[scale] : 0;
        misfits[scale] += pow(result.values[i] - before - projection->scale * sum, 2);
        norms[scale] += pow(projection->scale * sum, 2);
    }
    for (size_t scale = 0; scale < LENGTH_OF(SCALES); scale++)
        if (misfits[scale] > 0)
            worst = fmax(worst, sqrt(misfits[scale] / norms[scale]));
    return worst;
}

static bool compare(struct trial *trial, bool forward, bool add, double *error)
{
    trial->projection.add = add;
    trial->projection.scale = add ? -2.5F : 1;
    fill_noise(trial, forward ? trial->volume : trial->projections, (float)trial->problem->offset);
    if (add)
        fill_noise(trial, forward ? trial->projections : trial->volume, 0);
    else
        fill_nan(forward ? trial->projections : trial->volume);
    if (!apply(trial, forward))
        return false;
    *error = measure_error(trial, forward);
    return true;
}

/* Smooth and positive, and falls to zero at the ends of the axis. */
static double arch(size_t index, size_t side)
{
    const double place = ((double)index + 0.5) * (1 / (double)side);
    return 4 * place * (1 - place);
}

/* With test values that are smooth unless the pair is exact. */
static double fill_or_dot(const struct trial *trial, bool volume, bool fill)
{
    const struct projection_size size = trial->problem->size;
    const struct array array = volume ? trial->volume : trial->projections;
    const size_t width = volume ? size.nx : size.columns, height = volume ? size.ny : size.rows;
    const size_t depth = volume ? size.nz : size.views;
    double dot = 0;
    for (size_t line = 0; line < height * depth; line++) {
        const double level = arch(line % height, height) * arch(line / height, depth);
        for (size_t x = 0, i = line * width; x < width; x++, i++) {
            const double roughness = trial->planar ? 1 + noise_value(i) : 1;
            const float value = (float)(level * arch(x, width) * roughness);
            if (fill)
                array.values[i] = value;
            dot += (double)value * array.values[i];
        }
    }
    return dot;
}

static bool compare_adjoint(struct trial *trial, double *error)
{
    double dots[2];
    trial->projection.circle.radius = INFINITY;
    for (int forward = 0; forward < 2; forward++) {
        fill_or_dot(trial, forward, true);
        if (!apply(trial, forward))
            return false;
        dots[forward] = fill_or_dot(trial, !forward, false);
    }
    *error = fabs(dots[0] / dots[1] - 1);
    return true;
}

static double tolerance(const struct trial *trial, enum problem_kind operation)
{
    const bool half = trial->backend->precision == PRECISION_HALF;
    if (operation == ADJOINT)
        return trial->planar ? (half ? 1e-3 : 1e-5) : 1e-2;
    if (operation == NEAREST)
        return 2e-2; /* rounding may move the odd voxel to the next pixel */
    return half ? (trial->problem->kind == PARALLEL ? 5e-4 : 1e-3) : 5e-5;
}

static bool applies(const struct problem *problem, enum problem_kind operation)
{
    const bool one_voxel = problem->size.nx == 1; /* which is not smooth */
    if (operation == ADJOINT)
        return (problem->kind & PLANAR) || !one_voxel;
    return operation != HELICAL || problem->pitch != 0;
}

/* Returns false if the kernel refused. */
static bool check_operation(struct trial *trial, enum problem_kind operation, bool forwards)
{
    const struct projection posed = trial->projection;
    trial->projection.weights = operation == NEAREST                ? BACK_NEAREST
                                : operation == HELICAL              ? BACK_HELICAL
                                : operation & (TRANSPOSE | ADJOINT) ? BACK_TRANSPOSE
                                                                    : BACK_LINEAR;
    double error = NAN, forward_error = 0;
    bool ok = operation == ADJOINT
                  ? compare_adjoint(trial, &error)
                  : compare(trial, operation == FORWARD, operation == ACCUMULATE, &error);
    if (ok && operation == ACCUMULATE && forwards)
        ok = compare(trial, true, true, &forward_error);
    trial->projection = posed;
    if (!ok && trial->error.status == STATUS_BAD_INPUT)
        return false;

    const double limit = tolerance(trial, operation);
    if (!(error < limit && forward_error < limit))
        printf("# problem %td, operation %#x, kernel %s%s%s\n", trial->number, operation,
               trial->projector->kernel, ok ? "" : ": ", ok ? "" : trial->error.message);
    ASSERT_BELOW(error, limit);
    ASSERT_BELOW(forward_error, limit);
    return true;
}

struct tally {
    size_t taken, refused;
};

static void check_problem(struct backend *backend, const struct problem *list, ptrdiff_t number,
                          unsigned mask, struct tally *tally)
{
    const struct problem *problem = list + number;
    const struct projection_size size = problem->size;
    struct trial trial = {
        .backend = backend,
        .problem = problem,
        .number = number,
        .planar = problem->kind & PLANAR,
        .volume = {.count = size.nz * size.ny * size.nx, .run = size.ny * size.nx},
        .projections = {.count = size.views * size.rows * size.columns, .run = size.columns},
    };
    struct view_matrix *views = memory_alloc(size.views, sizeof *views, &trial.error);
    struct turns *turns = memory_alloc(size.views, sizeof *turns, &trial.error);
    trial.volume.values = memory_alloc(trial.volume.count, sizeof(float), &trial.error);
    trial.projections.values = memory_alloc(trial.projections.count, sizeof(float), &trial.error);
    const struct projector_spec spec = {trial.planar, mask & (FORWARD | ADJOINT), size};
    if (problem_pose(problem, &trial.projection, views, turns, &trial.error))
        trial.projector = backend->ops->projector_create(backend, &spec, &trial.error);
    tally->refused += !trial.projector;
    for (unsigned operation = LINEAR; trial.projector && operation <= ACCUMULATE; operation *= 2)
        if (mask & operation && applies(problem, operation))
            ++*(check_operation(&trial, operation, spec.forwards) ? &tally->taken
                                                                  : &tally->refused);
    if (trial.projector)
        trial.projector->destroy(trial.projector);
    free(views);
    free(turns);
    free(trial.volume.values);
    free(trial.projections.values);
}

void projector_check_list(enum device device, const char *kernel, enum precision precision,
                          unsigned mask, const struct problem *list)
{
    struct error error;
    const struct backend_request request = {precision, kernel, THREADS, 0};
    struct backend *backend = device == DEVICE_CUDA ? gpu_backend_create(&request, &error)
                                                    : cpu_backend_create(&request, &error);
    if (!backend && error.status == STATUS_BAD_INPUT) {
        harness_skip("this machine cannot run the kernel");
        return;
    }
    REQUIRE(backend);
    struct tally tally = {0};
    for (const struct problem *problem = list; problem->kind; problem++)
        if (problem->kind & mask)
            check_problem(backend, list, problem - list, mask, &tally);
    CU_ASSERT(tally.taken > 0);
    CU_ASSERT(kernel || tally.refused == 0);
    backend->ops->destroy(backend);
}

void projector_check(enum device device, const char *kernel, enum precision precision,
                     unsigned mask)
{
    projector_check_list(device, kernel, precision, mask, problems);
}
