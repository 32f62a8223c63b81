#include "io/hdf5_input/frames.h"

#include "io/hdf5_input/dataset_source.h"
#include "io/hdf5_input/mapping.h"
#include "io/hdf5_input/storage.h"

/* What HDF5 takes for a mapping, however small. It keeps most of that after the dataset's closing.
 */
#define MAPPING_BYTES (32 * KIB)

/* A virtual dataset on its way to a stack. */
struct assembly {
    struct source_cache *cache;
    hid_t dataset;
    struct stack *stack;
    bool splits_frames;
};

static bool holds_frames(const struct dataset_extent *extent)
{
    return extent->rank == AXES || extent->rank == AXES - 1;
}

/* The first frame, from `frame` on, that a selection touches; SIZE_MAX if there is none. */
static size_t next_frame(hid_t selection, size_t frame)
{
    if (H5Sget_simple_extent_ndims(selection) != AXES)
        return frame == 0 ? 0 : SIZE_MAX;
    hsize_t first[AXES], last[AXES];
    if (H5Sget_select_bounds(selection, first, last) < 0)
        return SIZE_MAX;
    const size_t end = last[FRAME_AXIS] + 1;
    for (frame = size_max(frame, first[FRAME_AXIS]); frame < end; frame++) {
        first[FRAME_AXIS] = last[FRAME_AXIS] = frame;
        if (H5Sselect_intersect_block(selection, first, last) > 0)
            return frame;
    }
    return SIZE_MAX;
}

static bool takes_whole_frames(hid_t selection, struct stack_shape shape)
{
    const struct dataset_extent any_count = {AXES, {MAX_VIEWS, shape.rows, shape.columns}};
    const struct dataset_extent one = {AXES - 1, {shape.rows, shape.columns}};
    if (!selection_fits(selection, &any_count) && !selection_fits(selection, &one))
        return H5Sget_select_npoints(selection) == 0;
    size_t frames = 0;
    for (size_t frame = 0; (frame = next_frame(selection, frame)) != SIZE_MAX; frame++)
        frames++;
    return (size_t)H5Sget_select_npoints(selection) == frames * shape.rows * shape.columns;
}

/* Marks the selected frames, from `frame` on, as missing. */
static bool place_missing(struct stack *stack, hid_t selection, size_t frame,
                          const struct error *cause, struct error *error)
{
    struct frame_source *missing = frame_source_missing(cause, error);
    if (!missing)
        return false;
    for (; (frame = next_frame(selection, frame)) < stack_shape(stack).frames; frame++)
        stack_place(stack, frame, missing, 0);
    frame_source_release(missing);
    return true;
}

static bool place_frames(const struct assembly *assembly, const struct mapping *mapping,
                         const struct stack *source, hid_t selection, struct error *error)
{
    const size_t frames = stack_shape(assembly->stack).frames;
    for (size_t to = 0, from = 0; (to = next_frame(mapping->target, to)) < frames; to++, from++) {
        from = next_frame(selection, from);
        if (from >= stack_shape(source).frames) {
            struct error cause;
            mapping_explain_shortfall(assembly->dataset, mapping, &cause);
            return place_missing(assembly->stack, mapping->target, to, &cause, error);
        }
        stack_place_from(assembly->stack, to, source, from);
    }
    return true;
}

static bool place_mapping(void *context, const struct mapping *mapping, struct error *error)
{
    struct assembly *assembly = context;
    const struct stack_shape shape = stack_shape(assembly->stack);
    assembly->splits_frames |= !takes_whole_frames(mapping->target, shape);
    if (assembly->splits_frames)
        return true;
    const struct virtual_source *source =
        source_cache_get(assembly->cache, assembly->dataset, mapping, error);
    if (!source)
        return false;
    if (source->problem.status != STATUS_DONE)
        return place_missing(assembly->stack, mapping->target, 0, &source->problem, error);
    SCOPED const hid_t selection = mapping_select(mapping, &source->extent);
    assembly->splits_frames = !source->stack || stack_shape(source->stack).rows != shape.rows ||
                              stack_shape(source->stack).columns != shape.columns ||
                              !takes_whole_frames(selection, shape);
    return assembly->splits_frames ||
           place_frames(assembly, mapping, source->stack, selection, error);
}

static bool assemble(struct assembly *assembly, struct error *error)
{
    struct error unmapped;
    error_set(&unmapped, STATUS_BAD_INPUT,
              "that part of the virtual dataset %s is not mapped to any source",
              object_title(assembly->dataset).text);
    const struct dataset_extent extent = extent_of_dataset(assembly->dataset);
    SCOPED const hid_t all = selection_of_all(&extent);
    return place_missing(assembly->stack, all, 0, &unmapped, error) &&
           mapping_visit_all(assembly->dataset, place_mapping, assembly, error);
}

static bool fill(struct source_cache *cache, hid_t dataset, struct stack *stack,
                 struct error *error)
{
    if (dataset_is_virtual(dataset)) {
        driver_note_bytes(mapping_count(dataset) * MAPPING_BYTES);
        struct assembly assembly = {cache, dataset, stack, false};
        const bool ok = assemble(&assembly, error);
        if (!ok || !assembly.splits_frames)
            return ok;
    }
    struct frame_source *source = dataset_source_create(dataset, stack_shape(stack).type, error);
    if (!source)
        return false;
    for (size_t frame = 0; frame < stack_shape(stack).frames; frame++)
        stack_place(stack, frame, source, frame);
    frame_source_release(source);
    return true;
}

/* Makes no stack of a dataset that does not hold frames. */
static bool open_stack(struct source_cache *cache, hid_t dataset, struct stack **stack,
                       struct error *error)
{
    const struct dataset_extent extent = extent_of_dataset(dataset);
    if (!holds_frames(&extent))
        return true;
    size_t sizes[AXES];
    storage_frame_sizes(&extent, sizes);
    const enum sample_type *type = cache->context;
    *stack = stack_create(sizes[FRAME_AXIS], sizes[ROW_AXIS], sizes[COLUMN_AXIS], *type, error);
    if (!*stack)
        error_prefix(error, "%s", object_title(dataset).text);
    return *stack && fill(cache, dataset, *stack, error);
}

struct stack *frames_open(hid_t dataset, struct error *error)
{
    enum sample_type type;
    if (!dataset_sample_type(dataset, &type, error))
        return NULL;
    struct source_cache cache = {.examine = open_stack, .context = &type};
    struct stack *stack = NULL;
    if (!open_stack(&cache, dataset, &stack, error)) {
        stack_destroy(stack);
        stack = NULL;
    } else if (!stack) {
        error_set(error, STATUS_BAD_INPUT,
                  "%s has %d dimensions, where frames have 3: frame, row and column",
                  object_title(dataset).text, extent_of_dataset(dataset).rank);
    }
    source_cache_clear(&cache);
    return stack;
}
