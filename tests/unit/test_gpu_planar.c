#include "gpu/backend.h"
#include "harness.h"
#include "projector_problems.h"

static void check(const char *kernel)
{
    projector_check(DEVICE_CUDA, kernel, PRECISION_HALF, PLANAR | ALL_OPERATIONS);
    projector_check(DEVICE_CUDA, kernel, PRECISION_SINGLE, PLANAR | ALL_OPERATIONS);
}

TEST(gpu_planar_default)
{
    check(NULL);
}

TEST(gpu_planar_mma)
{
    check("mma");
}

TEST(gpu_planar_simt)
{
    check("simt");
}

TEST(gpu_planar_wgmma)
{
    check("wgmma");
}

enum { SIDE = 120, SLICES = 20, SLICE_VALUES = SIDE * SIDE };

struct trial {
    struct backend *backend;
    struct problem problem;
    bool forward;
    float spike;        /* added to one value of the input's second line */
    const float *gains; /* on the device */
};

/* Every slice and every row holds the same noise, so the first of the result is alike at any depth.
 */
static bool first_slice(struct trial trial, float *first, struct error *error)
{
    static float values[SLICES * SLICE_VALUES];
    struct backend *backend = trial.backend;
    const bool forward = trial.forward;
    const size_t slices = trial.problem.size.nz, count = slices * SLICE_VALUES;
    const size_t row_pitch = slices * SIDE;
    for (size_t i = 0; i < count; i++) {
        const size_t place = forward ? i % SLICE_VALUES : i / row_pitch * SIDE + i % SIDE;
        values[i] = noise_value(place) + (place == SIDE + SIDE / 2 ? trial.spike : 0);
    }

    struct view_matrix views[SIDE];
    struct turns turns[SIDE];
    struct projection projection;
    const struct projector_spec spec = {true, true, trial.problem.size};
    struct projector *projector = backend->ops->projector_create(backend, &spec, error);
    float *input = backend_upload(backend, values, count * sizeof(float), error);
    float *result = backend_alloc(backend, count, sizeof(float), error);
    bool ok = projector && input && result &&
              problem_pose(&trial.problem, &projection, views, turns, error);
    projection.gains = trial.gains;
    ok = ok &&
         (forward ? projector->forward : projector->back)(projector, &projection, input, result,
                                                          error) &&
         backend->ops->finish(backend, error) &&
         backend->ops->copy(backend, values, result, count * sizeof(float), error);
    for (size_t i = 0; i < SLICE_VALUES; i++)
        first[i] = values[forward ? i / SIDE * row_pitch + i % SIDE : i];
    if (projector)
        projector->destroy(projector);
    backend_release(backend, input);
    backend_release(backend, result);
    return ok;
}

static double difference(const float *found, const float *wanted)
{
    double misfit = 0, norm = 0;
    for (size_t i = 0; i < SLICE_VALUES; i++) {
        misfit = hypot(misfit, found[i] - wanted[i]);
        norm = hypot(norm, wanted[i]);
    }
    return misfit / norm;
}

static void compare_depths(struct trial trial)
{
    static float thick[SLICE_VALUES], thin[SLICE_VALUES];
    struct error error;
    REQUIRE(first_slice(trial, thick, &error));
    for (size_t slices = 1; slices <= 2; slices++) {
        trial.problem.size.rows = trial.problem.size.nz = slices;
        REQUIRE(first_slice(trial, thin, &error));
        ASSERT_BELOW(difference(thin, thick), 1e-4);
    }
}

static void in_both_beams(void (*test)(struct trial))
{
    struct error error;
    struct backend *backend = gpu_backend_create(&(struct backend_request){.threads = 1}, &error);
    if (!backend && error.status == STATUS_BAD_INPUT) {
        harness_skip("this machine has no GPU");
        return;
    }
    REQUIRE(backend);
    const struct projection_size size = {SIDE, SLICES, SIDE, SIDE, SIDE, SLICES};
    test((struct trial){backend, .problem = {PARALLEL, size, .voxel = 1}});
    test((struct trial){backend, .problem = {FAN, size, .voxel = 1, .source = 240}});
    backend->ops->destroy(backend);
}

static void compare_both_ways(struct trial trial)
{
    compare_depths(trial);
    trial.forward = true;
    compare_depths(trial);
}

TEST(gpu_planar_thin_stacks_round_as_thick_ones)
{
    in_both_beams(compare_both_ways);
}

/* Thin stacks stay in floats, and need no guess of their peak. */
static void compare_with_spike(struct trial trial)
{
    trial.spike = 300;
    compare_both_ways(trial);
}

TEST(gpu_planar_takes_a_value_far_above_the_rest)
{
    in_both_beams(compare_with_spike);
}

static void compare_gains(struct trial trial)
{
    static float gains[SLICE_VALUES], wanted[SLICE_VALUES], found[SLICE_VALUES];
    struct error error;
    REQUIRE(first_slice(trial, wanted, &error));
    for (size_t i = 0; i < SLICE_VALUES; i++) {
        gains[i] = noise_value(3 * i);
        wanted[i] *= gains[i];
    }
    float *uploaded = backend_upload(trial.backend, gains, sizeof gains, &error);
    trial.gains = uploaded;
    CU_ASSERT(uploaded && first_slice(trial, found, &error));
    ASSERT_BELOW(difference(found, wanted), 1e-6);
    backend_release(trial.backend, uploaded);
}

TEST(gpu_planar_gains_multiply_each_voxel)
{
    in_both_beams(compare_gains);
}
