/* Linear interpolation across a gap. */
#pragma once

#include "formula/formula.h"

struct neighbour {
    float value;
    size_t distance; /* 0 if none was found */
};

/* With one neighbour its value holds, and with none the result is NaN. */
FORMULA float interpolate_between(struct neighbour a, struct neighbour b)
{
    if (!a.distance || !b.distance)
        return a.distance ? a.value : b.distance ? b.value : NAN;
    return a.value + (b.value - a.value) * (float)a.distance / (float)(a.distance + b.distance);
}

/* Interpolates across each run of NaN. If all are NaN, they become 0. */
FORMULA void bridge_gaps(float *values, size_t count)
{
    for (size_t begin = 0, end = 0; begin < count; begin = ++end) {
        while (end < count && isnan(values[end]))
            end++;
        const bool has_before = begin > 0, has_after = end < count;
        for (size_t i = begin; i < end; i++) {
            const struct neighbour before = {has_before ? values[begin - 1] : 0,
                                             has_before ? i + 1 - begin : 0};
            const struct neighbour after = {has_after ? values[end] : 0, has_after ? end - i : 0};
            values[i] = has_before || has_after ? interpolate_between(before, after) : 0;
        }
    }
}
