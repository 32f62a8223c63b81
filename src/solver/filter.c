#include "solver/filter.h"

#include "base/memory.h"
#include "cpu/fft.h"

#include <stdlib.h>

/* With a ring of four times the far edge nothing would wrap around. This much spares a slightly
 * offset axis a longer transform, and only opposite rims of the field see each other wrongly. */
static const double RING_PER_FAR_EDGE = 3.5;

enum { LENGTH_MULTIPLE = 8 };

struct filter {
    struct backend *backend;
    struct filter_spec spec;
    size_t batch;
    struct fft *fft;

    /* On the device. */
    struct complex_float *lines;
    float *response, *column_weights;
    struct view_weight *view_weights;
    struct view_matrix *maps;
};

struct filter_layout filter_layout(size_t columns, double axis, double reach)
{
    const size_t needed = (size_t)ceil(RING_PER_FAR_EDGE * geometry_far_edge(columns, axis));
    const size_t length = fft_fast_length(size_max(2 * columns, needed), LENGTH_MULTIPLE);

    const double half = (double)length / 2, kept = fmin(reach, half - 2);
    const double first = floor(axis - kept), last = ceil(axis + kept);
    return (struct filter_layout){length, (size_t)ceil(axis + half), (ptrdiff_t)first,
                                  (size_t)(last - first) + 1};
}

double filter_ramp_tap(size_t distance)
{
    if (distance == 0)
        return 0.25;
    return distance % 2 ? -1 / pow(M_PI * (double)distance, 2) : 0;
}

static size_t line_count(size_t views, size_t rows)
{
    return size_divide_up(views, 2) * rows;
}

/* A batch stays in the cache through all its steps. */
static size_t batch_lines(const struct backend *backend, const struct filter_spec *spec)
{
    const struct geometry *level = &spec->rebinning->level;
    const size_t lines = spec->repeatable ? line_count(level->view_count, level->rows)
                                          : line_count(spec->most_views, spec->most_rows);
    return backend_batch(backend, lines, spec->layout.length * sizeof(struct complex_float));
}

size_t filter_bytes(const struct backend *backend, const struct filter_spec *spec)
{
    const struct geometry *level = &spec->rebinning->level;
    const size_t length = spec->layout.length;
    /* A transform may take as much again for its own work. */
    return 2 * batch_lines(backend, spec) * length * sizeof(struct complex_float) +
           (length + spec->most_views * level->columns) * sizeof(float) +
           level->view_count * (sizeof(struct view_weight) + sizeof(struct view_matrix));
}

/* The ramp comes from its taps: sampling |f| instead would shift every value. */
static void design_response(const struct filter_spec *spec, double *ramp, float *response)
{
    const size_t length = spec->layout.length, half = length / 2;
    for (size_t i = 0; i <= half; i++)
        ramp[i] = spec->window.window == WINDOW_NONE ? i == 0 : filter_ramp_tap(i);
    cpu_fft_even(ramp, half + 1);
    for (size_t i = 0; i <= half; i++) {
        const double gain = ramp[i] * window_gain(&spec->window, (double)i / (double)half);
        response[i] = response[(length - i) % length] = (float)(gain / (double)length);
    }
}

static float *upload_response(struct backend *backend, const struct filter_spec *spec,
                              struct error *error)
{
    const size_t length = spec->layout.length;
    double *ramp = memory_alloc(length / 2 + 1, sizeof *ramp, error);
    float *response = memory_alloc(length, sizeof *response, error), *uploaded = NULL;
    if (ramp && response) {
        design_response(spec, ramp, response);
        uploaded = backend_upload(backend, response, length * sizeof *response, error);
    }
    free(ramp);
    free(response);
    return uploaded;
}

static bool set_up(struct filter *filter, struct error *error)
{
    struct backend *backend = filter->backend;
    const struct filter_spec *spec = &filter->spec;
    const struct rebinning *rebinning = spec->rebinning;
    const size_t length = spec->layout.length, views = rebinning->level.view_count;
    return (filter->view_weights = backend_upload(backend, spec->view_weights,
                                                  views * sizeof *spec->view_weights, error)) &&
           (filter->maps =
                backend_upload(backend, rebinning->maps, views * sizeof *filter->maps, error)) &&
           (filter->column_weights = backend_alloc(
                backend, spec->most_views * rebinning->level.columns, sizeof(float), error)) &&
           (filter->response = upload_response(backend, spec, error)) &&
           (filter->lines =
                backend_alloc(backend, filter->batch * length, sizeof *filter->lines, error)) &&
           (filter->fft = backend->ops->fft_create(
                backend, filter->lines, (struct fft_shape){filter->batch, 1, length}, error));
}

struct filter *filter_create(struct backend *backend, const struct filter_spec *spec,
                             struct error *error)
{
    struct filter *filter = memory_alloc(1, sizeof *filter, error);
    if (!filter)
        return NULL;
    *filter =
        (struct filter){.backend = backend, .spec = *spec, .batch = batch_lines(backend, spec)};
    if (set_up(filter, error))
        return filter;
    filter_destroy(filter);
    return NULL;
}

void filter_destroy(struct filter *filter)
{
    if (!filter)
        return;
    if (filter->fft)
        filter->fft->destroy(filter->fft);
    backend_release(filter->backend, filter->lines);
    backend_release(filter->backend, filter->response);
    backend_release(filter->backend, filter->column_weights);
    backend_release(filter->backend, filter->view_weights);
    backend_release(filter->backend, filter->maps);
    free(filter);
}

static bool load_rows(const struct filter *filter, const struct filter_input *input,
                      struct range rows, struct line_batch batch, size_t count, struct error *error)
{
    const struct rebinning *rebinning = filter->spec.rebinning;
    const struct extent extent = {1, count, rebinning->level.columns};
    const struct line_source source = {
        .batch = batch,
        .first_row = rows.begin,
        .columns = extent.columns,
        .views = filter->view_weights + input->views.begin,
        .column_weights = filter->column_weights,
        .diverges = rebinning->level.beam != BEAM_PARALLEL,
        .real = {input->projections, input->rows.begin, range_length(input->rows),
                 rebinning->real->columns},
    };
    if (!rebinning->resamples)
        return map_gather(filter->backend, &(struct gather_map){source, rebinning->row_offset},
                          extent, error);
    const struct resample_map resample = {source,
                                          filter->maps + input->views.begin,
                                          rebinning->level.beam == BEAM_FAN,
                                          rebinning->row_samples,
                                          rebinning->seen.begin,
                                          rebinning->seen.end};
    return map_resample(filter->backend, &resample, extent, error);
}

static bool convolve_rows(const struct filter *filter, struct line_batch batch, size_t count,
                          float *filtered, struct error *error)
{
    struct backend *backend = filter->backend;
    const struct filter_layout layout = filter->spec.layout;
    const size_t columns = filter->spec.rebinning->level.columns;
    const size_t start = (size_t)(layout.first_column + (ptrdiff_t)layout.length) % layout.length;
    const struct pad_map pad = {batch, columns, layout.seam};
    const struct respond_map respond = {batch, filter->response};
    const struct crop_map crop = {batch, start, layout.columns, filtered};
    return map_pad(backend, &pad, (struct extent){1, count, layout.length - columns}, error) &&
           filter->fft->run(filter->fft, batch.lines, count, FFT_FORWARD, error) &&
           map_respond(backend, &respond, (struct extent){1, count, layout.length}, error) &&
           filter->fft->run(filter->fft, batch.lines, count, FFT_INVERSE, error) &&
           map_crop(backend, &crop, (struct extent){1, count, layout.columns}, error);
}

bool filter_apply(const struct filter *filter, const struct filter_input *input, struct range rows,
                  float *filtered, struct error *error)
{
    const struct filter_spec *spec = &filter->spec;
    const size_t views = range_length(input->views), columns = spec->rebinning->level.columns;
    const size_t lines = line_count(views, range_length(rows));
    const struct weigh_map weigh = {filter->view_weights + input->views.begin, spec->redundancy,
                                    columns, filter->column_weights};
    bool ok = map_weigh(filter->backend, &weigh, (struct extent){1, views, columns}, error);
    for (size_t first = 0; ok && first < lines; first += filter->batch) {
        const size_t count = size_min(filter->batch, lines - first);
        const struct line_batch batch = {filter->lines, spec->layout.length, first, views,
                                         range_length(rows)};
        ok = load_rows(filter, input, rows, batch, count, error) &&
             convolve_rows(filter, batch, count, filtered, error);
    }
    return ok;
}
