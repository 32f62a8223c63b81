#include "io/hdf5_input/dataset_source.h"

#include "base/memory.h"
#include "io/hdf5_input/filters.h"
#include "io/hdf5_input/mapping.h"
#include "io/hdf5_input/storage.h"
#include "io/hdf5_lock.h"

#include <stdlib.h>
#include <string.h>

#define LIBRARY_BUFFER_BYTES (2 * MIB) /* HDF5's chunk cache and its buffer for conversions */
#define OPEN_FILE_BYTES (576 * KIB)    /* for each source of a virtual dataset that it reads */

/* A dataset that is read through HDF5. */
struct dataset_source {
    struct frame_source base;
    char *title;
    enum sample_type type;
    struct chunk_map map; /* of a virtual dataset, the sizes only */
    hid_t dataset;
    /* HDF5 opens a virtual dataset's sources when it reads, and takes a missing one for zeros. */
    struct stamped_files own_file, source_files;
};

static hid_t native_type(enum sample_type type)
{
    const hid_t types[] = {
        [SAMPLE_UINT8] = H5T_NATIVE_UINT8,   [SAMPLE_INT8] = H5T_NATIVE_INT8,
        [SAMPLE_UINT16] = H5T_NATIVE_UINT16, [SAMPLE_INT16] = H5T_NATIVE_INT16,
        [SAMPLE_UINT32] = H5T_NATIVE_UINT32, [SAMPLE_INT32] = H5T_NATIVE_INT32,
        [SAMPLE_UINT64] = H5T_NATIVE_UINT64, [SAMPLE_INT64] = H5T_NATIVE_INT64,
        [SAMPLE_FLOAT32] = H5T_NATIVE_FLOAT, [SAMPLE_FLOAT64] = H5T_NATIVE_DOUBLE,
    };
    return types[type];
}

bool dataset_sample_type(hid_t dataset, enum sample_type *type, struct error *error)
{
    static const enum sample_type integers[][2] = {{SAMPLE_UINT8, SAMPLE_INT8},
                                                   {SAMPLE_UINT16, SAMPLE_INT16},
                                                   {SAMPLE_UINT32, SAMPLE_INT32},
                                                   {SAMPLE_UINT64, SAMPLE_INT64}};
    SCOPED const hid_t stored = H5Dget_type(dataset);
    const size_t bytes = H5Tget_size(stored);
    if (H5Tget_class(stored) == H5T_FLOAT) {
        *type = bytes <= sizeof(float) ? SAMPLE_FLOAT32 : SAMPLE_FLOAT64;
        return true;
    }
    /* h5py stores booleans as an enumeration. */
    if (H5Tget_class(stored) != H5T_INTEGER && H5Tget_class(stored) != H5T_ENUM)
        return BAD_INPUT(error, "%s holds neither integers nor real numbers",
                         object_title(dataset).text);
    *type = SAMPLE_FLOAT64;
    for (size_t width = LENGTH_OF(integers); width-- > 0;)
        if (bytes <= sample_size(integers[width][0]))
            *type = integers[width][H5Tget_sign(stored) == H5T_SGN_2];
    return true;
}

static bool check_frame(const struct frame_source *base, size_t frame, struct error *error)
{
    const struct dataset_source *source = (const struct dataset_source *)base;
    return !source->map.places || chunk_map_check_frame(&source->map, source->title, frame, error);
}

/* One H5Dread for all the frames decodes each chunk once. */
static bool read_through_library(const struct dataset_source *source, const size_t *frames,
                                 size_t count, struct range rows, void *samples,
                                 struct error *error)
{
    SCOPED const hid_t wanted = H5Dget_space(source->dataset);
    const int rank = H5Sget_simple_extent_ndims(wanted), unused = AXES - rank;
    hsize_t box[AXES] = {count, range_length(rows), source->map.sizes[COLUMN_AXIS]};
    SCOPED const hid_t memory = H5Screate_simple(rank, box + unused, NULL);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && frames[end] - frames[begin] == end - begin)
            end++;
        const hsize_t corner[AXES] = {frames[begin], rows.begin, 0};
        box[FRAME_AXIS] = end - begin;
        H5Sselect_hyperslab(wanted, begin == 0 ? H5S_SELECT_SET : H5S_SELECT_OR, corner + unused,
                            NULL, box + unused, NULL);
    }
    driver_take_failure();
    if (H5Dread(source->dataset, native_type(source->type), memory, wanted, H5P_DEFAULT, samples) <
        0)
        return BAD_INPUT(error, "cannot read frames %zu to %zu of %s: %s", frames[0],
                         frames[count - 1], source->title, object_failure().text);
    const int failure = driver_take_failure();
    return !failure ||
           FAILURE(error, "cannot open a source of %s: %s", source->title, strerror(failure));
}

static bool read_frames(struct frame_source *base, const size_t *frames, size_t count,
                        struct range rows, void *samples, struct error *error)
{
    const struct dataset_source *source = (const struct dataset_source *)base;
    hdf5_lock();
    const bool ok = read_through_library(source, frames, count, rows, samples, error);
    hdf5_unlock();
    return stamped_files_check(&source->own_file, false, error) &&
           stamped_files_check(&source->source_files, true, error) && ok;
}

static void destroy(struct frame_source *base)
{
    struct dataset_source *source = (struct dataset_source *)base;
    hdf5_lock();
    object_close(&source->dataset);
    hdf5_unlock();
    stamped_files_clear(&source->own_file);
    stamped_files_clear(&source->source_files);
    free(source->map.places);
    free(source->title);
    free(source);
}

static bool has_direct_type(hid_t dataset, enum sample_type type, struct chunk_encoding *encoding)
{
    SCOPED const hid_t stored = H5Dget_type(dataset), reordered = H5Tcopy(native_type(type));
    encoding->sample_bytes = sample_size(type);
    encoding->swapped = H5Tget_order(stored) != H5Tget_order(reordered);
    H5Tset_order(reordered, H5Tget_order(stored));
    return H5Tequal(stored, reordered) > 0;
}

static bool has_direct_layout(hid_t list, struct chunk_encoding *encoding)
{
    if (H5Pget_layout(list) != H5D_CHUNKED)
        return H5Pget_layout(list) == H5D_CONTIGUOUS;
    unsigned options = 0; /* one of them leaves chunks at the edges unfiltered, and unmarked */
    return filters_encoding(list, encoding) && H5Pget_chunk_opts(list, &options) >= 0 &&
           options == 0;
}

static void use_library(struct dataset_source *source, hid_t dataset, size_t chunk_bytes)
{
    H5Iinc_ref(dataset);
    source->dataset = dataset;
    /* A filter holds its input and its output, and may double the latter as it goes. */
    source->base.reader_bytes = 3 * chunk_bytes + LIBRARY_BUFFER_BYTES;
}

static bool prepare_virtual(struct dataset_source *source, hid_t dataset, struct error *error)
{
    const struct dataset_extent extent = extent_of_dataset(dataset);
    storage_frame_sizes(&extent, source->map.sizes);
    struct packing packing;
    driver_stamp_files(&source->source_files);
    const bool whole = storage_check_whole(dataset, &packing, error);
    driver_stamp_files(NULL);
    if (!whole)
        return false;
    driver_note_bytes(source->source_files.count * OPEN_FILE_BYTES);
    if (packing.bytes > 0)
        frame_source_set_grain(&source->base, packing.frames, source->map.sizes[ROW_AXIS]);
    use_library(source, dataset, packing.bytes);
    return true;
}

static void prepare_stored(struct dataset_source *source, hid_t dataset)
{
    SCOPED const hid_t list = H5Dget_create_plist(dataset), stored = H5Dget_type(dataset);
    const struct chunk_map *map = &source->map;
    const bool filtered = H5Pget_nfilters(list) > 0;
    if (filtered)
        frame_source_set_grain(&source->base, map->chunk[FRAME_AXIS], map->chunk[ROW_AXIS]);
    use_library(source, dataset, filtered ? chunk_map_values(map) * H5Tget_size(stored) : 0);
}

/* Takes over the map's places. Without them, the dataset is virtual. */
static struct frame_source *create_library_source(hid_t dataset, enum sample_type type,
                                                  struct chunk_map map, struct error *error)
{
    static const struct frame_source_methods methods = {check_frame, read_frames, destroy};
    struct dataset_source *source = memory_alloc(1, sizeof *source, error);
    if (!source) {
        free(map.places);
        return NULL;
    }
    *source = (struct dataset_source){frame_source_start(&methods),
                                      memory_printf(error, "%s", object_title(dataset).text), type,
                                      map, .dataset = H5I_INVALID_HID};
    const struct name file = object_file(dataset);
    if (!source->title ||
        !stamped_files_add(&source->own_file, file.text, file_stamp_of_path(file.text), error) ||
        (!map.places && !prepare_virtual(source, dataset, error))) {
        destroy(&source->base);
        return NULL;
    }
    if (map.places)
        prepare_stored(source, dataset);
    return &source->base;
}

struct frame_source *dataset_source_create(hid_t dataset, enum sample_type type,
                                           struct error *error)
{
    struct chunk_map map = {0};
    if (dataset_is_virtual(dataset))
        return create_library_source(dataset, type, map, error);
    if (!storage_check_readable(dataset, error) || !chunk_map_read(dataset, &map, error))
        return NULL;
    SCOPED const hid_t list = H5Dget_create_plist(dataset);
    struct chunk_encoding encoding = {0};
    if (!has_direct_layout(list, &encoding) || !has_direct_type(dataset, type, &encoding))
        return create_library_source(dataset, type, map, error);
    struct input_file *file = input_file_open(object_file(dataset).text, error);
    if (file)
        return chunk_source_create(file, object_title(dataset).text, map, encoding, error);
    free(map.places);
    return NULL;
}
