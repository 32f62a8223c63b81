/* The sums of LANES voxels or rays in several slices, and their way into the result. */
#pragma once

#include "cpu/kernels/share.h"
#include "cpu/kernels/vector.h"

enum { HALF = LANES / 2, PREFETCH_DISTANCE = 64 };

/* A thick stack is [voxel or ray][slice], so that one weight serves a vector of slices. A thin one
 * would not fill that vector, and is [slice][voxel or ray]. */
struct stack {
    size_t slices;
    size_t cell; /* floats from one voxel or ray to the next: 1 if thin */
};

INLINE struct stack stack_of(size_t slices, bool thin)
{
    size_t cell = LANES;
    while (cell < slices)
        cell *= 2;
    return (struct stack){slices, thin ? 1 : cell};
}

INLINE bool stack_is_thin(struct stack stack)
{
    return stack.cell == 1;
}

INLINE size_t stack_floats(struct stack stack)
{
    return LANES * size_max(stack.slices, stack.cell);
}

/* Up to LANES consecutive values of the result, in each slice. */
struct run {
    floats factor;
    ints wanted; /* the other lanes take zero */
    float *values;
    size_t count, slice_stride;
    bool add;
};

/* The processor follows too few rows by itself, so this fetches the value `ahead` floats on. */
INLINE void put_slice(const struct run *run, size_t slice, floats sums, ptrdiff_t ahead)
{
    float *to = run->values + slice * run->slice_stride;
    __builtin_prefetch(to + ahead, 1, 1);
    const floats before = run->add ? floats_load_padded(to, 0, run->count) : (floats){0};
    const floats after = floats_fma(floats_keep(run->wanted, sums), run->factor, before);
    if (run->count == LANES)
        floats_store(to, after);
    else
        for (size_t lane = 0; lane < run->count; lane++)
            to[lane] = after[lane];
}

/* Gives a vector for each slice, and rounds their number up to LANES if thick. Its first half comes
 * from the sums at `front`, and the second from those at `rear`. */
INLINE void stack_unpack(struct stack stack, const float *front, const float *rear, floats *slices)
{
    if (stack_is_thin(stack)) {
        const ints halves = lane_numbers() + (lane_numbers() & HALF);
        for (size_t slice = 0; slice < stack.slices; slice++)
            slices[slice] = floats_pick(floats_load(front + slice * LANES),
                                        floats_load(rear + slice * LANES), halves);
        return;
    }
    for (size_t first = 0; first < stack.slices; first += LANES) {
        floats square[LANES];
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++)
            square[lane] =
                floats_load((lane < HALF ? front : rear) + lane % HALF * stack.cell + first);
        floats_transpose(square);
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++)
            slices[first + lane] = square[lane];
    }
}

/* For sums of rays, whose next run follows in the same rows. */
OUTLINE void stack_put(struct stack stack, const float *sums, struct run run)
{
    floats slices[CPU_PROJECTOR_SLICES];
    stack_unpack(stack, sums, sums + HALF * stack.cell, slices);
    for (size_t slice = 0; slice < stack.slices; slice++)
        put_slice(&run, slice, slices[slice], PREFETCH_DISTANCE);
}
