#include "correct/attenuation.h"

#include "base/memory.h"

#include <stdlib.h>

enum { FLAT, DARK, SPANS /* one for each series of flats */ };

struct attenuation {
    struct backend *backend;
    struct attenuation_spec spec;
    float *levels; /* [level][row][column] */
    struct piece_of_row *pieces;
    struct flat_mix *mixes; /* NULL with one series */
    float *result;
    uint64_t *fates;
    uint64_t *beam; /* NULL where it is not measured */
    uint64_t seen;
};

/* Flats show a stuck pixel, as one that is no brighter than its dark. A white level cannot. */
static bool watches_views(const struct attenuation_spec *spec)
{
    return spec->values == VALUES_COUNTS && spec->white > 0;
}

struct margins attenuation_margins(const struct attenuation_spec *spec)
{
    return (struct margins){watches_views(spec) ? WATCHED_VIEWS : 1, WIDEST_DEFECT};
}

/* A series is the flats with no projection between them. */
static size_t series_end(const struct attenuation_spec *spec, size_t first)
{
    size_t end = first;
    while (end < spec->flats && spec->flat_places[end] == spec->flat_places[first])
        end++;
    return end;
}

static size_t series_count(const struct attenuation_spec *spec)
{
    size_t count = 1;
    for (size_t flat = 1; spec->flat_places && flat < spec->flats; flat++)
        count += spec->flat_places[flat] != spec->flat_places[flat - 1];
    return count;
}

/* Before the first series and after the last, the nearest holds. */
static struct flat_mix *upload_mixes(struct backend *backend, const struct attenuation_spec *spec,
                                     struct error *error)
{
    struct flat_mix *mixes = memory_alloc(spec->scan_views, sizeof *mixes, error);
    if (!mixes)
        return NULL;
    const double *places = spec->flat_places;
    for (size_t view = 0, series = 0, later = series_end(spec, 0); view < spec->scan_views;
         view++) {
        for (; places[later] < (double)view && places[later] < places[spec->flats - 1]; series++)
            later = series_end(spec, later);
        const double share =
            ((double)view - places[later - 1]) / (places[later] - places[later - 1]);
        mixes[view] = (struct flat_mix){(uint32_t)series, (float)fmin(fmax(share, 0), 1)};
    }
    struct flat_mix *uploaded =
        backend_upload(backend, mixes, spec->scan_views * sizeof *mixes, error);
    free(mixes);
    return uploaded;
}

static size_t most_rows(const struct attenuation_spec *spec)
{
    return spec->max_rows + 2 * attenuation_margins(spec).rows;
}

static size_t level_values(const struct attenuation_spec *spec)
{
    return (SPANS + series_count(spec)) * most_rows(spec) * spec->columns;
}

static size_t pieces_bytes(const struct attenuation_spec *spec)
{
    return most_rows(spec) * pieces_of_row(spec->columns) * sizeof(struct piece_of_row);
}

static size_t result_values(const struct attenuation_spec *spec)
{
    return spec->views * (spec->max_rows / spec->row_bin) * (spec->columns / spec->bin);
}

static size_t fates_bytes(const struct attenuation_spec *spec)
{
    return spec->views * PIXEL_FATES * sizeof(uint64_t);
}

static size_t beam_bytes(const struct attenuation_spec *spec)
{
    const size_t sums = spec->scan_views * BEAM_SUMS + spec->scan_rows * ROW_SUMS;
    return spec->values == VALUES_ATTENUATION ? 0 : sums * sizeof(uint64_t);
}

static uint64_t *create_counters(struct backend *backend, size_t bytes, struct error *error)
{
    void *zeros = memory_alloc(bytes, 1, error);
    uint64_t *counters = zeros ? backend_upload(backend, zeros, bytes, error) : NULL;
    free(zeros);
    return counters;
}

size_t attenuation_bytes(const struct attenuation_spec *spec)
{
    return (level_values(spec) + result_values(spec)) * sizeof(float) + pieces_bytes(spec) +
           fates_bytes(spec) + beam_bytes(spec) + spec->scan_views * sizeof(struct flat_mix);
}

struct attenuation *attenuation_create(struct backend *backend, const struct attenuation_spec *spec,
                                       struct error *error)
{
    struct attenuation *attenuation = memory_alloc(1, sizeof *attenuation, error);
    if (!attenuation)
        return NULL;
    *attenuation = (struct attenuation){
        .backend = backend,
        .spec = *spec,
        .levels = backend_alloc(backend, level_values(spec), sizeof(float), error),
        .pieces = backend_alloc(backend, pieces_bytes(spec), 1, error),
        .result = backend_alloc(backend, result_values(spec), sizeof(float), error),
        .fates = create_counters(backend, fates_bytes(spec), error),
    };
    if (attenuation->levels && attenuation->pieces && attenuation->result && attenuation->fates &&
        (!beam_bytes(spec) ||
         (attenuation->beam = create_counters(backend, beam_bytes(spec), error))) &&
        (series_count(spec) == 1 || (attenuation->mixes = upload_mixes(backend, spec, error))))
        return attenuation;
    attenuation_destroy(attenuation);
    return NULL;
}

void attenuation_destroy(struct attenuation *attenuation)
{
    if (!attenuation)
        return;
    backend_release(attenuation->backend, attenuation->levels);
    backend_release(attenuation->backend, attenuation->pieces);
    backend_release(attenuation->backend, attenuation->mixes);
    backend_release(attenuation->backend, attenuation->result);
    backend_release(attenuation->backend, attenuation->fates);
    backend_release(attenuation->backend, attenuation->beam);
    free(attenuation);
}

static float constant_flat(const struct attenuation_spec *spec)
{
    return spec->values == VALUES_COUNTS ? (float)spec->white : 1;
}

static bool deaden_unlit(const struct attenuation *attenuation, size_t rows, float *span,
                         struct error *error)
{
    const size_t columns = attenuation->spec.columns;
    const struct deaden_map map = {{columns, span, attenuation->pieces}};
    return map_skim(attenuation->backend, &map.skim,
                    (struct extent){1, rows, pieces_of_row(columns)}, error) &&
           map_deaden(attenuation->backend, &map, (struct extent){1, 1, rows}, error);
}

static bool measure_span(const struct attenuation *attenuation, const struct raw_block *block,
                         struct range flats, float *span, struct error *error)
{
    const struct attenuation_spec *spec = &attenuation->spec;
    const size_t pixels = block->height * spec->columns;
    const size_t skipped_bytes = flats.begin * pixels * sample_size(block->flats.type);
    const struct average_map flat = {.samples = (const char *)block->flats.samples + skipped_bytes,
                                     .type = block->flats.type,
                                     .frames = range_length(flats),
                                     .pixels = pixels,
                                     .zero_is_fault = true,
                                     .zinger = (float)spec->zinger,
                                     .fallback = block->flats.count ? NAN : constant_flat(spec),
                                     .mean = attenuation->levels + FLAT * pixels};
    const struct span_map map = {flat.mean, attenuation->levels + DARK * pixels, spec->columns,
                                 saturation_level(flat.type), span};
    const struct witness_map witness = {flat.samples,        flat.type,     flat.frames,
                                        block->height,       spec->columns, map.dark,
                                        constant_flat(spec), flat.mean};
    const struct blind_map blind = {witness, (float)spec->axis_column};
    const struct extent rows = {1, block->height, spec->columns};
    return (spec->white > 0
                ? map_witness(attenuation->backend, &witness, rows, error) &&
                      map_blind(attenuation->backend, &blind, rows, error)
                : map_average(attenuation->backend, &flat, (struct extent){1, 1, pixels}, error)) &&
           map_span(attenuation->backend, &map, rows, error) &&
           deaden_unlit(attenuation, block->height, span, error);
}

static bool calibrate(const struct attenuation *attenuation, const struct raw_block *block,
                      struct error *error)
{
    const size_t pixels = block->height * attenuation->spec.columns;
    const struct average_map dark = {.samples = block->darks.samples,
                                     .type = block->darks.type,
                                     .frames = block->darks.count,
                                     .pixels = pixels,
                                     .fallback = block->darks.count ? NAN : 0,
                                     .mean = attenuation->levels + DARK * pixels};
    bool ok = map_average(attenuation->backend, &dark, (struct extent){1, 1, pixels}, error);
    struct range flats = {0, 0};
    for (size_t level = SPANS; ok && (level == SPANS || flats.end < block->flats.count); level++) {
        flats =
            (struct range){flats.end, attenuation->mixes ? series_end(&attenuation->spec, flats.end)
                                                         : block->flats.count};
        ok = measure_span(attenuation, block, flats, attenuation->levels + level * pixels, error);
    }
    return ok;
}

static bool convert(const struct attenuation *attenuation, const struct attenuate_map *plain,
                    struct extent extent, struct error *error)
{
    const struct attenuation_spec *spec = &attenuation->spec;
    const struct inspect_map map = {*plain,
                                    watches_views(spec) && plain->readout.views > WATCHED_VIEWS,
                                    (float)spec->zinger, spec->bins_transmission && spec->bin > 1};
    const struct relight_map relight = {map};
    const struct extent lines = {1, extent.planes, extent.rows};
    return (map.watches_views || map.zinger > 0 || map.bins_transmission
                ? map_inspect(attenuation->backend, &map, extent, error)
                : map_attenuate(attenuation->backend, plain, extent, error)) &&
           (spec->values == VALUES_ATTENUATION ||
            map_relight(attenuation->backend, &relight, lines, error));
}

static bool measure_beam(const struct attenuation *attenuation, const struct raw_block *block,
                         const struct readout *readout, struct extent result, struct error *error)
{
    if (!attenuation->beam)
        return true;
    uint64_t *views = attenuation->beam + (block->first_view + block->views.begin) * BEAM_SUMS;
    uint64_t *rows = attenuation->beam + attenuation->spec.scan_views * BEAM_SUMS +
                     (block->first_row + block->rows.begin) * ROW_SUMS;
    const struct brightness_map map = {attenuation->result, result.rows, result.columns, views};
    const struct blanks_map blanks = {
        *readout, {block->views.begin, block->rows.begin, 0}, views, rows};
    return map_brightness(attenuation->backend, &map,
                          (struct extent){1, result.planes, result.rows}, error) &&
           map_blanks(attenuation->backend, &blanks,
                      (struct extent){1, result.planes, range_length(block->rows)}, error);
}

float *attenuation_run(struct attenuation *attenuation, const struct raw_block *block,
                       struct error *error)
{
    const struct attenuation_spec *spec = &attenuation->spec;
    const size_t pixels = block->height * spec->columns;
    const struct extent extent = {range_length(block->views),
                                  range_length(block->rows) / spec->row_bin,
                                  spec->columns / spec->bin};
    const struct attenuate_map map = {
        .readout = {.samples = block->projections.samples,
                    .type = block->projections.type,
                    .values = spec->values,
                    .views = block->projections.count,
                    .rows = block->height,
                    .columns = spec->columns,
                    .dark = attenuation->levels + DARK * pixels,
                    .spans = attenuation->levels + SPANS * pixels,
                    .mixes = attenuation->mixes ? attenuation->mixes + block->first_view : NULL},
        .first_view = block->views.begin,
        .first_row = block->rows.begin,
        .bin = spec->bin,
        .row_bin = spec->row_bin,
        .binned_rows = extent.rows,
        .binned_columns = extent.columns,
        .flip_rows = block->flip_rows,
        .attenuation = attenuation->result,
        .fates = attenuation->fates};
    attenuation->seen += extent.planes * extent.rows * extent.columns * spec->bin * spec->row_bin;
    const bool ok = (block->same_references || calibrate(attenuation, block, error)) &&
                    convert(attenuation, &map, extent, error) &&
                    measure_beam(attenuation, block, &map.readout, extent, error);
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

bool attenuation_beam(const struct attenuation *attenuation, uint64_t *sums, struct error *error)
{
    struct backend *backend = attenuation->backend;
    return backend->ops->finish(backend, error) &&
           backend->ops->copy(backend, sums, attenuation->beam, beam_bytes(&attenuation->spec),
                              error);
}
