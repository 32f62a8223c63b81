/* The inner loop of planar projection, forward and back. LANES rays sum over planes of voxels, or
 * LANES voxels over views, and each term weighs two neighbouring cells of a table.
 *
 * Thick and thin stacks do the same arithmetic in the same order, so they agree to the bit. */
#pragma once

#include "cpu/kernels/lookup.h"
#include "cpu/kernels/stack.h"

enum {
    MAX_DEPTH = CPU_PROJECTOR_SLICES / LANES, /* vectors in a cell */
    SUMS_IN_REGISTERS = LANES > 4 ? 8 : 4,
    THIN_SLICES_AT_ONCE = 4,
};

/* One term of LANES sums. */
struct tap {
    union places place; /* of the left cell, in floats */
    floats left, right; /* the weights */
};

struct table {
    const float *values;
    struct stack stack;
    size_t slice_stride; /* if thin */
};

/* Constants, once these functions are inlined. */
struct tap_form {
    bool weighs_left; /* if not, the two weights add up to 1, which saves a load */
    bool in_a_row;    /* the lanes are a row of rays, and not a compact patch of voxels */
};

INLINE floats weigh(struct pair pair, floats left, floats right, struct tap_form form)
{
    return form.weighs_left ? floats_fma(right, pair.right, left * pair.left)
                            : interpolate(pair, right);
}

/* Hides from the compiler that the place stays the same. GCC would otherwise work out a pointer,
 * which takes a port from the vectors on Intel's cores, and load the left cell twice. */
INLINE floats load_part(const float *values, ptrdiff_t *place, size_t part)
{
    const floats loaded = ((const floats *)(values + *place))[part];
    __asm__("" : "+r"(*place));
    return loaded;
}

/* For as many lanes from `first` on as the registers hold. Loads bound this loop. */
INLINE void add_thick_lanes(const float *values, const struct tap *taps, size_t count, size_t first,
                            floats *sums, size_t depth, struct tap_form form)
{
    const size_t lanes = size_divide_up(SUMS_IN_REGISTERS, depth);
    floats added[SUMS_IN_REGISTERS + MAX_DEPTH] = {0};
    for (const struct tap *tap = taps; tap < taps + count; tap++) {
        UNROLLED
        for (size_t lane = 0; lane < lanes; lane++) {
            ptrdiff_t place = tap->place.lanes[first + lane];
            const floats left = floats_repeat(tap->left[first + lane]);
            const floats right = floats_repeat(tap->right[first + lane]);
            UNROLLED
            for (size_t part = 0; part < depth; part++) {
                const floats before = load_part(values, &place, part);
                const floats after = load_part(values, &place, depth + part);
                added[lane * depth + part] +=
                    weigh((struct pair){before, after}, left, right, form);
            }
        }
    }
    UNROLLED
    for (size_t sum = 0; sum < lanes * depth; sum++)
        sums[first * depth + sum] += added[sum];
}

INLINE void add_thick(const float *values, const struct tap *taps, size_t count, floats *sums,
                      size_t depth, struct tap_form form)
{
    for (size_t first = 0; first < LANES; first += size_divide_up(SUMS_IN_REGISTERS, depth))
        add_thick_lanes(values, taps, count, first, sums, depth, form);
}

INLINE void add_thin_slices(const struct table *table, const struct tap *taps, size_t count,
                            size_t first, floats *sums, size_t slices, struct tap_form form)
{
    const float *values = table->values + first * table->slice_stride;
    floats added[THIN_SLICES_AT_ONCE] = {0};
    for (const struct tap *tap = taps; tap < taps + count; tap++) {
        const struct nearby nearby = form.in_a_row ? find_nearby(&tap->place, HALF, 2)
                                                   : find_nearby(&tap->place, HALF / 2, 1);
        if (__builtin_expect(nearby.fits, true)) {
            UNROLLED
            for (size_t slice = 0; slice < slices; slice++) {
                const float *from = values + slice * table->slice_stride + nearby.first;
                const struct pair pair =
                    form.in_a_row
                        ? pick_from_two(floats_load(from), floats_load(from + LANES), nearby.lanes)
                        : pick_from_one(floats_load(from), nearby.lanes);
                added[slice] += weigh(pair, tap->left, tap->right, form);
            }
        } else {
            UNROLLED
            for (size_t slice = 0; slice < slices; slice++)
                added[slice] +=
                    weigh(gather_pairs(values + slice * table->slice_stride, &tap->place),
                          tap->left, tap->right, form);
        }
    }
    UNROLLED
    for (size_t slice = 0; slice < slices; slice++)
        sums[first + slice] += added[slice];
}

INLINE void add_thin(const struct table *table, const struct tap *taps, size_t count, floats *sums,
                     struct tap_form form)
{
    const size_t slices = table->stack.slices;
    size_t slice = 0;
    for (; slice + THIN_SLICES_AT_ONCE <= slices; slice += THIN_SLICES_AT_ONCE)
        add_thin_slices(table, taps, count, slice, sums, THIN_SLICES_AT_ONCE, form);
    for (; slice + 2 <= slices; slice += 2)
        add_thin_slices(table, taps, count, slice, sums, 2, form);
    if (slice < slices)
        add_thin_slices(table, taps, count, slice, sums, 1, form);
}

/* Adds `count` terms to a stack of sums. */
INLINE void taps_add(const struct table *table, const struct tap *taps, size_t count, floats *sums,
                     struct tap_form form)
{
    const size_t depth = table->stack.cell / LANES;
    if (stack_is_thin(table->stack))
        add_thin(table, taps, count, sums, form);
    else if (depth == 1)
        add_thick(table->values, taps, count, sums, 1, form);
    else if (MAX_DEPTH > 2 && depth == 2)
        add_thick(table->values, taps, count, sums, 2, form);
    else if (MAX_DEPTH > 4 && depth == 4)
        add_thick(table->values, taps, count, sums, 4, form);
    else
        add_thick(table->values, taps, count, sums, MAX_DEPTH, form);
}
