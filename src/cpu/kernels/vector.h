/* Vectors of LANES numbers for any instruction set. The including file defines LANES, and TARGET as
 * the attribute that selects the instructions. */
#pragma once

#include "formula/formula.h"

#include <string.h>

#if LANES == 16
#include <immintrin.h>
#define X86_OR(intrinsic, otherwise) _mm512_##intrinsic
#elif LANES == 8
#include <immintrin.h>
#define X86_OR(intrinsic, otherwise) _mm256_##intrinsic
#else
#define X86_OR(intrinsic, otherwise) (otherwise)
#endif

#define OUTLINE static __attribute__((noinline)) TARGET
#define INLINE static inline __attribute__((always_inline)) TARGET

typedef float floats __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t ints __attribute__((vector_size(LANES * sizeof(int32_t))));

/* Lane by lane. GCC 8, which RHEL 8 has, lacks the built-in. */
#if __GNUC__ >= 9 || defined __clang__
#define CONVERTED(values, type) __builtin_convertvector(values, type)
#else
#define CONVERTED(values, type)                                                                    \
    ({                                                                                             \
        const __auto_type unconverted = (values);                                                  \
        type converted = {0};                                                                      \
        for (int each = 0; each < LANES; each++)                                                   \
            converted[each] = (__typeof__(converted[0]))unconverted[each];                         \
        converted;                                                                                 \
    })
#endif

INLINE floats floats_load(const float *from)
{
    floats vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

INLINE void floats_store(float *to, floats vector)
{
    memcpy(to, &vector, sizeof vector);
}

/* From `at` on in a line of values, with zeros beyond its ends. */
INLINE floats floats_load_padded(const float *line, ptrdiff_t at, size_t length)
{
    if (at >= 0 && (size_t)at + LANES <= length)
        return floats_load(line + at);
    float values[LANES];
    for (ptrdiff_t lane = 0; lane < LANES; lane++)
        values[lane] = (size_t)(at + lane) < length ? line[at + lane] : 0;
    return floats_load(values);
}

INLINE floats floats_repeat(float value)
{
    return value - (floats){0};
}

INLINE ints lane_numbers(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ints vector;
    memcpy(&vector, numbers, sizeof vector);
    return vector;
}

INLINE floats floats_of(ints values)
{
    return CONVERTED(values, floats);
}

INLINE ints ints_of(floats values)
{
    return CONVERTED(values, ints);
}

/* first, first + 1, ... */
INLINE floats floats_from(float first)
{
    return first + floats_of(lane_numbers());
}

/* A mask is the result of a comparison. */
INLINE floats floats_select(ints mask, floats chosen, floats otherwise)
{
    return (floats)((mask & (ints)chosen) | (~mask & (ints)otherwise));
}

INLINE floats floats_keep(ints mask, floats values)
{
    return (floats)(mask & (ints)values);
}

INLINE floats floats_abs(floats values)
{
    return (floats)((ints)values & INT32_MAX);
}

/* Evaluates an expression in `lane`, in a way that compilers turn into one instruction. */
#define EACH_LANE(expression)                                                                      \
    __extension__({                                                                                \
        float lanes[LANES];                                                                        \
        _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++) lanes[lane] = (expression);   \
        floats_load(lanes);                                                                        \
    })

/* These two give b if a is NaN. */
INLINE floats floats_min(floats a, floats b)
{
    return X86_OR(min_ps(a, b), EACH_LANE(a[lane] < b[lane] ? a[lane] : b[lane]));
}

INLINE floats floats_max(floats a, floats b)
{
    return X86_OR(max_ps(a, b), EACH_LANE(a[lane] > b[lane] ? a[lane] : b[lane]));
}

INLINE floats floats_sqrt(floats values)
{
    return X86_OR(sqrt_ps(values), EACH_LANE(sqrtf(values[lane])));
}

/* a b + c. Spelled out where two loops must round alike, as a compiler is free to fuse or not. */
INLINE floats floats_fma(floats a, floats b, floats c)
{
    return X86_OR(fmadd_ps(a, b, c), a * b + c);
}

/* Of values that fit an integer. */
INLINE floats floats_floor(floats values)
{
    return X86_OR(floor_ps(values),
                  floats_of(ints_of(values) + (floats_of(ints_of(values)) > values)));
}

/* NaN becomes `low`. */
INLINE floats floats_clamp(floats values, float low, float high)
{
    return floats_min(floats_max(values, floats_repeat(low)), floats_repeat(high));
}

/* Whether any lane has one of these bits set. */
INLINE bool ints_any(ints values, int32_t bits)
{
#if LANES == 16
    return _mm512_test_epi32_mask((__m512i)values, _mm512_set1_epi32(bits));
#elif LANES == 8
    return !_mm256_testz_si256((__m256i)values, _mm256_set1_epi32(bits));
#else
    return (values[0] | values[1] | values[2] | values[3]) & bits;
#endif
}

INLINE floats floats_permute(floats values, ints lanes)
{
#ifdef __clang__
    floats picked = {0};
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        picked[lane] = values[lanes[lane]];
    return picked;
#else
    return __builtin_shuffle(values, lanes);
#endif
}

INLINE float floats_lowest(floats values)
{
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++)
        values = floats_min(values, floats_permute(values, lane_numbers() ^ (1 << round)));
    return values[0];
}

/* Picks from the lanes of a, followed by those of b. */
INLINE floats floats_pick(floats a, floats b, ints lanes)
{
#ifdef __clang__
    floats picked = {0};
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        picked[lane] = lanes[lane] < LANES ? a[lanes[lane]] : b[lanes[lane] - LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, lanes);
#endif
}

/* Interleaving the upper rows with the lower, log2(LANES) times over, transposes a square. */
INLINE void floats_transpose(floats rows[LANES])
{
    const ints zip = (lane_numbers() >> 1) + (lane_numbers() & 1) * LANES;
    UNROLLED
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        floats mixed[LANES];
        UNROLLED
        for (int row = 0; row < LANES; row++)
            mixed[row] =
                floats_pick(rows[row / 2], rows[(row + LANES) / 2], zip + row % 2 * LANES / 2);
        UNROLLED
        for (int row = 0; row < LANES; row++)
            rows[row] = mixed[row];
    }
}
