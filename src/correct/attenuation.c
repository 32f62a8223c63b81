#include "correct/attenuation.h"

#include "base/memory.h"

#include <stdlib.h>

/* The planes of `levels`. There is an open beam for each series of flats. */
enum { DARK, MEAN, LOWEST, HIGHEST, LIVE, OPEN_BEAMS };

struct attenuation {
    struct backend *backend;
    struct attenuation_spec spec;
    uint64_t seen;

    /* On the device. */
    float *levels; /* [plane][row][column] */
    float *flat_doses;
    unsigned char *bad_pixels;
    struct view_calibration *views;
    float *result;
    uint64_t *fates;
};

static size_t series_end(const struct calibration *calibration, size_t first)
{
    size_t end = first;
    while (end < calibration->flat_count &&
           calibration->flats[end].place == calibration->flats[first].place)
        end++;
    return end;
}

static size_t series_count(const struct calibration *calibration)
{
    size_t count = 1;
    for (size_t flat = 1; flat < calibration->flat_count; flat++)
        count += calibration->flats[flat].place != calibration->flats[flat - 1].place;
    return count;
}

/* Before the first series and after the last, the nearest holds. */
static void calibrate_views(const struct calibration *calibration, struct view_calibration *views)
{
    const struct exposure *flats = calibration->flats;
    const size_t all_series = series_count(calibration);
    size_t series = 0, later = series_end(calibration, 0);
    for (size_t view = 0; view < calibration->view_count; view++) {
        const struct exposure own = calibration->views[view];
        for (; series + 2 < all_series && flats[later].place < own.place; series++)
            later = series_end(calibration, later);
        const double share = all_series == 1 ? 0
                                             : (own.place - flats[later - 1].place) /
                                                   (flats[later].place - flats[later - 1].place);
        views[view] = (struct view_calibration){(uint32_t)series, (float)fmin(fmax(share, 0), 1),
                                                (float)exp(-own.dimming), (float)own.dimming};
    }
}

static bool upload_exposures(struct attenuation *self, struct error *error)
{
    const struct calibration *calibration = &self->spec.calibration;
    const size_t flats = size_max(calibration->flat_count, 1);
    struct view_calibration *views = memory_alloc(calibration->view_count, sizeof *views, error);
    float *doses = memory_alloc(flats, sizeof *doses, error);
    if (views && doses) {
        calibrate_views(calibration, views);
        for (size_t flat = 0; flat < calibration->flat_count; flat++)
            doses[flat] = (float)exp(-calibration->flats[flat].dimming);
        self->views =
            backend_upload(self->backend, views, calibration->view_count * sizeof *views, error);
        self->flat_doses = backend_upload(self->backend, doses, flats * sizeof *doses, error);
    }
    free(views);
    free(doses);
    return self->views && self->flat_doses;
}

static size_t level_values(const struct attenuation_spec *spec)
{
    const struct calibration *calibration = &spec->calibration;
    const size_t rows = size_min(spec->max_rows + 2 * HALO_ROWS, calibration->rows);
    return (OPEN_BEAMS + series_count(calibration)) * rows * calibration->columns;
}

static size_t result_values(const struct attenuation_spec *spec)
{
    return spec->views * (spec->max_rows / spec->row_bin) * (spec->calibration.columns / spec->bin);
}

static size_t fates_bytes(const struct attenuation_spec *spec)
{
    return spec->views * PIXEL_FATES * sizeof(uint64_t);
}

static size_t mask_bytes(const struct calibration *calibration)
{
    return calibration->bad_pixels ? calibration->rows * calibration->columns : 0;
}

size_t attenuation_bytes(const struct attenuation_spec *spec)
{
    const struct calibration *calibration = &spec->calibration;
    return (level_values(spec) + result_values(spec) + calibration->flat_count) * sizeof(float) +
           fates_bytes(spec) + mask_bytes(calibration) +
           calibration->view_count * sizeof(struct view_calibration);
}

struct attenuation *attenuation_create(struct backend *backend, const struct attenuation_spec *spec,
                                       struct error *error)
{
    const struct calibration *calibration = &spec->calibration;
    struct attenuation *self = memory_alloc(1, sizeof *self, error);
    if (!self)
        return NULL;
    *self = (struct attenuation){.backend = backend, .spec = *spec};
    void *zeros = memory_alloc(fates_bytes(spec), 1, error);
    const bool ok =
        zeros && (self->fates = backend_upload(backend, zeros, fates_bytes(spec), error)) &&
        (self->levels = backend_alloc(backend, level_values(spec), sizeof(float), error)) &&
        (self->result = backend_alloc(backend, result_values(spec), sizeof(float), error)) &&
        upload_exposures(self, error) &&
        (!calibration->bad_pixels ||
         (self->bad_pixels =
              backend_upload(backend, calibration->bad_pixels, mask_bytes(calibration), error)));
    free(zeros);
    if (ok)
        return self;
    attenuation_destroy(self);
    return NULL;
}

void attenuation_destroy(struct attenuation *attenuation)
{
    if (!attenuation)
        return;
    const void *arrays[] = {attenuation->levels, attenuation->flat_doses, attenuation->bad_pixels,
                            attenuation->views,  attenuation->result,     attenuation->fates};
    for (size_t i = 0; i < LENGTH_OF(arrays); i++)
        backend_release(attenuation->backend, arrays[i]);
    free(attenuation);
}

static float *level_of(const struct attenuation *self, const struct raw_block *block, size_t plane)
{
    return self->levels + plane * block->height * self->spec.calibration.columns;
}

static struct average_map average_of(const struct attenuation *self, const struct raw_block *block,
                                     struct frames stack, struct range frames, size_t mean)
{
    const size_t pixels = block->height * self->spec.calibration.columns;
    return (struct average_map){
        .samples = (const char *)stack.samples + frames.begin * pixels * sample_size(stack.type),
        .type = stack.type,
        .frames = range_length(frames),
        .pixels = pixels,
        .detector = self->spec.calibration.detector,
        .result = {level_of(self, block, mean), level_of(self, block, LOWEST),
                   level_of(self, block, HIGHEST)}};
}

static bool measure_open_beam(const struct attenuation *self, const struct raw_block *block,
                              struct range flats, float *open_beam, struct error *error)
{
    const struct calibration *calibration = &self->spec.calibration;
    struct average_map average = average_of(self, block, block->flats, flats, MEAN);
    average.dark = level_of(self, block, DARK);
    average.doses = self->flat_doses + flats.begin;
    const bool has_flats = calibration->values == VALUES_COUNTS && calibration->white == 0;
    const double noise_of_means =
        calibration->detector.read_noise *
        sqrt(1 / (double)size_max(average.frames, 1) + 1 / (double)size_max(block->darks.count, 1));
    const struct open_beam_map live = {
        .flats = average.result,
        .frames = average.frames,
        .columns = calibration->columns,
        .dark = average.dark,
        .bad_pixels =
            self->bad_pixels ? self->bad_pixels + block->first_row * calibration->columns : NULL,
        .detector = calibration->detector,
        .white = calibration->values == VALUES_COUNTS ? (float)calibration->white : 1,
        .least_counts =
            has_flats ? (float)fmax(NOISE_SIGMAS * noise_of_means, calibration->detector.faint) : 0,
        .open_beam = level_of(self, block, LIVE)};
    const struct flag_unreachable_map flag = {live.open_beam, live.columns, open_beam};
    const struct extent rows = {1, block->height, live.columns};
    return map_average(self->backend, &average, (struct extent){1, 1, average.pixels}, error) &&
           map_open_beam(self->backend, &live, rows, error) &&
           map_flag_unreachable(self->backend, &flag, rows, error);
}

bool attenuation_calibrate(const struct attenuation *attenuation, const struct raw_block *block,
                           struct error *error)
{
    const struct calibration *calibration = &attenuation->spec.calibration;
    struct average_map dark =
        average_of(attenuation, block, block->darks, (struct range){0, block->darks.count}, DARK);
    dark.detector.photon = 0;
    dark.without_frames = (float)calibration->dark_level;
    bool ok = map_average(attenuation->backend, &dark, (struct extent){1, 1, dark.pixels}, error);
    struct range flats = {0, 0};
    for (size_t series = 0, count = series_count(calibration); ok && series < count; series++) {
        flats = (struct range){flats.end, series_end(calibration, flats.end)};
        ok = measure_open_beam(attenuation, block, flats,
                               level_of(attenuation, block, OPEN_BEAMS + series), error);
    }
    return ok;
}

bool attenuation_convert(const struct attenuation *attenuation, struct backend *backend,
                         const struct raw_block *block, float *result, struct error *error)
{
    const struct attenuation_spec *spec = &attenuation->spec;
    const struct calibration *calibration = &spec->calibration;
    const struct extent extent = {range_length(block->views),
                                  range_length(block->rows) / spec->row_bin,
                                  calibration->columns / spec->bin};
    const struct attenuate_map map = {
        .readout = {.samples = block->projections.samples,
                    .type = block->projections.type,
                    .values = calibration->values,
                    .views = block->projections.count,
                    .rows = block->height,
                    .columns = calibration->columns,
                    .dark = level_of(attenuation, block, DARK),
                    .open_beam = level_of(attenuation, block, OPEN_BEAMS),
                    .has_series = series_count(calibration) > 1,
                    .calibrations = attenuation->views + block->first_view,
                    .detector = calibration->detector},
        .zingers = spec->zingers,
        .keeps_mask = spec->keeps_mask,
        .bins_transmission = spec->bins_transmission && spec->bin > 1,
        .first_view = block->views.begin,
        .first_row = block->rows.begin,
        .bin = spec->bin,
        .row_bin = spec->row_bin,
        .binned_rows = extent.rows,
        .binned_columns = extent.columns,
        .flip_rows = block->flip_rows,
        .attenuation = result,
        .fates = attenuation->fates};
    const struct extent runs = {extent.planes, extent.rows,
                                size_divide_up(extent.columns, REPAIR_RUN)};
    return map_attenuate(backend, &map, extent, error) &&
           map_repair(backend, &(struct repair_map){map}, runs, error);
}

float *attenuation_run(struct attenuation *attenuation, const struct raw_block *block,
                       struct error *error)
{
    const struct attenuation_spec *spec = &attenuation->spec;
    attenuation->seen += range_length(block->views) * range_length(block->rows) *
                         (spec->calibration.columns / spec->bin * spec->bin);
    const bool ok =
        (block->same_references || attenuation_calibrate(attenuation, block, error)) &&
        attenuation_convert(attenuation, attenuation->backend, block, attenuation->result, error);
    return ok ? attenuation->result : NULL;
}

bool attenuation_tally(const struct attenuation *attenuation, struct pixel_tally *tally,
                       struct error *error)
{
    struct backend *backend = attenuation->backend;
    const size_t bytes = fates_bytes(&attenuation->spec);
    uint64_t *fates = memory_alloc(bytes, 1, error);
    const bool ok = fates && backend->ops->finish(backend, error) &&
                    backend->ops->copy(backend, fates, attenuation->fates, bytes, error);
    *tally = (struct pixel_tally){.seen = attenuation->seen};
    for (size_t i = 0; ok && i < bytes / sizeof *fates; i++)
        tally->fates[i % PIXEL_FATES] += fates[i];
    free(fates);
    return ok;
}
