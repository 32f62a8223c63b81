#include "solver/gridding.h"

#include "base/memory.h"

#include <stdlib.h>

/* How many of each thing there is room for. */
struct room {
    struct gridding_shape shape;
    size_t views, batch_views;
    size_t pairs, quads; /* of slices */
};

struct gridding {
    struct backend *backend;
    const struct fbp_design *design;
    struct room room;
    struct range views;
    bool has_samples; /* of the block in hand */
    struct fft *line_fft, *grid_fft;

    /* On the device. */
    struct gridding_tables tables;
    struct complex_float *lines, *grids;
    struct quad *samples, *hub;
};

/* The counts for which spread_at has code. */
static size_t quads_for(size_t slices)
{
    const size_t quads = size_divide_up(slices, QUAD);
    return quads > 2 ? MOST_QUADS : quads;
}

static struct room room_for(const struct fbp_design *design, const struct gridding_shape *shape,
                            const struct backend *backend, const struct method_limits *limits)
{
    struct room room = {.shape = *shape,
                        .views = fbp_design_most_views(design, limits->ranks),
                        .pairs = size_divide_up(limits->planes, 2),
                        .quads = quads_for(limits->planes)};
    /* A batch stays in the cache through all its steps. */
    const size_t view_bytes = room.pairs * room.shape.length * sizeof(struct complex_float);
    room.batch_views = backend_batch(backend, size_max(limits->frames, 1), view_bytes);
    return room;
}

static size_t batch_values(const struct room *room)
{
    return room->batch_views * room->pairs * room->shape.length;
}

static size_t grid_cells(const struct room *room)
{
    return room->shape.rows * room->shape.columns;
}

static size_t sample_quads(const struct room *room)
{
    return room->views * room->shape.samples * room->quads;
}

static size_t hub_quads(const struct room *room)
{
    return room->quads * HUB_PARTS * HUB_SIDE * HUB_SIDE;
}

size_t gridding_bytes(const struct fbp_design *design, const struct gridding_shape *shape,
                      const struct backend *backend, const struct method_limits *limits)
{
    const struct room room = room_for(design, shape, backend, limits);
    /* Each transform may take as much again for its own work. */
    const size_t values = 2 * batch_values(&room) + (room.pairs + 1) * grid_cells(&room);
    return values * sizeof(struct complex_float) +
           (sample_quads(&room) + hub_quads(&room)) * sizeof(struct quad) +
           room.views * (sizeof(struct anchor) + sizeof(struct spoke)) +
           (gridding_sectors(room.views) + 2) * sizeof(uint32_t) +
           room.shape.samples * sizeof(float);
}

static bool upload_tables(struct gridding *own, struct error *error)
{
    struct backend *backend = own->backend;
    const struct gridding_shape *shape = &own->room.shape;
    const size_t views = range_length(own->views), room = size_max(views, 1);
    struct gridding_tables host, *device = &own->tables;
    const bool ok =
        gridding_tables_create(&host, own->design, shape, own->views, error) &&
        (device->anchors =
             backend_upload(backend, host.anchors, room * sizeof *host.anchors, error)) &&
        (device->spokes =
             backend_upload(backend, host.spokes, room * sizeof *host.spokes, error)) &&
        (device->starts = backend_upload(
             backend, host.starts, (gridding_sectors(views) + 2) * sizeof *host.starts, error)) &&
        (device->gains =
             backend_upload(backend, host.gains, shape->samples * sizeof *host.gains, error));
    gridding_tables_destroy(&host);
    return ok;
}

static bool allocate(struct gridding *own, struct error *error)
{
    struct backend *backend = own->backend;
    const struct room *room = &own->room;
    const struct fft_shape lines = {room->batch_views * room->pairs, 1, room->shape.length};
    const struct fft_shape grid = {1, room->shape.rows, room->shape.columns};
    return (own->lines = backend_alloc(backend, batch_values(room), sizeof *own->lines, error)) &&
           (own->grids = backend_alloc(backend, room->pairs * grid_cells(room), sizeof *own->grids,
                                       error)) &&
           (own->samples =
                backend_alloc(backend, sample_quads(room), sizeof *own->samples, error)) &&
           (own->hub = backend_alloc(backend, hub_quads(room), sizeof *own->hub, error)) &&
           (own->line_fft = backend->ops->fft_create(backend, own->lines, lines, error)) &&
           (own->grid_fft = backend->ops->fft_create(backend, own->grids, grid, error));
}

struct gridding *gridding_create(const struct fbp_design *design,
                                 const struct gridding_shape *shape, struct backend *backend,
                                 const struct method_limits *limits, struct range views,
                                 struct error *error)
{
    struct gridding *own = memory_alloc(1, sizeof *own, error);
    if (!own)
        return NULL;
    *own = (struct gridding){.backend = backend,
                             .design = design,
                             .room = room_for(design, shape, backend, limits),
                             .views = views};
    if (upload_tables(own, error) && allocate(own, error))
        return own;
    gridding_destroy(own);
    return NULL;
}

void gridding_destroy(struct gridding *gridding)
{
    if (!gridding)
        return;
    if (gridding->line_fft)
        gridding->line_fft->destroy(gridding->line_fft);
    if (gridding->grid_fft)
        gridding->grid_fft->destroy(gridding->grid_fft);
    const struct gridding_tables tables = gridding->tables;
    const void *const arrays[] = {tables.anchors,    tables.spokes,   tables.starts,
                                  tables.gains,      gridding->lines, gridding->grids,
                                  gridding->samples, gridding->hub};
    for (size_t i = 0; i < LENGTH_OF(arrays); i++)
        backend_release(gridding->backend, arrays[i]);
    free(gridding);
}

static struct spoke_samples samples_from(const struct gridding *own, size_t view, size_t slices)
{
    const size_t count = own->room.shape.samples, quads = quads_for(slices);
    return (struct spoke_samples){own->samples + view * count * quads, count, quads};
}

static bool take_batch(const struct gridding *own, struct range views, size_t slices,
                       const float *filtered, struct error *error)
{
    const struct gridding_shape *sizes = &own->room.shape;
    const size_t first = views.begin - own->views.begin, count = range_length(views);
    const size_t pairs = size_divide_up(slices, 2);
    const struct view_lines lines = {own->lines, own->tables.anchors + first, slices,
                                     sizes->length};
    const struct wind_map wind = {lines, filtered, own->design->filtered.columns};
    const struct shape_map shape = {lines, own->tables.gains, samples_from(own, first, slices)};
    return map_wind(own->backend, &wind, (struct extent){count, pairs, sizes->length}, error) &&
           own->line_fft->run(own->line_fft, own->lines, count * pairs, FFT_FORWARD, error) &&
           map_shape(own->backend, &shape, (struct extent){1, count, sizes->samples}, error);
}

bool gridding_take(struct gridding *gridding, const struct chunk *chunk, const float *filtered,
                   struct error *error)
{
    const size_t slices = range_length(chunk->planes), batch = gridding->room.batch_views;
    const size_t view_values = slices * gridding->design->filtered.columns;
    gridding->has_samples = true;
    bool ok = true;
    for (size_t i = 0; ok && i * batch < range_length(chunk->frames); i++)
        ok = take_batch(gridding, range_piece(chunk->frames, i, batch), slices,
                        filtered + i * batch * view_values, error);
    return ok;
}

static bool spread_samples(const struct gridding *own, struct grids grids, struct error *error)
{
    const struct gridding_shape *shape = &own->room.shape;
    const size_t views = range_length(own->views);
    struct spread_map hub = {.wheel = {own->tables.spokes, own->tables.starts, (uint32_t)views,
                                       (uint32_t)gridding_sectors(views)},
                             .samples = samples_from(own, 0, grids.slices),
                             .hub = own->hub,
                             .grids = grids,
                             .reach_x = shape->reach_x,
                             .reach_y = shape->reach_y};
    const struct spread_map rest = hub;
    hub.fills_hub = true;
    const size_t bands_a_set = size_divide_up(shape->rows, (size_t)BAND_SETS * BAND_ROWS);
    return map_spread(own->backend, &hub, (struct extent){HUB_PARTS, HUB_SIDE, HUB_SIDE}, error) &&
           map_spread(own->backend, &rest,
                      (struct extent){BAND_SETS, bands_a_set * BAND_ROWS, shape->columns}, error);
}

bool gridding_finish(struct gridding *gridding, size_t slices, float *result, struct error *error)
{
    if (!gridding->has_samples)
        return true;
    gridding->has_samples = false;
    struct backend *backend = gridding->backend;
    const struct gridding_shape *shape = &gridding->room.shape;
    const struct box *box = &gridding->design->request.box;
    const struct grids grids = {gridding->grids, (int)shape->columns, (int)shape->rows, slices};
    bool ok = spread_samples(gridding, grids, error);
    for (size_t pair = 0; ok && 2 * pair < slices; pair++)
        ok = gridding->grid_fft->run(gridding->grid_fft, grid_cell(grids, pair, 0, 0), 1,
                                     FFT_INVERSE, error);

    struct harvest_map harvest = {
        grids, {0}, shape->circle, range_length(box->x), range_length(box->y), result};
    gridding_blob_transform(harvest.blob_transform);
    return ok && map_harvest(backend, &harvest, (struct extent){1, harvest.ny, harvest.nx}, error);
}
