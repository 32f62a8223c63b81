#include "correct/paganin.h"

#include "base/memory.h"
#include "cpu/spectrum.h"

#include <stdlib.h>

/* About a ten-thousandth of the kernel lies further out than so many blur lengths. The spare pixels
 * are for the ringing of a narrow kernel. */
enum { REACH_BLURS = 9, SPARE_PIXELS = 8 };

enum { LENGTH_MULTIPLE = 16 };

struct paganin {
    struct backend *backend;
    struct paganin_spec spec;
    struct fft_shape shape;
    struct fft *fft;

    /* On the device. */
    struct complex_float *frames;
    float *gains;
};

static size_t reach_of(double blur)
{
    return (size_t)ceil(REACH_BLURS * blur) + SPARE_PIXELS;
}

size_t paganin_halo(struct blur blur, size_t detector_rows)
{
    return blur.rows > 0 ? size_min(reach_of(blur.rows), detector_rows - 1) : 0;
}

static struct fft_shape shape_of(const struct backend *backend, const struct paganin_spec *spec)
{
    const size_t height = spec->most_rows + 2 * paganin_halo(spec->blur, spec->rows);
    struct fft_shape shape = {
        .length =
            fft_fast_length(spec->columns + 2 * reach_of(spec->blur.columns), LENGTH_MULTIPLE),
        .rows = fft_fast_length(height, height > LENGTH_MULTIPLE ? LENGTH_MULTIPLE : 1)};
    const size_t frame_bytes = shape.rows * shape.length * sizeof(struct complex_float);
    shape.count = size_min(size_max(backend->cache_bytes / frame_bytes, 1),
                           size_divide_up(spec->most_views, 2));
    return shape;
}

static size_t gain_count(struct fft_shape shape)
{
    return (shape.rows / 2 + 1) * (shape.length / 2 + 1);
}

size_t paganin_bytes(const struct backend *backend, const struct paganin_spec *spec)
{
    const struct fft_shape shape = shape_of(backend, spec);
    /* A transform may take as much again for its own work. */
    return 2 * shape.count * shape.rows * shape.length * sizeof(struct complex_float) +
           gain_count(shape) * sizeof(float);
}

/* One frequency's term of the filter's denominator. */
static double damping(double blur, size_t frequency, size_t length)
{
    const double radians = 2 * M_PI * blur * (double)frequency / (double)length;
    return radians * radians;
}

/* Leaves in `cut` the spectrum along the rows for one frequency across them, whose share of the
 * denominator is `across`. What the kernel has beyond the halo goes to its last taps: that keeps
 * the mean, and is exact where those taps fall beyond the detector. */
static void cut_kernel(const struct paganin_spec *spec, double across, struct spectrum *whole,
                       struct spectrum *cut)
{
    for (size_t bin = 0; bin < whole->bin_count; bin++)
        whole->bins[bin] = (float)(1 / (1 + across + damping(spec->blur.rows, bin, whole->length)));
    spectrum_inverse(whole);

    const size_t halo = paganin_halo(spec->blur, spec->rows);
    double beyond = 1 / (1 + across);
    /* One side of the kernel, doubled, has the same real spectrum as both. */
    for (size_t row = 0; row < halo; row++) {
        cut->samples[row] = (row ? 2.0F : 1.0F) * whole->samples[row] / (float)whole->length;
        beyond -= cut->samples[row];
    }
    cut->samples[halo] = (float)beyond;
    spectrum_forward(cut, halo + 1);
}

static float *upload_gains(const struct paganin *paganin, struct error *error)
{
    const struct fft_shape shape = paganin->shape;
    const struct blur blur = paganin->spec.blur;
    const size_t frequencies = shape.length / 2 + 1;
    struct spectrum whole = {0}, cut = {0};
    float *gains = memory_alloc(gain_count(shape), sizeof *gains, error), *uploaded = NULL;
    if (gains && spectrum_create(&whole, spectrum_length(4 * reach_of(blur.rows)), error) &&
        spectrum_create(&cut, shape.rows, error)) {
        for (size_t i = 0; i < frequencies; i++) {
            cut_kernel(&paganin->spec, damping(blur.columns, i, shape.length), &whole, &cut);
            for (size_t bin = 0; bin < cut.bin_count; bin++)
                gains[bin * frequencies + i] =
                    crealf(cut.bins[bin]) / (float)(shape.rows * shape.length);
        }
        uploaded =
            backend_upload(paganin->backend, gains, gain_count(shape) * sizeof *gains, error);
    }
    spectrum_destroy(&whole);
    spectrum_destroy(&cut);
    free(gains);
    return uploaded;
}

struct paganin *paganin_create(struct backend *backend, const struct paganin_spec *spec,
                               struct error *error)
{
    struct paganin *paganin = memory_alloc(1, sizeof *paganin, error);
    if (!paganin)
        return NULL;
    const struct fft_shape shape = shape_of(backend, spec);
    *paganin = (struct paganin){.backend = backend, .spec = *spec, .shape = shape};
    if ((paganin->gains = upload_gains(paganin, error)) &&
        (paganin->frames = backend_alloc(backend, shape.count * shape.rows * shape.length,
                                         sizeof *paganin->frames, error)) &&
        (paganin->fft = backend->ops->fft_create(backend, paganin->frames, shape, error)))
        return paganin;
    paganin_destroy(paganin);
    return NULL;
}

void paganin_destroy(struct paganin *paganin)
{
    if (!paganin)
        return;
    if (paganin->fft)
        paganin->fft->destroy(paganin->fft);
    backend_release(paganin->backend, paganin->frames);
    backend_release(paganin->backend, paganin->gains);
    free(paganin);
}

static bool filter_batch(const struct paganin *paganin, struct frame_batch batch,
                         struct kept_rows kept, float *attenuation, struct error *error)
{
    struct backend *backend = paganin->backend;
    const size_t end_row = size_min(batch.first_row + batch.rows + batch.halo, paganin->spec.rows);
    const struct extent frames = {size_divide_up(batch.views, 2), batch.height, batch.width};
    return map_expose(backend, &(struct expose_map){batch, kept, end_row - 1}, frames, error) &&
           paganin->fft->run(paganin->fft, batch.frames, frames.planes, FFT_FORWARD, error) &&
           map_damp(backend, &(struct damp_map){batch, paganin->gains}, frames, error) &&
           paganin->fft->run(paganin->fft, batch.frames, frames.planes, FFT_INVERSE, error) &&
           map_retrieve(backend, &(struct retrieve_map){batch, kept.columns, attenuation},
                        (struct extent){batch.views, batch.rows, kept.columns}, error);
}

bool paganin_apply(const struct paganin *paganin, struct kept_rows kept, size_t views,
                   struct range rows, float *attenuation, struct error *error)
{
    struct frame_batch batch = {.frames = paganin->frames,
                                .height = paganin->shape.rows,
                                .width = paganin->shape.length,
                                .halo = paganin_halo(paganin->spec.blur, paganin->spec.rows),
                                .first_row = rows.begin,
                                .rows = range_length(rows)};
    bool ok = true;
    for (size_t done = 0; ok && done < views; done += batch.views) {
        batch.views = size_min(2 * paganin->shape.count, views - done);
        ok = filter_batch(paganin, batch, kept_from(kept, done),
                          attenuation + done * batch.rows * kept.columns, error);
    }
    return ok;
}
