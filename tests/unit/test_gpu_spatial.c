#include "harness.h"
#include "projector_problems.h"

/* The sizes are views, rows, columns, nx, ny and nz. */
static const struct problem EDGES[] = {
    /* Upside down, on a helix that runs either way. */
    {UPRIGHT_CONE,
     {90, 24, 40, 30, 30, 70},
     .voxel = 1,
     .source = 70,
     .degrees = 14,
     .tilt = 180,
     .pitch = 9},
    {UPRIGHT_CONE, {90, 24, 40, 30, 30, 70}, .voxel = 1, .source = 70, .degrees = 14, .pitch = -30},
    /* Thin slabs, and a narrow one. */
    {UPRIGHT_CONE, {300, 9, 70, 67, 67, 4}, .voxel = 1, .source = 130},
    {UPRIGHT_CONE, {20, 140, 70, 1, 67, 130}, .voxel = 1, .source = 130},
    /* Rows for warps of both heights. */
    {UPRIGHT_CONE, {7, 600, 24, 20, 20, 560}, .voxel = 1, .source = 900},
    /* The rays' major axis is z in some views only. */
    {OBLIQUE, {20, 150, 60, 50, 50, 130}, .voxel = 1, .tilt = 40},
    /* Voxels too large for any window, and far smaller than a pixel. */
    {UPRIGHT_CONE, {12, 300, 400, 20, 20, 12}, .voxel = 25, .source = 60},
    {UPRIGHT_CONE, {12, 5, 5, 90, 90, 90}, .voxel = 0.04, .source = 200},
    {0},
};

/* Symmetric about the source's plane: with odd and even counts, either way up, past the detector's
 * edges, and with large voxels. A helix and a rolled detector only seem so. */
static const struct problem FOLDED[] = {
    {UPRIGHT_CONE,
     {300, 70, 45, 37, 45, 74},
     .voxel = 1,
     .source = 130,
     .radius = 18,
     .level = true},
    {UPRIGHT_CONE, {30, 41, 45, 40, 33, 131}, .voxel = 0.6, .source = 90, .level = true},
    {UPRIGHT_CONE,
     {30, 140, 45, 40, 33, 67},
     .voxel = 1,
     .source = 190,
     .tilt = 180,
     .level = true},
    {UPRIGHT_CONE, {7, 601, 24, 20, 20, 560}, .voxel = 1, .source = 900, .level = true},
    {UPRIGHT_CONE,
     {7, 601, 24, 20, 20, 560},
     .voxel = 1,
     .source = 900,
     .tilt = 180,
     .level = true},
    {UPRIGHT_CONE, {24, 160, 160, 48, 48, 70}, .voxel = 1, .source = 42, .level = true},
    {UPRIGHT_CONE, {30, 130, 150, 33, 33, 33}, .voxel = 2.2, .source = 170, .level = true},
    {UPRIGHT_CONE, {9, 1, 30, 20, 20, 1}, .voxel = 1, .source = 90, .level = true},
    {UPRIGHT_CONE, {9, 2, 30, 20, 20, 3}, .voxel = 1, .source = 90, .level = true},
    {UPRIGHT_CONE,
     {41, 24, 40, 30, 30, 40},
     .voxel = 1,
     .source = 70,
     .degrees = 14,
     .pitch = 9,
     .level = true},
    {OBLIQUE, {20, 50, 45, 33, 33, 33}, .voxel = 1, .source = 80, .roll = 3, .level = true},
    {0},
};

/* Neither the frames nor the volume fit the working memory at once. */
static const struct problem LARGE[] = {
    {UPRIGHT_CONE, {250, 390, 390, 330, 340, 350}, .voxel = 1, .source = 700, .degrees = 1.44},
    {UPRIGHT_CONE,
     {250, 390, 390, 330, 340, 350},
     .voxel = 1,
     .source = 700,
     .degrees = 1.44,
     .level = true},
    {0},
};

static void check(const char *kernel)
{
    projector_check(DEVICE_CUDA, kernel, PRECISION_HALF, SPATIAL | ALL_OPERATIONS);
    projector_check(DEVICE_CUDA, kernel, PRECISION_SINGLE, SPATIAL | ALL_OPERATIONS);
}

TEST(gpu_spatial_default)
{
    check(NULL);
}

TEST(gpu_spatial_upright)
{
    check("upright");
}

TEST(gpu_spatial_general)
{
    check("general");
}

TEST(gpu_spatial_edges)
{
    const unsigned mask = SPATIAL | (ALL_OPERATIONS & ~ADJOINT); /* which needs smooth data */
    projector_check_list(DEVICE_CUDA, NULL, PRECISION_SINGLE, mask, EDGES);
    projector_check_list(DEVICE_CUDA, NULL, PRECISION_HALF, mask, EDGES);
    projector_check_list(DEVICE_CUDA, "upright", PRECISION_HALF, mask, EDGES);
}

TEST(gpu_spatial_folded)
{
    /* A middle slice can fall exactly between two rows, and then neither is the nearest. */
    const unsigned mask = SPATIAL | (ALL_OPERATIONS & ~(ADJOINT | NEAREST));
    projector_check_list(DEVICE_CUDA, NULL, PRECISION_HALF, mask, FOLDED);
    projector_check_list(DEVICE_CUDA, "upright", PRECISION_HALF, mask, FOLDED);
    projector_check_list(DEVICE_CUDA, "general", PRECISION_HALF, mask, FOLDED);
}

TEST(gpu_spatial_in_several_runs)
{
    projector_check_list(DEVICE_CUDA, NULL, PRECISION_HALF, SPATIAL | TRANSPOSE | FORWARD, LARGE);
}
