#include "cpu/fft.h"

#include "base/memory.h"

#include <fftw3.h>
#include <stdlib.h>

/* The columns of a frame are transformed a cache line's worth at a time. */
enum { STRIP_COLUMNS = 8, DIRECTIONS = 2 };

struct cpu_fft {
    struct fft fft;
    fftwf_plan line_plans[DIRECTIONS], strip_plans[DIRECTIONS];
    struct fft_shape shape;
    size_t threads;
};

static bool run(struct fft *interface, struct complex_float *first, size_t count,
                enum fft_direction direction, struct error *error)
{
    (void)error;
    const struct cpu_fft *fft = (const struct cpu_fft *)interface;
    const size_t rows = fft->shape.rows, length = fft->shape.length;
#pragma omp parallel for schedule(static) num_threads((int)fft->threads)
    for (size_t line = 0; line < count * rows; line++) {
        fftwf_complex *values = (fftwf_complex *)first + line * length;
        fftwf_execute_dft(fft->line_plans[direction], values, values);
    }
    if (rows == 1)
        return true;
#pragma omp parallel for collapse(2) schedule(static) num_threads((int)fft->threads)
    for (size_t frame = 0; frame < count; frame++)
        for (size_t column = 0; column < length; column += STRIP_COLUMNS) {
            fftwf_complex *values = (fftwf_complex *)first + frame * rows * length + column;
            fftwf_execute_dft(fft->strip_plans[direction], values, values);
        }
    return true;
}

static void destroy(struct fft *interface)
{
    struct cpu_fft *fft = (struct cpu_fft *)interface;
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        fftwf_destroy_plan(fft->line_plans[direction]);
        fftwf_destroy_plan(fft->strip_plans[direction]);
    }
    free(fft);
}

struct fft *cpu_fft_create(struct complex_float *values, struct fft_shape shape, size_t threads,
                           struct error *error)
{
    struct cpu_fft *fft = memory_alloc(1, sizeof *fft, error);
    if (!fft)
        return NULL;
    fftwf_complex *first = (fftwf_complex *)values;
    *fft = (struct cpu_fft){.fft = {run, destroy}, .shape = shape, .threads = threads};
    const int rows = (int)shape.rows, length = (int)shape.length;
    /* A plan chosen by timing would round differently from rank to rank. */
    for (size_t direction = 0; direction < DIRECTIONS; direction++) {
        const int sign = direction == FFT_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;
        fft->line_plans[direction] = fftwf_plan_dft_1d(length, first, first, sign, FFTW_ESTIMATE);
        if (rows > 1)
            fft->strip_plans[direction] =
                fftwf_plan_many_dft(1, &rows, STRIP_COLUMNS, first, NULL, length, 1, first, NULL,
                                    length, 1, sign, FFTW_ESTIMATE);
    }
    return &fft->fft;
}

void cpu_fft_even(double *values, size_t count)
{
    fftw_plan plan = fftw_plan_r2r_1d((int)count, values, values, FFTW_REDFT00, FFTW_ESTIMATE);
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}
