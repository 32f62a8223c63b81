#include "pipeline/bench_hologram.h"

#include "base/memory.h"
#include "base/random.h"
#include "hologram/field.h"

#include <stdlib.h>

/* The pixels that are checked lie a prime apart, and so all over the plane. */
enum { COLUMNS = 1920, ROWS = 1080, PIXELS = COLUMNS * ROWS, SAMPLE_STRIDE = 8093 };
enum { GPU_POINTS = 100000 };

_Static_assert(PIXELS % RADIATE_COLUMNS == 0 && RADIATE_COLUMNS * SAMPLE_STRIDE <= PIXELS,
               "the plain sum must stay on the plane");

static const struct hologram_case {
    const char *name;
    enum diffraction method;
    bool is_baseline;
    size_t points_a_thread; /* on a CPU */
} CASES[] = {
    {"hologram-fresnel", DIFFRACTION_FRESNEL, false, 512},
    {"hologram-rs", DIFFRACTION_RS, false, 128},
    {"hologram-baseline", DIFFRACTION_RS, true, 4},
};

struct trial {
    const struct hologram_case *test;
    const struct optics *optics;
    struct scene scene;
    struct field field;
    struct wave_source *sources; /* on the device */
    float *values;               /* on the host */
};

const char *bench_hologram_name(size_t index)
{
    return index < LENGTH_OF(CASES) ? CASES[index].name : NULL;
}

/* In a cube of 10 mm. */
static bool make_scene(struct trial *trial, size_t count, struct error *error)
{
    const struct cloud cloud = {memory_alloc(count, sizeof(struct point), error), count};
    struct random random = {1};
    for (size_t i = 0; cloud.points && i < count; i++) {
        for (size_t axis = 0; axis < 3; axis++)
            cloud.points[i].place[axis] = (random_uniform(&random) - 0.5) * 0.01;
        cloud.points[i].amplitudes[0] = random_uniform(&random);
    }
    const bool ok = cloud.points && scene_create(&trial->scene, trial->optics, &cloud, 0, error);
    free(cloud.points);
    return ok;
}

static bool work(void *context, struct error *error)
{
    const struct trial *trial = context;
    const struct scene *scene = &trial->scene;
    if (!trial->test->is_baseline)
        return field_add(&trial->field, scene, (struct range){0, scene->count}, trial->sources,
                         error);
    const struct radiate_map map = {scene->plane, trial->sources,     scene->count, 1,
                                    false,        trial->field.values};
    return map_radiate(trial->field.backend, &map,
                       (struct extent){1, PIXELS / RADIATE_COLUMNS, RADIATE_COLUMNS}, error);
}

static double sampled_error(const struct trial *trial, size_t threads)
{
    double exact[2 * RADIATE_COLUMNS], wrong = 0, whole = 0;
    const struct radiate_map map = {trial->scene.plane,
                                    trial->scene.sources,
                                    trial->scene.count,
                                    SAMPLE_STRIDE,
                                    trial->test->method == DIFFRACTION_FRESNEL,
                                    {exact, true}};
#pragma omp parallel for num_threads((int)threads)
    for (size_t sample = 0; sample < RADIATE_COLUMNS; sample++)
        radiate_at(&map, 0, 0, sample);
    for (size_t i = 0; i < LENGTH_OF(exact); i++) {
        const double miss = trial->values[i / 2 * SAMPLE_STRIDE * 2 + i % 2] - exact[i];
        wrong += miss * miss;
        whole += exact[i] * exact[i];
    }
    return sqrt(wrong / whole);
}

/* The first pass is checked, and later ones add to it. */
static bool measure(struct trial *trial, const struct machine *machine, double *seconds,
                    double *relative_error, struct error *error)
{
    struct backend *backend = machine->backend;
    const size_t bytes = PIXELS * optics_complex_bytes(trial->optics);
    trial->values = memory_alloc(bytes, 1, error);
    trial->sources = backend_upload(backend, trial->scene.sources,
                                    trial->scene.count * sizeof *trial->sources, error);
    if (!trial->values || !trial->sources ||
        !field_create(&trial->field, backend, trial->optics, GIB, error) ||
        !backend->ops->copy(backend, trial->field.values.values, trial->values, bytes, error) ||
        !work(trial, error) || !backend->ops->finish(backend, error) ||
        !backend->ops->copy(backend, trial->values, trial->field.values.values, bytes, error))
        return false;
    *relative_error = sampled_error(trial, machine->threads);
    return bench_time(backend, work, trial, seconds, error);
}

bool bench_hologram_run(const struct comm *comm, const struct machine *machine, size_t index,
                        struct bench_result *result, struct error *error)
{
    const struct optics optics = {.method = CASES[index].method,
                                  .grid = {COLUMNS, ROWS},
                                  .pitch = {1, {8e-6}},
                                  .wavelengths = {1, {532e-9}},
                                  .distance = {1, {0.5}}};
    struct trial trial = {&CASES[index], .optics = &optics};
    const size_t points =
        machine_has_gpu(machine) ? GPU_POINTS : CASES[index].points_a_thread * machine->threads;
    double seconds = 1;
    const bool ok = make_scene(&trial, points, error) &&
                    measure(&trial, machine, &seconds, &result->error, error);
    field_destroy(&trial.field);
    backend_release(machine->backend, trial.sources);
    scene_destroy(&trial.scene);
    free(trial.values);
    if (!comm_agree(comm, ok, error))
        return false;
    result->rate = (double)points * PIXELS / seconds / 1e9;
    comm_sum_doubles(comm, &result->rate, 1);
    comm_max_doubles(comm, &result->error, 1);
    return true;
}
