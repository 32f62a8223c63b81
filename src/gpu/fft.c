#include "gpu/gpu.h"

#include "base/memory.h"

#include <cufft.h>
#include <stdlib.h>

struct gpu_fft {
    struct fft fft;
    const struct gpu *gpu;
    cufftHandle plan;
};

static bool check(cufftResult status, const char *action, struct error *error)
{
    return status == CUFFT_SUCCESS ||
           FAILURE(error, "cuFFT failed to %s a transform: status %d", action, (int)status);
}

static bool run(struct fft *interface, struct complex_float *values, size_t count,
                enum fft_direction direction, struct error *error)
{
    (void)count;
    const struct gpu_fft *fft = (struct gpu_fft *)interface;
    cufftComplex *lines = (cufftComplex *)values;
    const int sign = direction == FFT_FORWARD ? CUFFT_FORWARD : CUFFT_INVERSE;
    return gpu_enter(fft->gpu, error) &&
           check(cufftExecC2C(fft->plan, lines, lines, sign), "run", error);
}

static void destroy(struct fft *interface)
{
    struct gpu_fft *fft = (struct gpu_fft *)interface;
    cufftDestroy(fft->plan);
    free(fft);
}

struct fft *gpu_fft_create(struct backend *backend, struct complex_float *values,
                           struct fft_shape shape, struct error *error)
{
    (void)values;
    struct gpu_fft *fft = memory_alloc(1, sizeof *fft, error);
    if (!fft)
        return NULL;
    *fft = (struct gpu_fft){.fft = {run, destroy}, .gpu = (struct gpu *)backend};
    int sides[] = {(int)shape.rows, (int)shape.length};
    const int rank = shape.rows > 1 ? 2 : 1;
    if (gpu_enter(fft->gpu, error) &&
        check(cufftPlanMany(&fft->plan, rank, sides + 2 - rank, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C,
                            (int)shape.count),
              "plan", error) &&
        check(cufftSetStream(fft->plan, fft->gpu->stream), "plan", error))
        return &fft->fft;
    destroy(&fft->fft);
    return NULL;
}
