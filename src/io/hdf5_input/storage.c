#include "io/hdf5_input/storage.h"

#include "base/memory.h"
#include "io/hdf5_input/mapping.h"

bool storage_check_readable(hid_t dataset, struct error *error)
{
    SCOPED const hid_t list = H5Dget_create_plist(dataset);
    if (H5Pget_external_count(list) > 0)
        return BAD_INPUT(error,
                         "%s keeps its values in raw files outside HDF5; copy them into the file",
                         object_title(dataset).text);
    for (int index = 0; index < H5Pget_nfilters(list); index++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(list, (unsigned)index, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return BAD_INPUT(error,
                             "%s needs HDF5 filter %d (%s); raysum reads gzip, LZF, LZ4, Blosc, "
                             "bitshuffle and zstd",
                             object_title(dataset).text, filter, *name ? name : "unnamed");
    }
    return true;
}

static bool is_allocated(hid_t dataset)
{
    H5D_space_status_t status;
    return H5Dget_space_status(dataset, &status) >= 0 && status != H5D_SPACE_STATUS_NOT_ALLOCATED;
}

static bool check_all_chunks(hid_t dataset, hid_t list, struct packing *packing,
                             struct error *error)
{
    SCOPED const hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    const struct dataset_extent extent = extent_of_space(space);
    hsize_t chunk[H5S_MAX_RANK], written = 0;
    H5Pget_chunk(list, H5S_MAX_RANK, chunk);
    size_t expected = 1, bytes = H5Tget_size(type);
    for (int axis = 0; axis < extent.rank; axis++) {
        expected *= size_divide_up(extent.sizes[axis], chunk[axis]);
        bytes *= chunk[axis];
    }
    if (H5Pget_nfilters(list) > 0) {
        packing->frames = size_max(packing->frames, extent.rank == AXES ? chunk[FRAME_AXIS] : 1);
        packing->bytes = size_max(packing->bytes, bytes);
    }
    H5Dget_num_chunks(dataset, space, &written);
    return written >= expected ||
           BAD_INPUT(error, "%zu of the %zu chunks of %s were never written",
                     expected - (size_t)written, expected, object_title(dataset).text);
}

struct coverage {
    struct source_cache *cache;
    hid_t dataset, unmapped;
};

static bool cover(void *context, const struct mapping *mapping, struct error *error)
{
    const struct coverage *coverage = context;
    const struct virtual_source *source =
        source_cache_get(coverage->cache, coverage->dataset, mapping, error);
    if (!source)
        return false;
    if (source->problem.status != STATUS_DONE) {
        *error = source->problem;
        return false;
    }
    SCOPED const hid_t selection = mapping_select(mapping, &source->extent);
    if (!selection_fits(selection, &source->extent) ||
        H5Sget_select_npoints(selection) < H5Sget_select_npoints(mapping->target)) {
        mapping_explain_shortfall(coverage->dataset, mapping, error);
        return false;
    }
    if (H5Sget_select_npoints(coverage->unmapped) > 0)
        H5Smodify_select(coverage->unmapped, H5S_SELECT_NOTB, mapping->target);
    return true;
}

static bool check_virtual(struct source_cache *cache, hid_t dataset, struct error *error)
{
    const struct dataset_extent extent = extent_of_dataset(dataset);
    SCOPED const hid_t unmapped = selection_of_all(&extent);
    return mapping_visit_all(dataset, cover, &(struct coverage){cache, dataset, unmapped}, error) &&
           (H5Sget_select_npoints(unmapped) == 0 ||
            BAD_INPUT(error, "part of the virtual dataset %s is not mapped to any source",
                      object_title(dataset).text));
}

static bool check_whole(struct source_cache *cache, hid_t dataset, struct stack **stack,
                        struct error *error)
{
    (void)stack;
    if (!storage_check_readable(dataset, error))
        return false;
    if (dataset_is_virtual(dataset))
        return check_virtual(cache, dataset, error);
    SCOPED const hid_t list = H5Dget_create_plist(dataset);
    if (H5Pget_layout(list) == H5D_CHUNKED)
        return check_all_chunks(dataset, list, cache->context, error);
    return is_allocated(dataset) ||
           BAD_INPUT(error, "%s was never written", object_title(dataset).text);
}

bool storage_check_whole(hid_t dataset, struct packing *packing, struct error *error)
{
    *packing = (struct packing){0};
    struct source_cache cache = {.examine = check_whole, .context = packing};
    const bool ok = check_whole(&cache, dataset, NULL, error);
    source_cache_clear(&cache);
    return ok;
}

void storage_frame_sizes(const struct dataset_extent *extent, size_t sizes[AXES])
{
    sizes[FRAME_AXIS] = extent->rank == AXES ? extent->sizes[0] : 1;
    sizes[ROW_AXIS] = extent->sizes[extent->rank - 2];
    sizes[COLUMN_AXIS] = extent->sizes[extent->rank - 1];
}

/* An index takes some bytes for each chunk, so a small file cannot hold a vast number of them. */
static bool check_chunk_count(hid_t dataset, size_t count, struct error *error)
{
    enum { LEAST_INDEX_BYTES = 4, QUICK_TO_SEARCH = 1 << 17 };
    SCOPED const hid_t file = H5Iget_file_id(dataset);
    hsize_t file_bytes = 0;
    H5Fget_filesize(file, &file_bytes);
    return count <= size_max(file_bytes / LEAST_INDEX_BYTES, QUICK_TO_SEARCH) ||
           BAD_INPUT(error, "most of the %zu chunks of %s were never written", count,
                     object_title(dataset).text);
}

static void locate_chunks(hid_t dataset, int rank, struct chunk_map *map, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        hsize_t corner[AXES];
        size_t rest = index;
        for (int axis = AXES - 1; axis >= 0; axis--) {
            corner[axis] = rest % map->counts[axis] * map->chunk[axis];
            rest /= map->counts[axis];
        }
        map->places[index] = driver_locate_chunk(dataset, corner + AXES - rank);
    }
}

bool chunk_map_read(hid_t dataset, struct chunk_map *map, struct error *error)
{
    SCOPED const hid_t list = H5Dget_create_plist(dataset);
    const bool chunked = H5Pget_layout(list) == H5D_CHUNKED;
    if (chunked && !driver_serves(dataset))
        return FAILURE(error, "HDF5 opened %s with another driver", object_file(dataset).text);
    struct dataset_extent extent = extent_of_dataset(dataset);
    storage_frame_sizes(&extent, map->sizes);
    if (chunked)
        H5Pget_chunk(list, extent.rank, extent.sizes);
    storage_frame_sizes(&extent, map->chunk);
    const size_t count = chunk_map_count(map);
    if (!check_chunk_count(dataset, count, error))
        return false;
    map->places = memory_alloc(count, sizeof *map->places, error);
    if (!map->places || !is_allocated(dataset))
        return map->places != NULL;
    if (chunked)
        locate_chunks(dataset, extent.rank, map, count);
    else /* Only compressed chunks need their true size, which here might not fit. */
        map->places[0] = (struct chunk_place){.offset = H5Dget_offset(dataset), .bytes = 1};
    return true;
}
