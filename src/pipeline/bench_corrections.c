#include "pipeline/bench_corrections.h"

#include "base/memory.h"
#include "correct/corrector.h"

#include <stdlib.h>
#include <string.h>

enum { OPEN_BEAM = 30000, FLATS = 2, BLUR = 8 };

/* Of the rod: its least transmission, and its radius and orbit as shares of the detector. */
static const double DARKEST = 0.5, RADIUS = 0.04, ORBIT = 0.2;

enum fault {
    FAULT_DEAD,
    FAULT_DRIFT,
    FAULT_ZINGERS,
    FAULT_FLICKER,
    FAULT_STRIPES,
    FAULT_FRINGES,
    FAULT_HARDENING,
};

static const struct correction_case {
    const char *name;
    enum fault fault;
    struct corrections corrections;
} CASES[] = {
    {"repair", FAULT_DEAD, {0}},
    {"flats", FAULT_DRIFT, {0}},
    {"zingers", FAULT_ZINGERS, {0}},
    {"air", FAULT_FLICKER, {.air = {16, 16}}},
    {"rings-sort", FAULT_STRIPES, {.rings = RINGS_SORT, .ring_width = 21}},
    {"rings-wavelet", FAULT_STRIPES, {.rings = RINGS_WAVELET, .ring_width = 21}},
    {"rings-all", FAULT_STRIPES, {.rings = RINGS_ALL, .ring_width = 21}},
    {"paganin", FAULT_FRINGES, {.blur = {BLUR, BLUR}}},
    {"beam-hardening", FAULT_HARDENING, {.hardening = {{1, 0.25F}, 2}}},
};

struct trial {
    struct backend *backend;
    enum fault fault;
    struct corrector_spec spec;
    struct exposure flats[FLATS], *views;
    struct raw_block block;
    struct corrector *corrector;
    const float *result;
};

const char *bench_correction_name(size_t index)
{
    return index < LENGTH_OF(CASES) ? CASES[index].name : NULL;
}

/* The transmission behind a Gaussian rod, with the fringes that a blur of this length undoes. */
static double rod(const struct corrections *scan, size_t view, size_t column, double blur)
{
    const double width = (double)scan->columns, radius = RADIUS * width;
    const double middle = width * (0.5 + ORBIT * cos(M_PI * (double)view / (double)scan->views));
    const double squared = pow(((double)column - middle) / radius, 2);
    return 1 - (1 - DARKEST) * exp(-squared / 2) * (1 - pow(blur / radius, 2) * (squared - 1));
}

/* Over the scan the beam fades by this share, if it drifts. */
static double fading(const struct trial *trial)
{
    return trial->fault == FAULT_DRIFT ? 0.2 : 0;
}

static double measure(const struct trial *trial, size_t view, size_t column)
{
    const struct corrections *scan = &trial->spec.corrections;
    const double clean = rod(scan, view, column, trial->fault == FAULT_FRINGES ? BLUR : 0);
    const bool hit = view % 16 == 1 && column % 64 == 1;
    switch (trial->fault) {
    case FAULT_DEAD:
        return hit ? 0 : clean;
    case FAULT_FLICKER:
        return clean * (1 + 0.1 * noise_value(view));
    case FAULT_STRIPES:
        return clean * (1 + 0.02 * noise_value(column));
    case FAULT_HARDENING:
        return exp(2 - 2 * sqrt(1 - log(clean)));
    default:
        return clean * (1 - fading(trial) * ((double)view + 0.5) / (double)scan->views);
    }
}

/* All rows of a frame are alike, but for zingers, which would else be lines of the sample. */
static bool upload_frames(const struct trial *trial, bool flats, struct frames *frames,
                          struct error *error)
{
    const struct corrections *scan = &trial->spec.corrections;
    const size_t count = flats ? FLATS : scan->views, pixels = scan->rows * scan->columns;
    uint16_t *counts = memory_alloc_aligned(count * pixels * sizeof *counts, error);
    if (!counts)
        return false;
    for (size_t frame = 0; frame < count; frame++) {
        uint16_t *first = counts + frame * pixels;
        for (size_t column = 0; column < scan->columns; column++)
            first[column] = (uint16_t)lround(OPEN_BEAM * (flats ? 1 - fading(trial) * (double)frame
                                                                : measure(trial, frame, column)));
        for (size_t row = 1; row < scan->rows; row++)
            memcpy(first + row * scan->columns, first, scan->columns * sizeof *first);
        for (size_t pixel = 0; !flats && trial->fault == FAULT_ZINGERS && pixel < pixels; pixel++)
            if (frame % 16 == 1 && pixel % 1021 == 8)
                first[pixel] += OPEN_BEAM / 2;
    }
    *frames = (struct frames){
        backend_upload(trial->backend, counts, count * pixels * sizeof *counts, error),
        SAMPLE_UINT16, count};
    free(counts);
    return frames->samples;
}

/* A band as the pipeline cuts it or, for the phase, a block of fewer views. */
static bool set_up(struct trial *trial, const struct correction_case *test, struct error *error)
{
    const bool on_gpu = trial->backend->device == DEVICE_CUDA;
    const size_t columns = on_gpu ? 2048 : 1024, band = on_gpu ? 32 : 2;
    const size_t rows = test->fault == FAULT_FRINGES ? 128 : band, views = columns * band / rows;
    struct corrections scan = test->corrections;
    scan.views = views;
    scan.rows = rows;
    scan.columns = columns;
    if (!(trial->views = memory_alloc(views, sizeof *trial->views, error)))
        return false;
    for (size_t view = 0; view < views; view++)
        trial->views[view].place = (double)view;
    trial->flats[0].place = -0.5;
    trial->flats[1].place = test->fault == FAULT_DRIFT ? (double)views - 0.5 : -0.5;
    const struct attenuation_spec attenuation = {
        .calibration =
            {.values = VALUES_COUNTS,
             .detector = {.photon = 1, .floor = 0.5F, .ceiling = INFINITY, .mark = UINT16_MAX},
             .rows = rows,
             .columns = columns,
             .flats = trial->flats,
             .views = trial->views,
             .flat_count = FLATS,
             .view_count = views},
        .views = views,
        .max_rows = rows,
        .bin = 1,
        .row_bin = 1,
        .zingers.travel = test->fault == FAULT_ZINGERS ? 3 : 0};
    trial->spec = (struct corrector_spec){scan, attenuation, views, rows, views, rows, NULL};
    trial->block = (struct raw_block){.height = rows, .views = {0, views}, .rows = {0, rows}};
    return upload_frames(trial, false, &trial->block.projections, error) &&
           upload_frames(trial, true, &trial->block.flats, error) &&
           (trial->corrector = corrector_create(trial->backend, &trial->spec, error));
}

static bool correct_once(void *context, struct error *error)
{
    struct trial *trial = context;
    const struct raw_block *block = &trial->block;
    return corrector_add(trial->corrector, block, block->views, block->rows, error) &&
           (trial->result = corrector_chunk(trial->corrector, block->views, block->rows, error));
}

/* Relative L2, on one row of each view. */
static bool measure_error(const struct trial *trial, double *misfit, struct error *error)
{
    const struct corrections *scan = &trial->spec.corrections;
    float *row = memory_alloc(scan->columns, sizeof *row, error);
    double misfits = 0, references = 0;
    bool ok = row;
    for (size_t view = 0; ok && view < scan->views; view++) {
        const float *from = trial->result + (view * scan->rows + view % scan->rows) * scan->columns;
        ok = trial->backend->ops->copy(trial->backend, row, from, scan->columns * sizeof *row,
                                       error);
        for (size_t column = 0; ok && column < scan->columns; column++) {
            const double exact = -log(rod(scan, view, column, 0));
            misfits += pow(row[column] - exact, 2);
            references += exact * exact;
        }
    }
    free(row);
    *misfit = sqrt(misfits / references);
    return ok;
}

bool bench_correction_run(const struct comm *comm, const struct machine *machine, size_t index,
                          struct bench_result *result, struct error *error)
{
    struct trial trial = {.backend = machine->backend, .fault = CASES[index].fault};
    double seconds = 0;
    const bool ok =
        comm_agree(comm, set_up(&trial, &CASES[index], error), error) &&
        comm_agree(comm, bench_time(trial.backend, correct_once, &trial, &seconds, error), error) &&
        comm_agree(comm, measure_error(&trial, &result->error, error), error);
    if (ok) {
        const struct corrections *scan = &trial.spec.corrections;
        comm_max_doubles(comm, &seconds, 1);
        result->rate =
            (double)(scan->views * scan->rows * scan->columns * comm->ranks) / seconds / 1e9;
    }
    corrector_destroy(trial.corrector);
    free(trial.views);
    backend_release(trial.backend, trial.block.projections.samples);
    backend_release(trial.backend, trial.block.flats.samples);
    return ok;
}
