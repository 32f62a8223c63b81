#include "correct/corrector.h"

#include "base/memory.h"

#include <stdlib.h>

struct corrector {
    struct backend *backend;
    struct corrections corrections;
    struct attenuation *attenuation;
    struct rings *rings;
    struct paganin *paganin;
    struct inpainter *inpainter;
    size_t first_kept_view;

    /* On the device. */
    struct air_line *air;
    struct kept_rows kept;
    struct parabola *parabolas;
    float *band, *chunk, *extended;
};

static size_t band_rows(const struct corrector_spec *spec)
{
    return spec->attenuation.max_rows / spec->attenuation.row_bin;
}

static size_t air_lines(const struct corrector_spec *spec)
{
    const size_t *air = spec->corrections.air;
    return air[0] || air[1] ? spec->attenuation.views * band_rows(spec) : 0;
}

static size_t extended_values(const struct corrector_spec *spec)
{
    const size_t columns = corrections_extended_columns(&spec->corrections);
    return columns > spec->corrections.columns ? spec->chunk_views * spec->chunk_rows * columns : 0;
}

static size_t parabolas_bytes(const struct corrections *corrections)
{
    return corrections->views * corrections->extension.fitted_rows * 2 * sizeof(struct parabola);
}

static struct rings_spec rings_spec_of(const struct corrector_spec *spec)
{
    const struct corrections *corrections = &spec->corrections;
    return (struct rings_spec){corrections->ring_width, corrections->views, band_rows(spec),
                               corrections->columns};
}

static struct paganin_spec paganin_spec_of(const struct corrector_spec *spec)
{
    const struct corrections *corrections = &spec->corrections;
    return (struct paganin_spec){corrections->blur, corrections->rows, corrections->columns,
                                 spec->chunk_views, spec->chunk_rows};
}

size_t corrector_bytes(const struct backend *backend, const struct corrector_spec *spec)
{
    const struct corrections *corrections = &spec->corrections;
    const struct rings_spec rings = rings_spec_of(spec);
    const struct paganin_spec paganin = paganin_spec_of(spec);
    size_t bytes = attenuation_bytes(&spec->attenuation) +
                   air_lines(spec) * sizeof(struct air_line) +
                   extended_values(spec) * sizeof(float) + parabolas_bytes(corrections);
    if (corrections_keep_rows(corrections))
        bytes += (spec->kept_views * spec->kept_rows + spec->chunk_views * spec->chunk_rows) *
                 corrections->columns * sizeof(float);
    if (corrections->rings != RINGS_NONE)
        bytes += corrections->rings == RINGS_WAVELET ? rings_wavelet_bytes(&rings)
                                                     : rings_sorting_bytes(&rings);
    return bytes + (corrections->blur.rows > 0 ? paganin_bytes(backend, &paganin) : 0);
}

static struct rings *create_rings(struct backend *backend, const struct corrector_spec *spec,
                                  struct error *error)
{
    const struct rings_spec rings = rings_spec_of(spec);
    const enum ring_filter filter = spec->corrections.rings;
    return filter == RINGS_WAVELET
               ? rings_wavelet_create(backend, &rings, error)
               : rings_sorting_create(backend, &rings, filter == RINGS_ALL, error);
}

static bool set_up(struct corrector *self, const struct corrector_spec *spec, struct error *error)
{
    struct backend *backend = self->backend;
    const struct corrections *corrections = &spec->corrections;
    if (!(self->attenuation = attenuation_create(backend, &spec->attenuation, error)) ||
        (air_lines(spec) &&
         !(self->air = backend_alloc(backend, air_lines(spec), sizeof *self->air, error))))
        return false;
    if (spec->metal && !(self->inpainter = inpainter_create(backend, spec->metal, error)))
        return false;
    if (extended_values(spec) &&
        !((self->extended = backend_alloc(backend, extended_values(spec), sizeof(float), error)) &&
          (self->parabolas = backend_upload(backend, corrections->extension.parabolas,
                                            parabolas_bytes(corrections), error))))
        return false;
    if (!corrections_keep_rows(corrections))
        return true;
    const struct paganin_spec paganin = paganin_spec_of(spec);
    const size_t row_bytes = corrections->columns * sizeof(float);
    self->kept = (struct kept_rows){
        backend_alloc(backend, spec->kept_views * spec->kept_rows, row_bytes, error),
        spec->kept_rows, corrections->columns};
    self->chunk = backend_alloc(backend, spec->chunk_views * spec->chunk_rows, row_bytes, error);
    return self->kept.values && self->chunk &&
           (corrections->rings == RINGS_NONE ||
            (self->rings = create_rings(backend, spec, error))) &&
           (corrections->blur.rows == 0 ||
            (self->paganin = paganin_create(backend, &paganin, error)));
}

struct corrector *corrector_create(struct backend *backend, const struct corrector_spec *spec,
                                   struct error *error)
{
    struct corrector *corrector = memory_alloc(1, sizeof *corrector, error);
    if (!corrector)
        return NULL;
    *corrector = (struct corrector){.backend = backend, .corrections = spec->corrections};
    if (set_up(corrector, spec, error))
        return corrector;
    corrector_destroy(corrector);
    return NULL;
}

void corrector_destroy(struct corrector *corrector)
{
    if (!corrector)
        return;
    inpainter_destroy(corrector->inpainter);
    paganin_destroy(corrector->paganin);
    if (corrector->rings)
        corrector->rings->destroy(corrector->rings);
    attenuation_destroy(corrector->attenuation);
    backend_release(corrector->backend, corrector->air);
    backend_release(corrector->backend, corrector->kept.values);
    backend_release(corrector->backend, corrector->chunk);
    backend_release(corrector->backend, corrector->parabolas);
    backend_release(corrector->backend, corrector->extended);
    free(corrector);
}

static bool subtract_air(const struct corrector *corrector, size_t lines, struct error *error)
{
    const struct corrections *corrections = &corrector->corrections;
    const struct subtract_air_map map = {{corrector->band, corrections->columns,
                                          corrections->air[0], corrections->air[1],
                                          corrector->air}};
    return map_gauge_air(corrector->backend, &map.gauge, (struct extent){1, 1, lines}, error) &&
           map_subtract_air(corrector->backend, &map,
                            (struct extent){1, lines, corrections->columns}, error);
}

static bool copy_kept(const struct corrector *corrector, float *values, struct range views,
                      struct range rows, bool fetch, struct error *error)
{
    const struct keep_map map = {
        kept_from(corrector->kept, views.begin - corrector->first_kept_view), values, rows.begin,
        range_length(rows), fetch};
    return map_keep(corrector->backend, &map,
                    (struct extent){range_length(views), map.rows, map.kept.columns}, error);
}

bool corrector_add(struct corrector *corrector, const struct raw_block *band, struct range views,
                   struct range rows, struct error *error)
{
    struct rings *rings = corrector->rings;
    const size_t height = range_length(rows);
    if (!(corrector->band = attenuation_run(corrector->attenuation, band, error)) ||
        (corrector->air && !subtract_air(corrector, range_length(band->views) * height, error)) ||
        (rings && !rings->remove(rings, corrector->band, height, error)))
        return false;
    if (!corrector->kept.values)
        return true;
    corrector->first_kept_view = views.begin;
    const size_t skipped = views.begin - (band->first_view + band->views.begin);
    return copy_kept(corrector, corrector->band + skipped * height * corrector->kept.columns, views,
                     rows, false, error);
}

static bool make_chunk(const struct corrector *corrector, struct range views, struct range rows,
                       struct error *error)
{
    if (!corrector->paganin)
        return copy_kept(corrector, corrector->chunk, views, rows, true, error);
    return paganin_apply(corrector->paganin,
                         kept_from(corrector->kept, views.begin - corrector->first_kept_view),
                         range_length(views), rows, corrector->chunk, error);
}

static bool extend_rows(const struct corrector *corrector, const float *values, struct range views,
                        struct range rows, struct error *error)
{
    const struct corrections *corrections = &corrector->corrections;
    const struct extension *extension = &corrections->extension;
    const struct extend_map map = {.rows = values,
                                   .extended = corrector->extended,
                                   .first_row = rows.begin,
                                   .height = range_length(rows),
                                   .columns = corrections->columns,
                                   .added = {extension->added[0], extension->added[1]},
                                   .parabolas = corrector->parabolas +
                                                views.begin * extension->fitted_rows * 2,
                                   .bin = (float)extension->bin,
                                   .fitted_rows = extension->fitted_rows,
                                   .first_place = (float)extension->first_place,
                                   .place_step = (float)extension->place_step};
    const struct extent extent = {range_length(views), map.height,
                                  corrections_extended_columns(corrections)};
    return map_extend(corrector->backend, &map, extent, error);
}

const float *corrector_chunk(struct corrector *corrector, struct range views, struct range rows,
                             struct error *error)
{
    const struct corrections *corrections = &corrector->corrections;
    float *measured = corrector->chunk ? corrector->chunk : corrector->band;
    const struct linearize_map linearize = {corrector->extended ? corrector->extended : measured,
                                            corrections->hardening};
    const struct extent all = {
        1, 1, range_length(views) * range_length(rows) * corrections_extended_columns(corrections)};
    const bool ok =
        (!corrector->chunk || make_chunk(corrector, views, rows, error)) &&
        (!corrector->inpainter || inpainter_apply(corrector->inpainter, measured, views, rows,
                                                  corrections->columns, error)) &&
        (!corrector->extended || extend_rows(corrector, measured, views, rows, error)) &&
        (linearize.polynomial.count == 0 ||
         map_linearize(corrector->backend, &linearize, all, error));
    return ok ? linearize.values : NULL;
}

bool corrector_tally(const struct corrector *corrector, struct pixel_tally *tally,
                     struct error *error)
{
    return attenuation_tally(corrector->attenuation, tally, error);
}
