/* The point-wise steps of the iterative methods. */
#pragma once

#include "formula/blit.h"
#include "formula/planar.h"

FORMULA float value_or(struct strided array, float absent, size_t plane, size_t row, size_t column)
{
    return array.values ? *strided_at(array, plane, row, column) : absent;
}

/* A number that may differ from slice to slice. A volume's slices are its planes, and those of
 * planar projections their rows. */
struct gain {
    float factor;
    struct strided by_slice; /* multiplies the factor; may be absent */
};

FORMULA float gain_at(struct gain gain, size_t plane, size_t row)
{
    return gain.factor * value_or(gain.by_slice, 1, plane, row, 0);
}

/* to = weight (a x + b y). An absent x or weight is 1, and an absent y 0. */
struct combine_map {
    struct strided to, x, y, weight;
    struct gain a, b;
};

FORMULA void combine_at(const struct combine_map *map, size_t plane, size_t row, size_t column)
{
    const float sum = gain_at(map->a, plane, row) * value_or(map->x, 1, plane, row, column) +
                      gain_at(map->b, plane, row) * value_or(map->y, 0, plane, row, column);
    *strided_at(map->to, plane, row, column) = value_or(map->weight, 1, plane, row, column) * sum;
}

/* A sum of weights, in voxel lengths, that is taken for none. */
#define NEGLIGIBLE_WEIGHT 1e-4F

/* sums = 1 / max(factor sums + offset, least), or 0 where that sum is negligible. */
struct invert_map {
    struct strided sums;
    float factor, offset, least;
};

FORMULA void invert_at(const struct invert_map *map, size_t plane, size_t row, size_t column)
{
    float *at = strided_at(map->sums, plane, row, column);
    const float sum = map->factor * *at + map->offset;
    *at = sum > NEGLIGIBLE_WEIGHT ? 1 / (sum > map->least ? sum : map->least) : 0;
}

/* What a step may do to the volume. The arrays may be absent, and a mask is 0 or 1. */
struct freedom {
    struct strided mask;
    struct strided live; /* by slice: 0 once it has met the tolerance */
    float lowest, highest;
    struct strided floors, ceilings;
};

/* Not fminf and fmaxf, which are calls on a CPU. */
FORMULA float clamp(float value, float lowest, float highest)
{
    const float raised = value > lowest ? value : lowest;
    return raised < highest ? raised : highest;
}

/* Where a voxel goes from `old` when a method would take it to `wanted`. */
FORMULA float constrain(const struct freedom *freedom, float old, float wanted, size_t plane,
                        size_t row, size_t column)
{
    if (value_or(freedom->mask, 1, plane, row, column) == 0 ||
        value_or(freedom->live, 1, plane, row, 0) == 0)
        return old;
    return clamp(clamp(wanted, freedom->lowest, freedom->highest),
                 value_or(freedom->floors, -INFINITY, plane, row, column),
                 value_or(freedom->ceilings, INFINITY, plane, row, column));
}

/* x += relaxation weight change or, if it multiplies, x *= 1 + weight change. */
struct advance_map {
    struct strided x, change, weight;
    float relaxation;
    bool multiplies;
    struct freedom freedom;
};

FORMULA void advance_at(const struct advance_map *map, size_t plane, size_t row, size_t column)
{
    float *x = strided_at(map->x, plane, row, column);
    const float weight = *strided_at(map->weight, plane, row, column);
    const float change = weight * *strided_at(map->change, plane, row, column);
    const float wanted =
        map->multiplies ? *x * clamp(1 + change, 0, INFINITY) : *x + map->relaxation * change;
    *x = constrain(&map->freedom, *x, wanted, plane, row, column);
}

/* Replaces A x by s ((p + b) / (A x + b) - 1), with p clipped at 0 and a background b, and notes
 * s (p - A x). Less 1, EM's ratio moves a voxel towards its full step as the weight grows. */
struct ratio_map {
    struct strided projected, misfit, data, mask;
    struct gain background;
};

FORMULA void ratio_at(const struct ratio_map *map, size_t plane, size_t row, size_t column)
{
    float *at = strided_at(map->projected, plane, row, column);
    const float data = *strided_at(map->data, plane, row, column), projected = *at;
    const float mask = value_or(map->mask, 1, plane, row, column);
    *strided_at(map->misfit, plane, row, column) = mask * (data - projected);
    const float expected = projected + gain_at(map->background, plane, row);
    *at = expected > 0 ? mask * (clamp(data, 0, INFINITY) - projected) / expected : 0;
}

/* EM cannot move a zero: x = max(x, least) where any ray passes, and 0 elsewhere. */
struct lift_map {
    struct strided x, seen, mask;
    struct gain least;
};

FORMULA void lift_at(const struct lift_map *map, size_t plane, size_t row, size_t column)
{
    float *x = strided_at(map->x, plane, row, column);
    if (value_or(map->mask, 1, plane, row, column) != 0)
        *x = *strided_at(map->seen, plane, row, column) > NEGLIGIBLE_WEIGHT
                 ? fmaxf(*x, gain_at(map->least, plane, row))
                 : 0;
}

/* to = factor from inside a circle, and 0 outside. An absent `from` is 1. */
struct encircle_map {
    struct strided to, from;
    float factor;
    struct circle circle;
};

FORMULA void encircle_at(const struct encircle_map *map, size_t plane, size_t row, size_t column)
{
    const double x = (double)column - map->circle.x, y = (double)row - map->circle.y;
    const bool inside = x * x + y * y <= map->circle.radius * map->circle.radius;
    *strided_at(map->to, plane, row, column) =
        inside ? map->factor * value_or(map->from, 1, plane, row, column) : 0;
}
