#include "projector_problems.h"

#include "base/memory.h"
#include "formula/noise.h"

#include <stdlib.h>

static const double MAGNIFICATION = 1.7;

/* The sizes are views, rows, columns, nx, ny and nz. */
const struct problem problems[] = {
    {PARALLEL, {37, 13, 45, 45, 45, 13}, .voxel = 1},
    {PARALLEL, {1, 1, 1, 1, 1, 1}, .voxel = 1.2},
    {PARALLEL, {31, 200, 64, 67, 18, 200}, .voxel = 1},
    {PARALLEL, {400, 70, 128, 128, 128, 70}, .voxel = 1, .degrees = 0.45},
    {PARALLEL, {19, 2, 256, 256, 256, 2}, .voxel = 1, .radius = 100, .degrees = -22.5},
    {PARALLEL, {90, 65, 4097, 40, 24, 65}, .voxel = 1, .corner = 1400},
    {PARALLEL, {50, 70, 90, 33, 33, 70}, .voxel = 0.3},
    {PARALLEL, {50, 70, 90, 33, 33, 70}, .voxel = 1.4},
    {PARALLEL, {50, 70, 150, 33, 33, 70}, .voxel = 4.2},
    {PARALLEL, {50, 3, 400, 20, 20, 3}, .voxel = 25},
    {PARALLEL, {12, 13, 300, 2100, 9, 13}, .voxel = 0.7},
    {PARALLEL, {9, 13, 40, 70, 530, 13}, .voxel = 0.05},
    {PARALLEL, {61, 13, 330, 270, 530, 13}, .voxel = 1, .degrees = 2.9},
    {PARALLEL, {150, 13, 200, 600, 290, 13}, .voxel = 0.8, .degrees = -2.4},
    {PARALLEL, {2049, 3, 32, 16, 16, 3}, .voxel = 1, .degrees = 0.1},
    {PARALLEL, {65537, 2, 16, 8, 8, 2}, .voxel = 1, .degrees = 0.01, .offset = 2},

    {FAN, {37, 13, 45, 45, 45, 13}, .voxel = 1, .source = 90},
    {FAN, {400, 130, 128, 100, 128, 130}, .voxel = 1, .source = 256, .degrees = 0.9, .radius = 60},
    {FAN, {45, 1, 200, 64, 64, 1}, .voxel = 1, .source = 55, .degrees = 8},
    {FAN, {90, 9, 4097, 40, 24, 9}, .voxel = 1, .source = 9000, .corner = 1200},
    {FAN, {50, 5, 90, 33, 33, 5}, .voxel = 0.4, .source = 200},
    {FAN, {50, 5, 150, 33, 33, 5}, .voxel = 3.5, .source = 70},

    {UPRIGHT_CONE, {37, 29, 45, 45, 45, 13}, .voxel = 1, .source = 90},
    {UPRIGHT_CONE, {1, 1, 1, 1, 1, 1}, .voxel = 1.2, .source = 10},
    {UPRIGHT_CONE,
     {120, 128, 128, 100, 128, 131},
     .voxel = 1,
     .source = 256,
     .degrees = 3,
     .radius = 60},
    {UPRIGHT_CONE, {24, 160, 160, 48, 48, 70}, .voxel = 1, .source = 42, .degrees = 15},
    {UPRIGHT_CONE, {40, 70, 4097, 40, 24, 65}, .voxel = 1, .source = 9000, .corner = 1200},
    {UPRIGHT_CONE, {30, 40, 40, 50, 50, 50}, .voxel = 0.4, .source = 200},
    {UPRIGHT_CONE, {30, 130, 150, 33, 33, 33}, .voxel = 3.5, .source = 70},
    {UPRIGHT_CONE,
     {200, 32, 64, 48, 48, 90},
     .voxel = 1,
     .source = 130,
     .degrees = 7.2,
     .pitch = 17},
    {UPRIGHT_CONE, {65537, 8, 16, 8, 8, 4}, .voxel = 1, .source = 40, .degrees = 0.01, .offset = 2},

    {OBLIQUE, {37, 45, 45, 45, 45, 13}, .voxel = 1, .tilt = 30},
    {OBLIQUE, {60, 128, 128, 128, 100, 70}, .voxel = 1, .tilt = 60, .degrees = 6, .radius = 60},
    {OBLIQUE, {37, 50, 45, 33, 33, 33}, .voxel = 1, .source = 80, .tilt = -20, .roll = 15},
    {OBLIQUE, {30, 40, 40, 50, 50, 50}, .voxel = 0.4, .roll = 90},
    {OBLIQUE, {30, 130, 150, 33, 33, 33}, .voxel = 3.5, .source = 90, .tilt = 45},
    {OBLIQUE, {30, 17, 45, 33, 33, 20}, .voxel = 0.8},
    {OBLIQUE,
     {100, 32, 64, 40, 40, 50},
     .voxel = 1,
     .source = 130,
     .degrees = 7.2,
     .roll = 3,
     .pitch = 17},
    {0},
};

bool problem_pose(const struct problem *problem, struct projection *projection,
                  struct view_matrix *views, struct turns *turns, struct error *error)
{
    const struct projection_size size = problem->size;
    double *degrees = memory_alloc(size.views, sizeof *degrees, error);
    if (!degrees)
        return false;
    const double last = (double)(size.views - 1) * problem->degrees;
    for (size_t view = 0; view < size.views; view++) {
        degrees[view] =
            problem->degrees != 0 ? (double)view * problem->degrees : 180 * noise_value(view);
        turns[view] =
            (struct turns){(int)(degrees[view] / 360), (int)((last - degrees[view]) / 360)};
    }
    const enum beam divergent = problem->kind == FAN ? BEAM_FAN : BEAM_CONE;
    const struct orbit orbit = {.beam = problem->source > 0 ? divergent : BEAM_PARALLEL,
                                .degrees = degrees,
                                .view_count = size.views,
                                .rows = size.rows,
                                .columns = size.columns,
                                .pixel = (problem->source > 0 ? MAGNIFICATION : 1) / problem->voxel,
                                .center = (double)size.columns / 2 - 0.237,
                                .center_row =
                                    (double)size.rows / 2 - (problem->level ? 0.5 : 0.613),
                                .source_axis = problem->source,
                                .source_detector = MAGNIFICATION * problem->source,
                                .tilt = problem->tilt,
                                .roll = problem->roll,
                                .pitch = problem->pitch,
                                .middle_degrees = last / 2};
    const size_t skipped = 2 * problem->corner;
    const struct grid grid = {size.nx + skipped, size.ny + skipped, size.nz, 1};
    const struct box box = {{skipped, grid.nx}, {skipped, grid.ny}, {0, grid.nz}};
    struct geometry geometry;
    const bool ok = geometry_create(&geometry, &orbit, error);
    for (size_t view = 0; ok && view < size.views; view++)
        views[view] = geometry_matrix(&geometry, view, &grid, &box);
    geometry_destroy(&geometry);
    free(degrees);

    const float half_height = (float)size.rows / 2;
    *projection = (struct projection){
        .size = size,
        .views = views,
        .scale = 1,
        .circle = {(double)size.nx / 2, (double)size.ny / 2,
                   problem->radius > 0 ? problem->radius : INFINITY},
        .helix = {half_height - 0.5F, half_height, (float)(-problem->pitch * problem->voxel)},
        .turns = turns,
    };
    return ok;
}
