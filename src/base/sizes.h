/* Counts, ranges of indices, and the limits within which their products cannot overflow. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Views x rows x columns x 8 bytes stays under 2^63. */
#define MAX_VIEWS ((size_t)1 << 22)
#define MAX_ROWS ((size_t)1 << 19)    /* of a detector; also slices of a grid */
#define MAX_COLUMNS ((size_t)1 << 18) /* of a detector; also voxels along a slice's side */

#define MAX_RANKS ((size_t)1 << 16) /* that can be asked for in an option */

struct range {
    size_t begin, end; /* end is left out */
};

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t size_divide_up(size_t size, size_t divisor)
{
    return (size + divisor - 1) / divisor;
}

static inline size_t size_round_up(size_t size, size_t multiple)
{
    return size_divide_up(size, multiple) * multiple;
}

/* The largest piece, if `size` is cut evenly into the fewest pieces of at most `most`. */
static inline size_t size_even_share(size_t size, size_t most)
{
    return size_divide_up(size, size_divide_up(size, most));
}

static inline size_t range_length(struct range range)
{
    return range.end - range.begin;
}

/* Empty if the two do not meet. */
static inline struct range range_overlap(struct range a, struct range b)
{
    const size_t begin = size_max(a.begin, b.begin);
    return (struct range){begin, size_max(begin, size_min(a.end, b.end))};
}

/* The shortest range that holds both. An empty one adds nothing. */
static inline struct range range_hull(struct range a, struct range b)
{
    if (range_length(a) == 0 || range_length(b) == 0)
        return range_length(a) ? a : b;
    return (struct range){size_min(a.begin, b.begin), size_max(a.end, b.end)};
}

/* One of `parts` near-equal shares. */
static inline struct range range_share(struct range whole, size_t part, size_t parts)
{
    const size_t length = range_length(whole);
    return (struct range){whole.begin + length * part / parts,
                          whole.begin + length * (part + 1) / parts};
}

/* One of the consecutive pieces of a given length; the last may be short. */
static inline struct range range_piece(struct range whole, size_t piece, size_t length)
{
    const size_t begin = whole.begin + piece * length;
    return range_overlap(whole, (struct range){begin, begin + length});
}

/* An empty range stays empty. */
static inline struct range range_widen(struct range range, size_t margin, size_t limit)
{
    return range_length(range) ? (struct range){range.begin - size_min(margin, range.begin),
                                                size_min(range.end + margin, limit)}
                               : range;
}
