/* A view as projectors see it, and the weights that they all share. Positions are indices: x, y and
 * z count a volume's columns, rows and slices. Doubles, because a float position is 2e-4 of a pixel
 * off at column 4096. */
#pragma once

#include "formula/formula.h"

struct affine {
    double x, y, z, constant;
};

/* A voxel falls on the detector at column / depth and row / depth. In a parallel beam the depth is
 * 1; otherwise it is the distance beyond the source, as a share of that of the grid's middle. */
struct view_matrix {
    struct affine column, row, depth;
};

FORMULA double affine_at(struct affine map, double x, double y, double z)
{
    return map.constant + x * map.x + y * map.y + z * map.z;
}

/* a + factor b */
FORMULA struct affine affine_add(struct affine a, double factor, struct affine b)
{
    const struct affine sum = {a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z,
                               a.constant + factor * b.constant};
    return sum;
}

/* A ray as Joseph's method walks it. In voxel plane i along the axis `major`, it passes through
 * start + i slope on the axes (major + 1) % 3 and (major + 2) % 3, and is interpolated there. */
struct ray {
    int major;
    double start[2], slope[2];
    double step_length; /* in voxels, from one plane to the next */
    double density;     /* of rays around this one, per square voxel at depth 1 */
};

/* At 45 degrees, rounding must not decide the major axis. */
#define RAY_TIE (1 + 1e-6)

/* An index that varies would move the array from a GPU's registers to its memory. */
FORMULA double on_axis(const double parts[3], int axis)
{
    return axis == 0 ? parts[0] : axis == 1 ? parts[1] : parts[2];
}

/* In a planar geometry, row r sees slice r alone. */
FORMULA struct ray ray_through(struct view_matrix view, bool planar, double column, double row)
{
    const struct affine slice = {0, 0, 1, -row};
    const struct affine p = affine_add(view.column, -column, view.depth);
    const struct affine q = planar ? slice : affine_add(view.row, -row, view.depth);
    const double along[3] = {p.y * q.z - p.z * q.y, p.z * q.x - p.x * q.z, p.x * q.y - p.y * q.x};
    const double moment[3] = {p.constant * q.x - q.constant * p.x,
                              p.constant * q.y - q.constant * p.y,
                              p.constant * q.z - q.constant * p.z};
    int major = fabs(along[1]) > RAY_TIE * fabs(along[0]);
    if (fabs(along[2]) > RAY_TIE * fabs(on_axis(along, major)))
        major = 2;
    const int first = (major + 1) % 3, second = (major + 2) % 3;
    const double density = sqrt(along[0] * along[0] + along[1] * along[1] + along[2] * along[2]);
    const double inverse = 1 / on_axis(along, major);
    const struct ray ray = {major,
                            {-on_axis(moment, second) * inverse, on_axis(moment, first) * inverse},
                            {on_axis(along, first) * inverse, on_axis(along, second) * inverse},
                            density * fabs(inverse),
                            density};
    return ray;
}

/* A helical scan sees a voxel from one direction on several turns, which share a weight of 1. */
struct helix {
    float middle_row, half_height; /* of the whole detector */
    float rows_a_turn;             /* how far a voxel at depth 1 moves from one turn to the next */
};

/* How many whole turns the scan has before and after a view. */
struct turns {
    int before, after;
};

/* sin(x pi / 2) for x from 0 to 1, within 1e-6 of its value, and far cheaper than sinf. A macro, so
 * that it takes the CPU's vectors too. */
#define QUARTER_SINE(x, square)                                                                    \
    ((x) *                                                                                         \
     (1.5707948F + (square) * (-0.6459207F + (square) * (0.07948703F - 0.004362065F * (square)))))

#define HELIX_FLANKS 2.5F /* in the half height: the window is flat out to 0.6 */

/* Added to the sum of the windows. Without it a voxel that one turn alone sees would have its whole
 * weight up to the detector's edge and none beyond, and rounding would decide. */
#define HELIX_LEAST_SUM 1e-5F

/* `height` is -1 and 1 at the detector's edges. As a squared sine, the flank stays accurate where
 * it nears zero, which matters where one turn alone sees a voxel. */
FORMULA float helix_window(float height)
{
    const float into_flank = fminf(fmaxf((1 - fabsf(height)) * HELIX_FLANKS, 0), 1);
    const float root = QUARTER_SINE(into_flank, into_flank * into_flank);
    return root * root;
}

FORMULA float helix_weight(struct helix helix, struct turns turns, float row, float inverse_depth)
{
    const float height = (row - helix.middle_row) / helix.half_height;
    const float own = helix_window(height),
                step = helix.rows_a_turn * inverse_depth / helix.half_height;
    if (own == 0)
        return 0;
    float sum = own + HELIX_LEAST_SUM;
    for (int turn = 1; turn <= turns.after && fabsf(height + (float)turn * step) < 1; turn++)
        sum += helix_window(height + (float)turn * step);
    for (int turn = 1; turn <= turns.before && fabsf(height - (float)turn * step) < 1; turn++)
        sum += helix_window(height - (float)turn * step);
    return own / sum;
}
