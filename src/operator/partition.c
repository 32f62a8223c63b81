#include "operator/partition.h"

/* Work is cut in so many parts, so that one can travel while the next is computed. */
enum { OVERLAPPED_PARTS = 4 };

#define MOST_TRADED_FLOATS (16 * MIB)

struct box partition_box(const struct partition *partition, size_t slab)
{
    struct box box = partition->domain;
    box.z = range_share(box.z, slab, partition->slabs);
    return box;
}

struct range partition_shadow(const struct partition *partition, struct range slices)
{
    const struct box box = {.x = partition->domain.x, .y = partition->domain.y, .z = slices};
    const struct range views = {0, partition->setup->geometry->view_count};
    if (!partition->known || range_length(slices) == 0)
        return xray_shadow(partition->setup, &box, views);
    struct known_rows *known = &partition->known[slices.begin - partition->domain.z.begin];
    if (known->end != slices.end)
        *known = (struct known_rows){slices.end, xray_shadow(partition->setup, &box, views)};
    return known->rows;
}

static struct range slab_rows(const struct partition *partition, size_t slab)
{
    return partition_shadow(partition, partition_box(partition, slab).z);
}

void partition_all_rows(const struct partition *partition, struct range *rows)
{
    for (size_t slab = 0; slab < partition->slabs; slab++)
        rows[slab] = slab_rows(partition, slab);
}

size_t partition_shared_rows(const struct partition *partition, const struct range *rows,
                             size_t slab)
{
    size_t shared = 0;
    for (size_t other = 0; other < partition->slabs; other++)
        shared += other == slab ? 0 : range_length(range_overlap(rows[slab], rows[other]));
    return shared;
}

struct range partition_halo(const struct partition *partition, size_t from, size_t to)
{
    const struct range other = partition_box(partition, to).z;
    const struct range reach = {other.begin - size_min(other.begin, partition->halo),
                                other.end + partition->halo};
    return range_overlap(partition_box(partition, from).z, reach);
}

static size_t halved(size_t size, size_t times)
{
    return size_max(size >> times, 1);
}

struct tiles partition_tiles(const struct partition *partition, const struct backend *backend)
{
    const size_t slabs = partition->slabs;
    struct tiles tiles = {.slices = size_divide_up(range_length(partition->domain.z), slabs)};
    struct range rows[slabs];
    partition_all_rows(partition, rows);
    size_t shared_rows = 0;
    for (size_t slab = 0; slab < slabs; slab++) {
        shared_rows = size_max(shared_rows, partition_shared_rows(partition, rows, slab));
        tiles.rows = size_max(tiles.rows, range_length(rows[slab]));
    }

    tiles.views = halved(partition->views, partition->streaming);
    tiles.tile_slices = halved(tiles.slices, partition->streaming);
    if (partition->sums && !partition->streaming) {
        const size_t part = size_divide_up(tiles.slices, OVERLAPPED_PARTS);
        tiles.tile_slices = size_min(size_round_up(part, backend->stack_slices), tiles.slices);
    }

    const size_t view_floats = shared_rows * partition->setup->geometry->columns;
    const size_t part = size_min(size_divide_up(partition->views, OVERLAPPED_PARTS), tiles.views);
    tiles.traded_views = size_max(size_min(part, MOST_TRADED_FLOATS / size_max(view_floats, 1)), 1);
    tiles.overlap_floats = tiles.traded_views * view_floats;
    /* A slab thinner than the halo sends its planes to several others. */
    const size_t halo_planes = slabs > 1 ? 2 * partition->halo * partition->halo : 0;
    tiles.halo_floats =
        halo_planes * range_length(partition->domain.y) * range_length(partition->domain.x);
    return tiles;
}
