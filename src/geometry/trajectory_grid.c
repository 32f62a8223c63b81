/* The default grid, which covers what a scan measured. */
#include "geometry/trajectory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct sides {
    double width, height;
};

/* As wide and as high as the detector appears in any view. */
static struct sides free_sides(const struct orbit_fit *orbit)
{
    const struct geometry *geometry = &orbit->level;
    const double width = (double)geometry->columns * orbit->pixel,
                 height = orbit_fit_detector_height(orbit);
    struct sides sides = {0, 0};
    for (size_t view = 0; view < geometry->view_count; view++) {
        const struct vec3 u = geometry->views[view].column_step, v = geometry->views[view].row_step;
        const struct vec3 across = vec3_scale(u, width / vec3_length(u));
        const struct vec3 up = vec3_scale(v, height / vec3_length(v));
        sides.width = fmax(sides.width, fmax(hypot(across.x, across.y), hypot(up.x, up.y)));
        sides.height = fmax(sides.height, fmax(fabs(across.z), fabs(up.z)));
    }
    return sides;
}

static struct sides covered_sides(const struct trajectory *trajectory)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    if (trajectory->type == SCAN_FREE)
        return free_sides(orbit);
    const double columns =
        trajectory->offset_detector ? 2 * orbit->far_edge : (double)orbit->level.columns;
    struct sides sides = {columns * orbit->pixel, orbit_fit_detector_height(orbit)};
    if (orbit->laminography)
        sides.height /= cos(orbit->tilt * M_PI / 180);
    if (trajectory->type == SCAN_HELICAL)
        sides.height += orbit_fit_rise(orbit);
    /* The grid is centred on z = 0, and the detector need not be. Binning moves it by less. */
    const double least_offset = 0.49 * orbit->row_pixel;
    if (!orbit->laminography && fabs(orbit->middle_height) > least_offset)
        sides.height += 2 * fabs(orbit->middle_height);
    return sides;
}

static size_t voxels_along(double length, double voxel)
{
    /* Rounding errors must not decide a half. */
    const double nudge = 1e-6;
    return (size_t)fmin(fmax(round(length / voxel + nudge), 1), (double)UINT32_MAX);
}

/* The size as it was typed, before sines and cosines left their errors in the last digits. */
static double without_rounding(double size)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", size);
    return strtod(digits, NULL);
}

struct grid trajectory_grid(const struct trajectory *trajectory, double voxel)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    const struct sides sides = covered_sides(trajectory);
    if (voxel == 0)
        voxel = without_rounding(orbit->pixel);
    const size_t side = voxels_along(sides.width, voxel);
    const size_t slices =
        orbit->level.beam == BEAM_FAN ? orbit->level.rows : voxels_along(sides.height, voxel);
    return (struct grid){side, side, slices, voxel};
}
