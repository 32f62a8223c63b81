/* The light of points on a hologram's plane. Lengths are in metres, and phases in turns. */
#pragma once

#include "formula/formula.h"

#define WAVE_TURN 6.283185307179586

/* The pixels of a row that share one distance in double precision. */
enum { WAVE_RUN = 16 };

struct wave_box {
    int left, right, top, bottom; /* right and bottom are left out */
};

struct wave_plane {
    int columns, rows;
    double first_x, first_y; /* of pixel [0][0]; y falls as the rows go on */
    double pitch_x, pitch_y;
    double turns_a_metre;
    double slope_x, slope_y; /* of the steepest ray that the pixels resolve */
};

struct __attribute__((aligned(16))) wave_source {
    struct wave_box box; /* the pixels that it lights */
    double x, y, z;
    double weight; /* a Z / L for Rayleigh-Sommerfeld, and a / (L Z) for Fresnel */
    /* Of the box's pixels, only those in the first column can lie outside Rayleigh and Sommerfeld's
     * bounds. They are lit where dy^2 exceeds this. */
    double rim;
    bool is_exact; /* every pixel needs its own distance */
};

/* Complex numbers as pairs of floats or of doubles. */
struct complex_array {
    void *values;
    bool is_double;
};

FORMULA void complex_store(struct complex_array array, size_t index, double real, double imaginary)
{
    if (array.is_double) {
        ((double *)array.values)[2 * index] = real;
        ((double *)array.values)[2 * index + 1] = imaginary;
    } else {
        ((float *)array.values)[2 * index] = (float)real;
        ((float *)array.values)[2 * index + 1] = (float)imaginary;
    }
}

/* Part 0 is the real one. */
FORMULA double complex_part(struct complex_array array, size_t index, size_t part)
{
    return array.is_double ? ((double *)array.values)[2 * index + part]
                           : ((float *)array.values)[2 * index + part];
}

FORMULA void complex_add(struct complex_array array, size_t index, double real, double imaginary)
{
    complex_store(array, index, complex_part(array, index, 0) + real,
                  complex_part(array, index, 1) + imaginary);
}

FORMULA bool wave_boxes_meet(struct wave_box a, struct wave_box b)
{
    return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

FORMULA double wave_x(const struct wave_plane *plane, double column)
{
    return plane->first_x + column * plane->pitch_x;
}

FORMULA double wave_y(const struct wave_plane *plane, double row)
{
    return plane->first_y - row * plane->pitch_y;
}

/* In [-1/2, 1/2]. Unlike rint, the two additions vectorise on any processor. */
FORMULA double wave_fraction(double turns)
{
    return turns - (turns + 0x1.8p52 - 0x1.8p52);
}

/* The CPU's sine and cosine, which a compiler can vectorise: Taylor's series for a quarter of the
 * angle, which is then doubled twice. */
#define WAVE_SERIES(type, terms, fraction, cosine, sine)                                           \
    do {                                                                                           \
        const type angle = (fraction) * (type)(WAVE_TURN / 4), square = angle * angle;             \
        type c = 1, s = 1;                                                                         \
        UNROLLED for (int n = 2 * (terms); n > 0; n -= 2)                                          \
        {                                                                                          \
            c = 1 - c * (square * (type)(1.0 / (n * (n - 1))));                                    \
            s = 1 - s * (square * (type)(1.0 / (n * (n + 1))));                                    \
        }                                                                                          \
        s *= angle;                                                                                \
        const type half_cosine = 1 - 2 * s * s, half_sine = 2 * s * c;                             \
        *(cosine) = 1 - 2 * half_sine * half_sine;                                                 \
        *(sine) = 2 * half_sine * half_cosine;                                                     \
    } while (0)

FORMULA void wave_phasor(double turns, double *cosine, double *sine)
{
#ifdef __CUDA_ARCH__
    sincospi(2 * turns, sine, cosine);
#else
    WAVE_SERIES(double, 7, wave_fraction(turns), cosine, sine);
#endif
}

FORMULA void wave_rough_phasor(float turns, float *cosine, float *sine)
{
    const float fraction = turns - (turns + 0x1.8p23F - 0x1.8p23F);
#ifdef __CUDA_ARCH__
    __sincosf(fraction * (float)WAVE_TURN, sine, cosine);
#else
    WAVE_SERIES(float, 4, fraction, cosine, sine);
#endif
}

FORMULA float wave_reciprocal(float value)
{
#ifdef __CUDA_ARCH__
    return __fdividef(1, value);
#else
    return 1 / value;
#endif
}

/* 1 if begin <= index < end, and else 0. GCC would not vectorise comparisons here, or in the next.
 */
FORMULA int wave_within(int index, int begin, int end)
{
    return (int)(~(unsigned)((index - begin) | (end - 1 - index)) >> 31);
}

/* The first column of a row that a source lights. */
FORMULA int wave_first_column(const struct wave_source *source, double dy)
{
    return source->box.left + (int)(0.5 + copysign(0.5, source->rim - dy * dy));
}

/* Adds Rayleigh and Sommerfeld's term, weight / R^2 (sin kR - i cos kR), to a pixel. */
FORMULA void wave_add_pixel(const struct wave_plane *plane, const struct wave_source *source,
                            int row, int column, double *real, double *imaginary)
{
    const double dx = wave_x(plane, column) - source->x, dy = wave_y(plane, row) - source->y;
    const double square = dx * dx + dy * dy + source->z * source->z;
    const int lit = wave_within(row, source->box.top, source->box.bottom) &
                    wave_within(column, wave_first_column(source, dy), source->box.right);
    const double amplitude = source->weight / square * lit;
    double cosine, sine;
    wave_phasor(sqrt(square) * plane->turns_a_metre, &cosine, &sine);
    *real += amplitude * sine;
    *imaginary -= amplitude * cosine;
}

/* Whether the source lights each row of its box all along the run from this column. */
FORMULA bool wave_covers_run(const struct wave_source *source, int column)
{
    return column > source->box.left && column + WAVE_RUN <= source->box.right;
}

/* Adds the same term to a run, whose sums lie `stride` apart. About the run's middle the phase is
 * taken as quadratic and the amplitude as exponential. Each pixel's term is then the last one times
 * a step, which itself turns by a constant bend: two complex products, and no sine. */
FORMULA void wave_add_run(const struct wave_plane *plane, const struct wave_source *source, int row,
                          int column, bool covered, float *reals, float *imaginaries, int stride)
{
    const float half = (WAVE_RUN - 1) / 2.0F;
    const double dx = wave_x(plane, column + (double)half) - source->x;
    const double dy = wave_y(plane, row) - source->y;
    const double distance = sqrt(dx * dx + dy * dy + source->z * source->z);
    const float phase = (float)wave_fraction(distance * plane->turns_a_metre) - 0.25F;

    const float pitch = (float)plane->pitch_x;
    const float pitch_turns = (float)(plane->pitch_x * plane->turns_a_metre);
    const float inverse = wave_reciprocal((float)distance), lean = (float)dx * inverse;
    const float linear = lean * pitch_turns;
    const float quadratic = (1 - lean * lean) * inverse * (pitch * pitch_turns / 2);
    const float growth = lean * inverse * (-2 * pitch);
    const int row_is_lit = wave_within(row, source->box.top, source->box.bottom);
    const float amplitude =
        (float)source->weight * inverse * inverse * (1 - growth * half) * (float)row_is_lit;

    float real, imaginary, step_real, step_imaginary, bend_real, bend_imaginary;
    wave_rough_phasor(phase + (quadratic * half - linear) * half, &real, &imaginary);
    wave_rough_phasor(linear + quadratic * (1 - 2 * half), &step_real, &step_imaginary);
    wave_rough_phasor(2 * quadratic, &bend_real, &bend_imaginary);
    real *= amplitude, imaginary *= amplitude;
    step_real *= 1 + growth, step_imaginary *= 1 + growth;

    const int first = wave_first_column(source, dy) - column, end = source->box.right - column;
    UNROLLED
    for (int i = 0; i < WAVE_RUN; i++) {
        const float lit = covered ? 1 : (float)wave_within(i, first, end);
        reals[i * stride] += lit * real;
        imaginaries[i * stride] += lit * imaginary;
        const float next = real * step_real - imaginary * step_imaginary;
        imaginary = real * step_imaginary + imaginary * step_real;
        real = next;
        const float next_step = step_real * bend_real - step_imaginary * bend_imaginary;
        step_imaginary = step_real * bend_imaginary + step_imaginary * bend_real;
        step_real = next_step;
    }
}

/* Adds the Rayleigh-Sommerfeld terms of some sources, all exact or none, to a field. */
struct wave_sum {
    struct wave_plane plane;
    const struct wave_source *sources;
    int count;
    bool is_exact;
    struct wave_box hull; /* of their boxes */
    struct complex_array field;
};
