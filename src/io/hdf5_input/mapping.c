#include "io/hdf5_input/mapping.h"

#include "base/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static const hsize_t origin[H5S_MAX_RANK];

struct hyperslab {
    hsize_t start[H5S_MAX_RANK], stride[H5S_MAX_RANK], count[H5S_MAX_RANK], block[H5S_MAX_RANK];
};

hid_t selection_of_all(const struct dataset_extent *extent)
{
    const hid_t space = H5Screate_simple(extent->rank, extent->sizes, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, origin, NULL, extent->sizes, NULL);
    return space;
}

bool selection_fits(hid_t selection, const struct dataset_extent *extent)
{
    hsize_t first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    bool fits = H5Sget_simple_extent_ndims(selection) == extent->rank &&
                H5Sget_select_bounds(selection, first, last) >= 0;
    for (int axis = 0; fits && axis < extent->rank; axis++)
        fits = last[axis] < extent->sizes[axis];
    return fits;
}

/* The axis along which a selection has no end, or -1. */
static int unlimited_axis(hid_t selection, struct hyperslab *slab)
{
    if (H5Sis_regular_hyperslab(selection) <= 0 ||
        H5Sget_regular_hyperslab(selection, slab->start, slab->stride, slab->count, slab->block) <
            0)
        return -1;
    for (int axis = 0; axis < H5Sget_simple_extent_ndims(selection); axis++)
        if (slab->count[axis] == H5S_UNLIMITED || slab->block[axis] == H5S_UNLIMITED)
            return axis;
    return -1;
}

static hid_t select_within(const struct hyperslab *slab, const struct dataset_extent *extent)
{
    const hid_t space = selection_of_all(extent);
    H5Sselect_hyperslab(space, H5S_SELECT_AND, slab->start, slab->stride, slab->count, slab->block);
    return space;
}

/* Spells out "all" and "without end" for a dataset of this extent. */
static hid_t make_finite(hid_t selection, const struct dataset_extent *extent)
{
    if (H5Sget_select_type(selection) == H5S_SEL_ALL)
        return selection_of_all(extent);
    struct hyperslab slab;
    const int axis = unlimited_axis(selection, &slab);
    if (axis < 0 || H5Sget_simple_extent_ndims(selection) != extent->rank)
        return H5Scopy(selection);
    const size_t room = extent->sizes[axis] - size_min(slab.start[axis], extent->sizes[axis]);
    if (slab.block[axis] == H5S_UNLIMITED)
        slab.block[axis] = room;
    else
        slab.count[axis] = size_divide_up(room, slab.stride[axis]);
    return select_within(&slab, extent);
}

hid_t mapping_select(const struct mapping *mapping, const struct dataset_extent *source)
{
    return make_finite(mapping->stored_selection, source);
}

void mapping_explain_shortfall(hid_t dataset, const struct mapping *mapping, struct error *error)
{
    error_set(error, STATUS_BAD_INPUT,
              "the virtual dataset %s expects more from its source %s in %s than that holds",
              object_title(dataset).text, mapping->dataset.text, mapping->file.text);
}

/* In a stored name %% is a percent sign and %b the number of a block. Says if there was a %b. */
static bool expand(const char *pattern, size_t block, struct name *name)
{
    bool numbered = false;
    size_t length = 0;
    for (const char *at = pattern; *at && length + 1 < sizeof name->text; at++) {
        if (at[0] == '%' && at[1] == 'b') {
            *name = name_printf("%.*s%zu", (int)length, name->text, block);
            length = strlen(name->text);
            numbered = true;
            at++;
        } else {
            at += at[0] == '%' && at[1] == '%';
            name->text[length++] = *at;
        }
    }
    name->text[length] = 0;
    return numbered;
}

static bool visit_stored(hid_t list, size_t index, const struct dataset_extent *extent,
                         mapping_function *visit, void *context, struct error *error)
{
    SCOPED const hid_t target = H5Pget_virtual_vspace(list, index);
    SCOPED const hid_t selection = H5Pget_virtual_srcspace(list, index);
    struct name file, dataset;
    if (target < 0 || selection < 0 ||
        H5Pget_virtual_filename(list, index, file.text, sizeof file.text) < 0 ||
        H5Pget_virtual_dsetname(list, index, dataset.text, sizeof dataset.text) < 0)
        return BAD_INPUT(error, "a virtual dataset is damaged: %s", object_failure().text);
    file.text[sizeof file.text - 1] = dataset.text[sizeof dataset.text - 1] = 0;
    struct hyperslab slab;
    const int axis = unlimited_axis(target, &slab);
    for (size_t block = 0;; block++) {
        struct mapping mapping = {.stored_selection = selection};
        const bool numbered_file = expand(file.text, block, &mapping.file);
        const bool numbered = expand(dataset.text, block, &mapping.dataset) || numbered_file;
        const bool one_of_many = numbered && axis >= 0;
        if (one_of_many) {
            slab.start[axis] += block > 0 ? slab.stride[axis] : 0;
            slab.count[axis] = 1;
        }
        SCOPED const hid_t part =
            one_of_many ? select_within(&slab, extent) : make_finite(target, extent);
        mapping.target = part;
        if (H5Sget_select_npoints(part) <= 0)
            return true;
        const bool ok = visit(context, &mapping, error);
        if (!ok || !one_of_many)
            return ok;
    }
}

bool dataset_is_virtual(hid_t dataset)
{
    SCOPED const hid_t list = H5Dget_create_plist(dataset);
    return H5Pget_layout(list) == H5D_VIRTUAL;
}

size_t mapping_count(hid_t dataset)
{
    SCOPED const hid_t list = H5Dget_create_plist(dataset);
    size_t count = 0;
    H5Pget_virtual_count(list, &count);
    return count;
}

bool mapping_visit_all(hid_t dataset, mapping_function *visit, void *context, struct error *error)
{
    const struct dataset_extent extent = extent_of_dataset(dataset);
    SCOPED const hid_t list = H5Dget_create_plist(dataset);
    size_t count = 0;
    H5Pget_virtual_count(list, &count);
    for (size_t index = 0; index < count; index++)
        if (!visit_stored(list, index, &extent, visit, context, error))
            return false;
    return true;
}

static int compare_sources(const void *a, const void *b)
{
    return strcmp(((const struct virtual_source *)a)->key, ((const struct virtual_source *)b)->key);
}

static void destroy_source(void *item)
{
    struct virtual_source *source = item;
    stack_destroy(source->stack);
    free(source->key);
    free(source);
}

static bool examine_source(struct source_cache *cache, hid_t holder, const struct mapping *mapping,
                           struct virtual_source *source, struct error *error)
{
    SCOPED const hid_t file =
        strcmp(mapping->file.text, ".") == 0
            ? H5Iget_file_id(holder)
            : object_open_linked_file(holder, mapping->file.text, "HDF5_VDS_PREFIX", error);
    if (file < 0)
        return false;
    SCOPED const hid_t dataset = object_open_dataset(file, mapping->dataset.text, error);
    if (dataset < 0)
        return false;
    source->extent = extent_of_dataset(dataset);
    return cache->examine(cache, dataset, &source->stack, error);
}

/* The same for each way to reach the holder, so that a circle of sources meets its own entry. */
static char *source_key(hid_t holder, const struct mapping *mapping, struct error *error)
{
    const struct name file = object_file(holder);
    struct name real;
    if (!realpath(file.text, real.text))
        real = file;
    return memory_printf(error, "%s\n%s\n%s", real.text, mapping->file.text, mapping->dataset.text);
}

const struct virtual_source *source_cache_get(struct source_cache *cache, hid_t dataset,
                                              const struct mapping *mapping, struct error *error)
{
    struct virtual_source *source = memory_alloc(1, sizeof *source, error);
    if (!source)
        return NULL;
    source->key = source_key(dataset, mapping, error);
    struct virtual_source **entry =
        source->key ? tsearch(source, &cache->tree, compare_sources) : NULL;
    if (!entry)
        error_set(error, STATUS_FAILED, "out of host memory");
    if (!entry || *entry != source) {
        destroy_source(source);
        return entry ? *entry : NULL;
    }
    error_set(&source->problem, STATUS_BAD_INPUT, "the virtual dataset %s is its own source",
              object_title(dataset).text);
    struct error problem;
    if (examine_source(cache, dataset, mapping, source, &problem)) {
        source->problem.status = STATUS_DONE;
    } else {
        error_prefix(&problem, "a source of the virtual dataset %s", object_title(dataset).text);
        source->problem = problem;
    }
    return source;
}

void source_cache_clear(struct source_cache *cache)
{
    tdestroy(cache->tree, destroy_source);
    cache->tree = NULL;
}
