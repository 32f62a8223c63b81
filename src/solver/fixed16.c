#include "solver/fixed16.h"

#include "base/memory.h"

#include <stdlib.h>

/* The codes that a voxel reads from so many views stay in the cache for its neighbour. */
enum { RUN_VIEWS = 256 };

/* How many of each thing there is room for. */
struct room {
    size_t views, slices, lines, codes, sums;
};

struct fixed16 {
    const struct fbp_design *design;
    struct backend *backend;
    struct room room;
    size_t views; /* kept so far */

    struct {
        struct planar_view *places;
        float *bounds; /* the lows of a block's slices and columns, then the highs */
        struct code_range *ranges;
    } host, device;
    float *filtered;
    struct code_group *codes;
    uint64_t *sums;
};

static struct room room_for(const struct fbp_design *design, const struct method_limits *limits)
{
    const struct box *box = &design->request.box;
    const size_t views = fbp_design_most_views(design, limits->ranks);
    const size_t columns = design->filtered.columns, slices = limits->planes;
    return (struct room){.views = views,
                         .slices = slices,
                         .lines = slices * columns,
                         .codes = size_divide_up(slices, CODE_GROUP) * size_min(views, RUN_VIEWS) *
                                  (columns + 2),
                         .sums = slices * range_length(box->y) * range_length(box->x)};
}

size_t fixed16_bytes(const struct fbp_design *design, const struct method_limits *limits)
{
    const struct room room = room_for(design, limits);
    return room.views * sizeof(struct planar_view) + room.slices * sizeof(struct code_range) +
           (room.views + 2) * room.lines * sizeof(float) + room.codes * sizeof(struct code_group) +
           room.sums * sizeof(uint64_t);
}

static bool allocate(struct fixed16 *own, struct error *error)
{
    struct backend *backend = own->backend;
    const struct room room = own->room;
    const size_t place = sizeof(struct planar_view), range = sizeof(struct code_range);
    return (own->host.places = memory_alloc(room.views, place, error)) &&
           (own->host.bounds = memory_alloc(2 * room.lines, sizeof(float), error)) &&
           (own->host.ranges = memory_alloc(room.slices, range, error)) &&
           (own->device.places = backend_alloc(backend, room.views, place, error)) &&
           (own->device.bounds = backend_alloc(backend, 2 * room.lines, sizeof(float), error)) &&
           (own->device.ranges = backend_alloc(backend, room.slices, range, error)) &&
           (own->filtered =
                backend_alloc(backend, room.views * room.lines, sizeof(float), error)) &&
           (own->codes = backend_alloc(backend, room.codes, sizeof *own->codes, error)) &&
           (own->sums = backend_alloc(backend, room.sums, sizeof *own->sums, error));
}

struct fixed16 *fixed16_create(const struct fbp_design *design, struct backend *backend,
                               const struct method_limits *limits, struct error *error)
{
    struct fixed16 *own = memory_alloc(1, sizeof *own, error);
    if (!own)
        return NULL;
    *own = (struct fixed16){.design = design, .backend = backend, .room = room_for(design, limits)};
    if (allocate(own, error))
        return own;
    fixed16_destroy(own);
    return NULL;
}

void fixed16_destroy(struct fixed16 *fixed16)
{
    if (!fixed16)
        return;
    free(fixed16->host.places);
    free(fixed16->host.bounds);
    free(fixed16->host.ranges);
    backend_release(fixed16->backend, fixed16->device.places);
    backend_release(fixed16->backend, fixed16->device.bounds);
    backend_release(fixed16->backend, fixed16->device.ranges);
    backend_release(fixed16->backend, fixed16->filtered);
    backend_release(fixed16->backend, fixed16->codes);
    backend_release(fixed16->backend, fixed16->sums);
    free(fixed16);
}

float *fixed16_reserve(struct fixed16 *fixed16, const struct chunk *chunk, struct error *error)
{
    const struct geometry *filtered = &fixed16->design->filtered;
    const struct grid *grid = &fixed16->design->request.grid;
    const struct box whole = grid_box(grid);
    const size_t first = fixed16->views;
    if (first + range_length(chunk->frames) > fixed16->room.views) {
        error_set(error, STATUS_FAILED, "a rank got more than its share of %zu views",
                  fixed16->room.views);
        return NULL;
    }
    for (size_t view = chunk->frames.begin; view < chunk->frames.end; view++)
        fixed16->host.places[fixed16->views++] =
            planar_view_of(geometry_matrix(filtered, view, grid, &whole));
    return fixed16->filtered + first * range_length(chunk->planes) * filtered->columns;
}

/* Leaves each slice's lows negated, so that the team's ranges are all maxima. */
static bool find_own_ranges(struct fixed16 *own, size_t slices, struct error *error)
{
    struct backend *backend = own->backend;
    const size_t columns = own->design->filtered.columns, lines = slices * columns;
    float *bounds = own->device.bounds;
    bool ok = true;
    for (size_t view = 0; ok && view < own->views; view += BOUND_VIEWS) {
        const struct bound_map bound = {own->filtered + view * lines,
                                        own->views - view,
                                        lines,
                                        bounds,
                                        bounds + lines,
                                        view == 0};
        ok = map_bound(backend, &bound, (struct extent){1, 1, lines}, error);
    }
    if (!ok || !backend->ops->finish(backend, error) ||
        !backend->ops->copy(backend, own->host.bounds, bounds, 2 * lines * sizeof(float), error))
        return false;
    for (size_t slice = 0; slice < slices; slice++) {
        struct code_range range = {0, 0};
        for (size_t i = slice * columns; own->views && i < (slice + 1) * columns; i++)
            range = (struct code_range){fmax(range.low, -own->host.bounds[i]),
                                        fmax(range.high, own->host.bounds[lines + i])};
        own->host.ranges[slice] = range;
    }
    return true;
}

static bool settle_ranges(struct fixed16 *own, const struct team *team, size_t slices,
                          struct error *error)
{
    struct backend *backend = own->backend;
    struct code_range *ranges = own->host.ranges;
    const bool found = find_own_ranges(own, slices, error);
    if (!(team->reducer ? comm_agree(&team->view_ranges, found, error) : found))
        return false;
    if (team->reducer)
        comm_max_doubles(&team->view_ranges, (double *)ranges, 2 * slices);
    for (size_t slice = 0; slice < slices; slice++)
        ranges[slice].low = -fabs(ranges[slice].low);
    return backend->ops->copy(backend, own->device.ranges, ranges, slices * sizeof *ranges, error);
}

static bool add_views(const struct fixed16 *own, struct code_sums sums, struct error *error)
{
    struct backend *backend = own->backend;
    const size_t columns = own->design->filtered.columns;
    const size_t groups = size_divide_up(sums.slices, CODE_GROUP);
    bool ok = backend->ops->copy(backend, own->device.places, own->host.places,
                                 own->room.views * sizeof *own->host.places, error);
    for (size_t first = 0; ok && (first == 0 || first < own->views); first += RUN_VIEWS) {
        const size_t views = size_min(RUN_VIEWS, own->views - first);
        const struct encode_map encode = {own->filtered + first * sums.slices * columns,
                                          views,
                                          sums.slices,
                                          columns,
                                          own->device.ranges,
                                          own->codes};
        const struct add_codes_map add = {sums,  own->codes, own->device.places + first,
                                          views, columns,    first == 0};
        ok =
            map_encode(backend, &encode, (struct extent){views, sums.slices, columns + 2}, error) &&
            map_add_codes(backend, &add, (struct extent){groups, sums.ny, sums.nx}, error);
    }
    return ok;
}

bool fixed16_finish(struct fixed16 *fixed16, const struct team *team, struct range planes,
                    float *result, struct error *error)
{
    struct backend *backend = fixed16->backend;
    const struct fbp_request *request = &fixed16->design->request;
    const struct box box = request->box, whole = grid_box(&request->grid);
    const struct extent block = {range_length(planes), range_length(box.y), range_length(box.x)};
    const struct code_sums sums = {fixed16->sums,
                                   block.planes,
                                   block.rows,
                                   block.columns,
                                   box.x.begin,
                                   box.y.begin,
                                   xray_circle(&request->grid, &whole, request->radius)};
    const struct decode_map decode = {sums, fixed16->device.ranges,
                                      (double)request->geometry->view_count, result};
    const size_t count = block.planes * block.rows * block.columns;
    const bool ok =
        settle_ranges(fixed16, team, block.planes, error) && add_views(fixed16, sums, error) &&
        (!team->reducer || (backend->ops->finish(backend, error) &&
                            reducer_sum(team->reducer, sums.sums, count, SUM_UINT64, error))) &&
        map_decode(backend, &decode, block, error);
    fixed16->views = 0;
    return ok;
}
