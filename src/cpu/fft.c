#include "cpu/fft.h"

#include "base/memory.h"
#include "base/sizes.h"

#include <fftw3.h>
#include <omp.h>
#include <stdlib.h>

/* A frame's columns are copied out as lines, a strip at a time. Where they lie they may share a
 * few sets of the cache, and take up to 25 times as long. */
enum { STRIP_COLUMNS = 16, PREFETCHED_ROWS = 12, LINE_VALUES = 8, DIRECTIONS = 2 };

struct cpu_fft {
    struct fft fft;
    fftwf_plan row_plans[DIRECTIONS], column_plans[DIRECTIONS];
    struct fft_shape shape;
    size_t threads;
    struct complex_float *strips; /* [thread][column][strip_stride] */
    size_t strip_stride;
};

static void transform(fftwf_plan plan, struct complex_float *line)
{
    fftwf_execute_dft(plan, (fftwf_complex *)line, (fftwf_complex *)line);
}

static void transform_strip(const struct cpu_fft *fft, fftwf_plan plan, struct complex_float *top,
                            size_t columns)
{
    const size_t rows = fft->shape.rows, length = fft->shape.length, stride = fft->strip_stride;
    struct complex_float *strip =
        fft->strips + (size_t)omp_get_thread_num() * STRIP_COLUMNS * stride;
    for (size_t row = 0; row < rows; row++) {
        __builtin_prefetch(top + size_min(row + PREFETCHED_ROWS, rows - 1) * length);
        for (size_t column = 0; column < columns; column++)
            strip[column * stride + row] = top[row * length + column];
    }
    for (size_t column = 0; column < columns; column++)
        transform(plan, strip + column * stride);
    for (size_t row = 0; row < rows; row++) {
        __builtin_prefetch(top + size_min(row + PREFETCHED_ROWS, rows - 1) * length);
        for (size_t column = 0; column < columns; column++)
            top[row * length + column] = strip[column * stride + row];
    }
}

static bool run(struct fft *interface, struct complex_float *values, size_t count,
                enum fft_direction direction, struct error *error)
{
    (void)error;
    const struct cpu_fft *fft = (const struct cpu_fft *)interface;
    const size_t rows = fft->shape.rows, length = fft->shape.length;
#pragma omp parallel for schedule(static) num_threads((int)fft->threads)
    for (size_t line = 0; line < count * rows; line++)
        transform(fft->row_plans[direction], values + line * length);
    if (rows == 1)
        return true;
#pragma omp parallel for collapse(2) schedule(static) num_threads((int)fft->threads)
    for (size_t frame = 0; frame < count; frame++)
        for (size_t column = 0; column < length; column += STRIP_COLUMNS)
            transform_strip(fft, fft->column_plans[direction],
                            values + frame * rows * length + column,
                            size_min(STRIP_COLUMNS, length - column));
    return true;
}

static void destroy(struct fft *interface)
{
    struct cpu_fft *fft = (struct cpu_fft *)interface;
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        fftwf_destroy_plan(fft->row_plans[direction]);
        fftwf_destroy_plan(fft->column_plans[direction]);
    }
    free(fft->strips);
    free(fft);
}

/* A plan chosen by timing would round differently from rank to rank. */
static void plan_lines(fftwf_plan plans[DIRECTIONS], struct complex_float *line, size_t length)
{
    fftwf_complex *values = (fftwf_complex *)line;
    plans[FFT_FORWARD] =
        fftwf_plan_dft_1d((int)length, values, values, FFTW_FORWARD, FFTW_ESTIMATE);
    plans[FFT_INVERSE] =
        fftwf_plan_dft_1d((int)length, values, values, FFTW_BACKWARD, FFTW_ESTIMATE);
}

struct fft *cpu_fft_create(struct complex_float *values, struct fft_shape shape, size_t threads,
                           struct error *error)
{
    struct cpu_fft *fft = memory_alloc(1, sizeof *fft, error);
    if (!fft)
        return NULL;
    *fft = (struct cpu_fft){.fft = {run, destroy}, .shape = shape, .threads = threads};
    plan_lines(fft->row_plans, values, shape.length);
    if (shape.rows == 1)
        return &fft->fft;
    /* An odd number of cache lines. */
    fft->strip_stride = size_round_up(shape.rows, 2 * (size_t)LINE_VALUES) + LINE_VALUES;
    fft->strips =
        memory_alloc_aligned(threads * STRIP_COLUMNS * fft->strip_stride * sizeof *values, error);
    if (!fft->strips) {
        destroy(&fft->fft);
        return NULL;
    }
    plan_lines(fft->column_plans, fft->strips, shape.rows);
    return &fft->fft;
}

void cpu_fft_even(double *values, size_t count)
{
    fftw_plan plan = fftw_plan_r2r_1d((int)count, values, values, FFTW_REDFT00, FFTW_ESTIMATE);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}
