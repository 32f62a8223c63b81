/* One array of more than 2^32 values, through a map and through the projectors. */
#include "harness.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "cpu/backend.h"
#include "gpu/backend.h"

#include <stdlib.h>

enum { SLICES = 1030, HUGE_SIDE = 2048, SMALL_SIDE = 32 };

static struct error error;

/* Looks along y, with a pixel for each x and z. */
static const struct view_matrix VIEW = {
    .column = {.x = 1}, .row = {.z = 1}, .depth = {.constant = 1}};

static float value_at(struct backend *backend, const float *array, size_t index)
{
    float value = NAN;
    CU_ASSERT(backend->ops->finish(backend, &error) &&
              backend->ops->copy(backend, &value, array + index, sizeof value, &error));
    return value;
}

/* In the middle of each part, which holds `factor` times its number, counted from 1. */
static void check_parts(struct backend *backend, const float *array, size_t side, size_t rows,
                        double factor)
{
    for (size_t z = 0; z < SLICES; z++) {
        const float value = value_at(backend, array, (z * rows + rows / 2) * side + side / 2);
        ASSERT_BELOW(fabs(value / factor - (double)(z + 1)), 2e-3 * (double)(z + 1)); /* halves */
    }
}

static void check_noise(struct backend *backend, float *volume, size_t side)
{
    const size_t last = SLICES * side * side - 1;
    REQUIRE(map_noise(backend, &(struct noise_map){volume, side},
                      (struct extent){1, SLICES * side, side}, &error));
    CU_ASSERT_EQUAL(value_at(backend, volume, last), noise_value(last));
}

static void check_projector(struct backend *backend, bool planar, float *volume, size_t side,
                            const float *rows)
{
    const struct projection projection = {.size = {1, SLICES, side, side, side, SLICES},
                                          .views = &VIEW,
                                          .scale = 1,
                                          .weights = BACK_LINEAR,
                                          .circle.radius = INFINITY};
    const struct projector_spec spec = {planar, true, projection.size};
    struct projector *projector = backend->ops->projector_create(backend, &spec, &error);
    float *frame = backend_upload(backend, rows, SLICES * side * sizeof *rows, &error);
    REQUIRE(projector && frame && projector->back(projector, &projection, frame, volume, &error));
    check_parts(backend, volume, side, side, 1);
    REQUIRE(projector->forward(projector, &projection, volume, frame, &error));
    check_parts(backend, frame, side, 1, (double)side);
    backend_release(backend, frame);
    projector->destroy(projector);
}

static void check(struct backend *backend, size_t side)
{
    float *volume = backend_alloc(backend, SLICES * side * side, sizeof *volume, &error);
    float *rows = memory_alloc(SLICES * side, sizeof *rows, &error);
    CU_ASSERT(volume && rows);
    for (size_t z = 0; rows && z < SLICES; z++)
        for (size_t x = 0; x < side; x++)
            rows[z * side + x] = (float)(z + 1);
    for (int planar = 0; volume && rows && planar < 2; planar++) {
        check_noise(backend, volume, side);
        check_projector(backend, planar, volume, side, rows);
    }
    free(rows);
    backend_release(backend, volume);
}

TEST(gpu_buffer_of_over_2_to_the_32_values)
{
    const struct backend_request request = {.threads = 1};
    struct backend *backend = gpu_backend_create(&request, &error);
    if (!backend && error.status == STATUS_BAD_INPUT) {
        harness_skip("this machine has no GPU");
        return;
    }
    REQUIRE(backend);
    if (backend->free_bytes < 20 * GIB)
        harness_skip("the GPU has less than 20 GiB free");
    else
        check(backend, HUGE_SIDE);
    backend->ops->destroy(backend);
}

TEST(cpu_buffer_of_many_slices)
{
    struct backend *backend = cpu_backend_create(&(struct backend_request){.threads = 1}, &error);
    REQUIRE(backend);
    check(backend, SMALL_SIDE);
    backend->ops->destroy(backend);
}
