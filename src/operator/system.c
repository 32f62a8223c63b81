#include "operator/system.h"

#include "base/memory.h"
#include "operator/exchange.h"
#include "operator/tiler.h"

#include <stdlib.h>

struct system {
    struct backend *backend;
    const struct team *team;
    struct partition partition;
    size_t slab;
    struct tiler tiler;
    struct exchange *overlaps, *halos; /* NULL if there are none */
    double *row_dots;                  /* in staging memory */
    struct range rows[];               /* of each slab */
};

/* A vector that is being traded. */
struct traded {
    const struct system *system;
    struct vector vector;
    struct range views;
};

static size_t row_dots_bytes(const struct partition *partition, struct tiles tiles)
{
    return size_max(partition->views * tiles.rows,
                    tiles.slices * range_length(partition->domain.y)) *
           sizeof(double);
}

struct footprint system_footprint(const struct backend *backend, const struct partition *partition,
                                  struct tiles tiles)
{
    return (struct footprint){tiler_bytes(backend, partition, tiles),
                              exchange_bytes(tiles.overlap_floats + tiles.halo_floats) +
                                  row_dots_bytes(partition, tiles)};
}

static void place_slabs(struct system *system)
{
    partition_all_rows(&system->partition, system->rows);
    system->tiler.slab = partition_box(&system->partition, system->slab);
    system->tiler.rows = system->rows[system->slab];
}

static bool open_exchange(const struct system *system, size_t floats, struct exchange **exchange,
                          struct error *error)
{
    return floats == 0 ||
           (*exchange = exchange_create(system->backend, &system->team->slabs, floats, error));
}

struct system *system_create(struct backend *backend, const struct team *team,
                             const struct partition *partition, const size_t *views,
                             struct error *error)
{
    struct system *system =
        memory_alloc(1, sizeof *system + partition->slabs * sizeof(struct range), error);
    if (!system)
        return NULL;
    *system = (struct system){.backend = backend,
                              .team = team,
                              .partition = *partition,
                              .slab = partition->slabs > 1 ? team->slabs.rank : 0};
    const struct tiles *tiles = &system->tiler.tiles;
    if (tiler_create(&system->tiler, backend, partition, views, error) &&
        open_exchange(system, tiles->overlap_floats, &system->overlaps, error) &&
        open_exchange(system, tiles->halo_floats, &system->halos, error) &&
        (system->row_dots = backend->ops->alloc(backend, MEMORY_STAGING,
                                                row_dots_bytes(partition, *tiles), error))) {
        place_slabs(system);
        return system;
    }
    system_destroy(system);
    return NULL;
}

void system_destroy(struct system *system)
{
    if (!system)
        return;
    tiler_destroy(&system->tiler);
    exchange_destroy(system->overlaps);
    exchange_destroy(system->halos);
    if (system->row_dots)
        system->backend->ops->release(system->backend, MEMORY_STAGING, system->row_dots);
    free(system);
}

void system_move(struct system *system, struct range slices)
{
    system->partition.domain.z = slices;
    place_slabs(system);
}

struct box system_slab(const struct system *system)
{
    return system->tiler.slab;
}

struct range system_rows(const struct system *system)
{
    return system->tiler.rows;
}

const char *system_kernel(const struct system *system)
{
    return xray_kernel(system->tiler.xray);
}

static bool finish(const struct system *system, struct error *error)
{
    return system->backend->ops->finish(system->backend, error);
}

static struct trade trade_overlap(const void *context, size_t slab)
{
    const struct traded *traded = context;
    const struct range own = system_rows(traded->system);
    const struct range shared = range_overlap(own, traded->system->rows[slab]);
    if (range_length(shared) == 0)
        return (struct trade){0};
    const struct vector both = {
        strided_from(traded->vector.at, traded->views.begin, shared.begin - own.begin, 0),
        {range_length(traded->views), range_length(shared), traded->vector.extent.columns}};
    return (struct trade){both, both};
}

/* After a failure the loop goes on, as the other slabs learn of it at the next delivery. */
static bool forward_and_trade(struct system *system, struct range views, struct vector x,
                              struct vector y, struct error *error)
{
    const size_t step = system->tiler.tiles.traded_views;
    const size_t parts = size_divide_up(range_length(views), step);
    bool ok = true;
    for (size_t part = 0; part <= parts; part++) {
        const struct traded next = {system, y, range_piece(views, part, step)};
        ok = ok && (part == 0 || finish(system, error));
        if (part < parts)
            ok = ok && tiler_forward(&system->tiler, next.views, x, y, error) &&
                 exchange_pack(system->overlaps, trade_overlap, &next, error);
        if (part > 0) {
            const struct traded last = {system, y, range_piece(views, part - 1, step)};
            ok = exchange_deliver(system->overlaps, ok, trade_overlap, &last, true, error);
        }
    }
    return ok;
}

bool system_forward(struct system *system, struct range views, struct vector x, struct vector y,
                    struct error *error)
{
    if (system->overlaps)
        return team_agree(system->team, true, error) &&
               forward_and_trade(system, views, x, y, error);
    const size_t step = system->tiler.tiles.views;
    bool ok = true;
    for (size_t part = 0; ok && part * step < range_length(views); part++)
        ok = tiler_forward(&system->tiler, range_piece(views, part, step), x, y, error);
    return ok;
}

/* Sums a tile over the ranks. It agrees on `ok` first, as the others would wait for it. */
static bool settle_tile(struct system *system, bool ok, struct vector x, struct range planes,
                        struct error *error)
{
    const struct team *team = system->team;
    if (team->reducer)
        ok = comm_agree(&team->view_ranges, ok, error) &&
             reducer_sum(team->reducer, tiler_target(&system->tiler, x, planes),
                         extent_size(vector_planes(x, planes).extent), SUM_FLOAT, error);
    return ok && tiler_keep(&system->tiler, x, planes, error);
}

/* One tile is summed while the next is computed, unless they share their place on the device. */
bool system_back(struct system *system, struct range views, struct vector y, struct vector x,
                 struct error *error)
{
    const bool sums = system->team->reducer, streams = system->tiler.streams;
    if (sums && !team_agree(system->team, true, error))
        return false;
    const struct range planes = {0, x.extent.planes};
    const size_t step = system->tiler.tiles.tile_slices, tiles = size_divide_up(planes.end, step);
    bool ok = true;
    for (size_t tile = 0; tile <= tiles; tile++) {
        ok = ok && (tile == 0 || !sums || finish(system, error));
        if (tile > 0 && streams)
            ok = settle_tile(system, ok, x, range_piece(planes, tile - 1, step), error);
        if (tile < tiles)
            ok = ok &&
                 tiler_back(&system->tiler, views, y, x, range_piece(planes, tile, step), error);
        if (tile > 0 && !streams)
            ok = settle_tile(system, ok, x, range_piece(planes, tile - 1, step), error);
    }
    return ok;
}

bool system_can_add_back(const struct system *system)
{
    const struct tiler *tiler = &system->tiler;
    return tiler->setup.planar && !tiler->streams && !system->team->reducer;
}

bool system_add_back(struct system *system, struct range views, struct vector y, float scale,
                     struct vector gains, struct vector x, struct error *error)
{
    const size_t step = system->tiler.tiles.views;
    bool ok = true;
    for (size_t part = 0; ok && part * step < range_length(views); part++)
        ok = tiler_add_back(&system->tiler, range_piece(views, part, step), y, scale, gains, x,
                            error);
    return ok;
}

bool system_multiply(struct system *system, struct range planes, struct vector a, struct vector b,
                     struct error *error)
{
    const size_t rows = a.extent.rows;
    return system->backend->ops->row_dots(system->backend, vector_planes(a, planes).at.values,
                                          vector_planes(b, planes).at.values,
                                          range_length(planes) * rows, a.extent.columns,
                                          system->row_dots + planes.begin * rows, error);
}

/* A row that several slabs hold counts in the first of them. */
static bool owns_row(const struct system *system, size_t row)
{
    for (size_t slab = 0; slab < system->slab; slab++)
        if (system->rows[slab].begin <= row && row < system->rows[slab].end)
            return false;
    return true;
}

static void add_row_dots(const struct system *system, enum space space, bool coupled, double *sums)
{
    const struct box slab = system_slab(system);
    const struct range rows = space == SPACE_DATA ? system_rows(system) : slab.y;
    const size_t planes = space == SPACE_DATA ? system->partition.views : range_length(slab.z);
    const size_t height = range_length(rows);
    bool counts[height + 1];
    for (size_t row = 0; row < height; row++)
        counts[row] = space == SPACE_VOLUME || owns_row(system, rows.begin + row);
    for (size_t plane = 0; plane < planes; plane++)
        for (size_t row = 0; row < height; row++)
            if (counts[row])
                sums[coupled ? 0 : (space == SPACE_DATA ? row : plane)] +=
                    system->row_dots[plane * height + row];
}

bool system_sum(struct system *system, enum space space, double *sums, struct error *error)
{
    const struct team *team = system->team;
    const bool coupled = team_is_coupled(team);
    const size_t slices = range_length(system_slab(system).z);
    if (!team_agree(team, finish(system, error), error))
        return false;
    for (size_t slice = 0; slice < slices; slice++)
        sums[slice] = 0;
    add_row_dots(system, space, coupled, sums);
    if (space == SPACE_DATA)
        comm_sum_doubles(&team->view_ranges, sums, coupled ? 1 : slices);
    if (coupled)
        comm_sum_doubles(&team->slabs, sums, 1);
    for (size_t slice = 1; coupled && slice < slices; slice++)
        sums[slice] = sums[0];
    return true;
}

static struct vector halo_part(const struct traded *traded, size_t from, size_t to)
{
    const struct range planes = partition_halo(&traded->system->partition, from, to);
    if (range_length(planes) == 0)
        return NO_VECTOR;
    struct vector part = traded->vector;
    part.at.values += ((ptrdiff_t)planes.begin - (ptrdiff_t)system_slab(traded->system).z.begin) *
                      part.at.plane_pitch;
    part.extent.planes = range_length(planes);
    return part;
}

static struct trade trade_halo(const void *context, size_t slab)
{
    const struct traded *traded = context;
    const size_t own = traded->system->slab;
    return (struct trade){halo_part(traded, own, slab), halo_part(traded, slab, own)};
}

bool system_send_halo(struct system *system, struct vector x, struct error *error)
{
    const struct traded traded = {.system = system, .vector = x};
    return !system->halos ||
           (exchange_pack(system->halos, trade_halo, &traded, error) && finish(system, error));
}

bool system_receive_halo(struct system *system, struct vector x, struct error *error)
{
    const struct traded traded = {.system = system, .vector = x};
    return !system->halos ||
           (team_agree(system->team, true, error) &&
            exchange_deliver(system->halos, true, trade_halo, &traded, false, error));
}
