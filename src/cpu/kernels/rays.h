/* formula/rays.h for a vector of pixels. */
#pragma once

#include "cpu/kernels/vector.h"
#include "cpu/kernels/viewing.h"

struct pixels {
    floats column, row;
};

INLINE floats pencil_at(const struct pencil *pencil, int axis, struct pixels pixels)
{
    const struct on_detector *part = &pencil->parts[axis];
    return floats_fma(
        pixels.column, floats_repeat(part->per_column),
        floats_fma(pixels.row, floats_repeat(part->per_row), floats_repeat(part->constant)));
}

INLINE floats rays_density(const struct pencil *directions, struct pixels pixels)
{
    const floats x = pencil_at(directions, X, pixels), y = pencil_at(directions, Y, pixels),
                 z = pencil_at(directions, Z, pixels);
    return floats_sqrt(floats_fma(x, x, floats_fma(y, y, z * z)));
}

/* The mask of the rays that have this major axis. */
INLINE ints rays_follow(const struct pencil *directions, struct pixels pixels, int major)
{
    const float tie = (float)RAY_TIE;
    const floats x = floats_abs(pencil_at(directions, X, pixels)),
                 y = floats_abs(pencil_at(directions, Y, pixels)),
                 z = floats_abs(pencil_at(directions, Z, pixels));
    const ints y_wins = y > tie * x, z_wins = z > tie * floats_select(y_wins, y, x);
    return major == Z ? z_wins : ~z_wins & (major == Y ? y_wins : ~y_wins);
}

INLINE floats helix_windows(floats height)
{
    const floats into_flank = floats_clamp((1 - floats_abs(height)) * HELIX_FLANKS, 0, 1);
    const floats root = QUARTER_SINE(into_flank, into_flank * into_flank);
    return root * root;
}

/* The voxels rise by `step` from one turn to the next. */
INLINE floats helix_weights(struct turns turns, floats height, floats step)
{
    const floats own = helix_windows(height);
    floats sum = own + HELIX_LEAST_SUM, rise = step;
    /* A voxel that has risen by the detector's whole height cannot be on it again. */
    for (int turn = 1;
         (turn <= turns.after || turn <= turns.before) && ints_any(floats_abs(rise) < 2, -1);
         turn++, rise += step) {
        if (turn <= turns.after)
            sum += helix_windows(height + rise);
        if (turn <= turns.before)
            sum += helix_windows(height - rise);
    }
    return own / sum;
}
