#include "pipeline/bench_cases.h"

#include "base/memory.h"

#include <stdlib.h>

enum { SOURCE_WIDTHS = 2, MAGNIFICATION = 2 };

static const struct bench_scan PARALLEL = {BEAM_PARALLEL, 2048, 128, 128, 2048, .degrees = 180};
static const struct bench_scan SPARSE = {BEAM_PARALLEL, 2048, 128, 128, 180, .degrees = 180};
static const struct bench_scan SLICE = {BEAM_PARALLEL, 2048, 1, 1, 2048, .degrees = 180};
static const struct bench_scan FAN = {BEAM_FAN, 2048, 128, 128, 2048, .degrees = 360};
static const struct bench_scan CONE = {BEAM_CONE, 1024, 1024, 1024, 1024, .degrees = 360};
static const struct bench_scan HELICAL = {BEAM_CONE,       1024,        1024, 512, 2048,
                                          .degrees = 1440, .pitch = 0.5};
static const struct bench_scan LAMINOGRAPHY = {BEAM_PARALLEL, 1024,           256,       1024,
                                               1024,          .degrees = 360, .tilt = 30};

static const struct bench_scan SOLVED_PARALLEL = {BEAM_PARALLEL, 1024, 256,
                                                  256,           1024, .degrees = 180};
static const struct bench_scan SOLVED_CONE = {BEAM_CONE, 512, 512, 512, 512, .degrees = 360};

const struct bench_case bench_cases[] = {
    {"parallel-back", &PARALLEL, .work = BENCH_BACK},
    {"parallel-fbp", &PARALLEL, .work = BENCH_FILTERED},
    {"parallel-forward", &PARALLEL, .work = BENCH_FORWARD},
    {"sparse-back", &SPARSE, .work = BENCH_BACK},
    {"sparse-forward", &SPARSE, .work = BENCH_FORWARD},
    {"slice-back", &SLICE, .work = BENCH_BACK},
    {"slice-forward", &SLICE, .work = BENCH_FORWARD},
    {"fan-back", &FAN, .work = BENCH_BACK},
    {"fan-forward", &FAN, .work = BENCH_FORWARD},
    {"cone-back", &CONE, .work = BENCH_BACK},
    {"cone-fdk", &CONE, .work = BENCH_FILTERED},
    {"cone-forward", &CONE, .work = BENCH_FORWARD},
    {"helical-back", &HELICAL, .work = BENCH_BACK},
    {"helical-forward", &HELICAL, .work = BENCH_FORWARD},
    {"laminography-back", &LAMINOGRAPHY, .work = BENCH_BACK},
    {"laminography-forward", &LAMINOGRAPHY, .work = BENCH_FORWARD},
    {"parallel-sirt", &SOLVED_PARALLEL, BENCH_ITERATION, ALGORITHM_SIRT, 1},
    {"parallel-subsets", &SOLVED_PARALLEL, BENCH_ITERATION, ALGORITHM_SART, 16},
    {"parallel-cgls", &SOLVED_PARALLEL, BENCH_ITERATION, ALGORITHM_CGLS, 1},
    {"parallel-em", &SOLVED_PARALLEL, BENCH_ITERATION, ALGORITHM_EM, 1},
    {"parallel-tv", &SOLVED_PARALLEL, BENCH_ITERATION, ALGORITHM_TV, 1},
    {"cone-sirt", &SOLVED_CONE, BENCH_ITERATION, ALGORITHM_SIRT, 1},
    {"cone-subsets", &SOLVED_CONE, BENCH_ITERATION, ALGORITHM_SART, 16},
    {"cone-cgls", &SOLVED_CONE, BENCH_ITERATION, ALGORITHM_CGLS, 1},
    {"cone-em", &SOLVED_CONE, BENCH_ITERATION, ALGORITHM_EM, 1},
    {"cone-tv", &SOLVED_CONE, BENCH_ITERATION, ALGORITHM_TV, 1},
    {"slice-sirt", &SLICE, BENCH_ITERATION, ALGORITHM_SIRT, 1},
    {NULL},
};

struct bench_scan bench_scan_for_cpu(struct bench_scan scan)
{
    const bool planar = scan.beam != BEAM_CONE && scan.tilt == 0;
    const size_t across = planar ? 4 : 8, along = planar ? 2 : 8;
    scan.side /= across;
    scan.views /= across;
    scan.slices = size_divide_up(scan.slices, along);
    scan.rows = size_divide_up(scan.rows, along);
    return scan;
}

bool bench_scan_geometry(const struct bench_scan *scan, struct geometry *geometry,
                         struct error *error)
{
    double *degrees = memory_alloc(scan->views, sizeof *degrees, error);
    if (!degrees)
        return false;
    for (size_t view = 0; view < scan->views; view++)
        degrees[view] = scan->degrees * (double)view / (double)scan->views;
    const double source_axis = SOURCE_WIDTHS * (double)scan->side;
    const struct orbit orbit = {.beam = scan->beam,
                                .degrees = degrees,
                                .view_count = scan->views,
                                .rows = scan->rows,
                                .columns = scan->side,
                                .pixel = scan->beam == BEAM_PARALLEL ? 1 : MAGNIFICATION,
                                .center = geometry_middle(scan->side),
                                .center_row = geometry_middle(scan->rows),
                                .source_axis = source_axis,
                                .source_detector = MAGNIFICATION * source_axis,
                                .tilt = scan->tilt,
                                .pitch = scan->pitch * (double)scan->rows,
                                .middle_degrees = degrees[scan->views - 1] / 2};
    const bool ok = geometry_create(geometry, &orbit, error);
    free(degrees);
    return ok;
}
