/* Joins the masks of a detector's bad pixels. */
#include "io/scan_format.h"

#include "base/memory.h"
#include "io/image_input/image_file.h"
#include "io/image_input/rearranged.h"

#include <stdlib.h>

/* A mask that marks more than this share of the pixels marks the good ones. */
static const double MOST_BAD_SHARE = 0.9;

static bool is_marked(const void *samples, enum sample_type type, size_t index, uint64_t bits)
{
    switch (type) {
    case SAMPLE_UINT32:
    case SAMPLE_INT32:
        return ((const uint32_t *)samples)[index] & bits;
    case SAMPLE_UINT64:
    case SAMPLE_INT64:
        return ((const uint64_t *)samples)[index] & bits;
    default: /* too narrow for the higher bits, or a float */
        return sample_load(samples, type, index) != 0;
    }
}

static bool mark_frames(struct stack *mask, uint64_t bits, unsigned char *bad, struct error *error)
{
    const struct stack_shape shape = stack_shape(mask);
    void *samples = memory_alloc_aligned(shape.rows * stack_row_bytes(shape), error);
    bool ok = samples;
    for (size_t frame = 0; ok && frame < shape.frames; frame++) {
        ok = stack_check_frame(mask, frame, error) &&
             stack_read(mask, (struct range){frame, frame + 1}, (struct range){0, shape.rows},
                        samples, error);
        for (size_t pixel = 0; ok && pixel < shape.rows * shape.columns; pixel++)
            bad[pixel] |= is_marked(samples, shape.type, pixel, bits);
    }
    free(samples);
    return ok;
}

static bool check_marks(struct stack_shape mask, struct stack_shape views, size_t marked,
                        struct error *error)
{
    if (mask.rows != views.rows || mask.columns != views.columns)
        return BAD_INPUT(error,
                         "it has %zu rows of %zu columns, but the projections have %zu of %zu",
                         mask.rows, mask.columns, views.rows, views.columns);
    return (double)marked <= MOST_BAD_SHARE * (double)(mask.rows * mask.columns) ||
           BAD_INPUT(error, "it marks %zu of the %zu pixels as bad; the good ones must be zero",
                     marked, mask.rows * mask.columns);
}

bool bad_pixels_add(struct scan *scan, struct stack *mask, enum mask_kind kind, struct error *error)
{
    const struct stack_shape shape = stack_shape(mask);
    const size_t pixels = shape.rows * shape.columns;
    unsigned char *bad = memory_alloc(pixels, 1, error);
    bool ok = bad && mark_frames(mask, kind == MASK_NEXUS ? UINT16_MAX : UINT64_MAX, bad, error);
    size_t marked = 0;
    for (size_t pixel = 0; ok && pixel < pixels; pixel++)
        marked += bad[pixel];
    /* In a scan's own file, a blank mask of any size is a placeholder. */
    ok = ok && ((marked == 0 && kind == MASK_NEXUS) ||
                check_marks(shape, stack_shape(scan->stacks[STACK_PROJECTIONS]), marked, error));
    if (!ok || marked == 0) {
        free(bad);
        return ok;
    }
    for (size_t pixel = 0; scan->bad_pixels && pixel < pixels; pixel++)
        bad[pixel] |= scan->bad_pixels[pixel];
    free(scan->bad_pixels);
    scan->bad_pixels = bad;
    return true;
}

bool bad_pixels_read(const char *path, struct scan *scan, struct error *error)
{
    if (!scan_add_file(scan, path, error))
        return false;
    struct stack *mask = hdf5_scan_format.recognises(path) ? hdf5_image_open(path, scan, error)
                                                           : image_file_open(path, error);
    if (mask && scan->pages == PAGES_TRANSPOSED)
        mask = stack_of_transposes(mask, error);
    const bool ok = mask && bad_pixels_add(scan, mask, MASK_IMAGE, error);
    stack_destroy(mask);
    if (!ok)
        error_prefix(error, "--bad-pixels %s", path);
    return ok;
}
