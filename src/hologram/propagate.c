#include "hologram/propagate.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { FFT_MULTIPLE = 8 };

static struct fft_shape padded_shape(const struct optics *optics)
{
    return (struct fft_shape){1, fft_fast_length(2 * optics->grid[1], 2),
                              fft_fast_length(2 * optics->grid[0], FFT_MULTIPLE)};
}

static size_t padded_bytes(struct fft_shape shape)
{
    return shape.rows * shape.length * sizeof(struct complex_float);
}

/* The transform may need a work area of the same size. */
size_t propagate_bytes(const struct optics *optics)
{
    return 2 * padded_bytes(padded_shape(optics));
}

static bool filter(struct backend *backend, struct propagate_map map, struct complex_float *values,
                   struct error *error)
{
    const struct fft_shape shape = {1, map.rows, map.columns};
    map.spectrum = backend_upload(backend, values, padded_bytes(shape), error);
    struct fft *fft =
        map.spectrum ? backend->ops->fft_create(backend, map.spectrum, shape, error) : NULL;
    const bool ok =
        fft && fft->run(fft, map.spectrum, 1, FFT_FORWARD, error) &&
        map_propagate(backend, &map, (struct extent){1, map.rows, map.columns}, error) &&
        fft->run(fft, map.spectrum, 1, FFT_INVERSE, error) &&
        backend->ops->finish(backend, error) &&
        backend->ops->copy(backend, values, map.spectrum, padded_bytes(shape), error);
    if (fft)
        fft->destroy(fft);
    backend_release(backend, map.spectrum);
    return ok;
}

struct complex_float *propagate(struct backend *backend, const struct optics *optics, size_t colour,
                                struct complex_array field, double metres, bool one_band,
                                struct error *error)
{
    const struct fft_shape shape = padded_shape(optics);
    const size_t columns = optics->grid[0], rows = optics->grid[1];
    struct complex_float *values = memory_alloc(padded_bytes(shape), 1, error);
    if (!values)
        return NULL;
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            values[row * shape.length + column] =
                (struct complex_float){(float)complex_part(field, row * columns + column, 0),
                                       (float)complex_part(field, row * columns + column, 1)};

    const double wavelength = optics->wavelengths.values[colour];
    const struct propagate_map map = {
        .rows = shape.rows,
        .columns = shape.length,
        .sine_x = wavelength / ((double)shape.length * numbers_along(&optics->pitch, 0, 0)),
        .sine_y = wavelength / ((double)shape.rows * numbers_along(&optics->pitch, 1, 0)),
        .turns = metres / wavelength,
        .one_band = one_band,
    };
    if (!filter(backend, map, values, error)) {
        free(values);
        return NULL;
    }
    for (size_t row = 1; row < rows; row++)
        memcpy(values + row * columns, values + row * shape.length, columns * sizeof *values);
    return values;
}
