#include "io/hdf5_input/calibration.h"

#include "base/memory.h"
#include "io/hdf5_input/frames.h"
#include "io/hdf5_input/metadata.h"
#include "io/scan_format.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MASK_NAME "pixel_mask"

/* Where no such frames were taken, the writer leaves zeros, or one frame that it never writes. */
static bool find_placeholder(struct stack *stack, bool *blank, struct error *error)
{
    const struct stack_shape shape = stack_shape(stack);
    void *grain = memory_alloc_aligned(shape.grain_rows * stack_row_bytes(shape), error);
    bool ok = grain;
    *blank = true;
    for (size_t frame = 0; ok && *blank && frame < shape.frames; frame++) {
        struct error missing;
        if (!stack_check_frame(stack, frame, &missing)) {
            *blank = shape.frames == 1;
            break;
        }
        for (size_t piece = 0; ok && *blank && piece * shape.grain_rows < shape.rows; piece++) {
            const struct range rows =
                range_piece((struct range){0, shape.rows}, piece, shape.grain_rows);
            ok = stack_read(stack, (struct range){frame, frame + 1}, rows, grain, error);
            for (size_t pixel = 0; ok && pixel < range_length(rows) * shape.columns; pixel++)
                *blank &= sample_load(grain, shape.type, pixel) == 0;
        }
    }
    free(grain);
    return ok;
}

bool calibration_read_level(hid_t file, const struct layout *layout, enum stack_role role,
                            struct scan *scan, struct error *error)
{
    const char *path = layout->levels[role].text;
    const double level = *path ? metadata_number(file, path) : 0;
    bool blank = false;
    if (isfinite(level) && level > 0 && !find_placeholder(scan->stacks[role], &blank, error))
        return false;
    if (!blank)
        return true;
    stack_destroy(scan->stacks[role]);
    scan->stacks[role] = NULL;
    *(role == STACK_FLATS ? &scan->white : &scan->dark_level) = level;
    return scan_note_origin(scan, role, name_printf("a level of %g, from %s", level, path).text,
                            error);
}

struct mask_search {
    hid_t file;
    struct scan *scan;
    struct error *error;
    bool ok;
};

static bool is_mask_name(const char *name)
{
    if (strncmp(name, MASK_NAME, strlen(MASK_NAME)) != 0)
        return false;
    const char *rest = name + strlen(MASK_NAME);
    return !*rest || (*rest == '_' && !rest[1 + strspn(rest + 1, "0123456789")]);
}

static void add_mask(void *context, const char *path)
{
    struct mask_search *search = context;
    if (!search->ok || !is_mask_name(name_last(path)))
        return;
    SCOPED const hid_t dataset = object_open_dataset(search->file, path, search->error);
    SCOPED const hid_t space = H5Dget_space(dataset);
    if (dataset >= 0 && (extent_of_space(space).rank < 2 || !H5Sget_simple_extent_npoints(space)))
        return;
    struct stack *mask = dataset < 0 ? NULL : frames_open(dataset, search->error);
    search->ok = mask && bad_pixels_add(search->scan, mask, MASK_NEXUS, search->error);
    stack_destroy(mask);
    if (!search->ok) {
        const struct error cause = *search->error;
        error_set(search->error, cause.status, "%s: %s; give --bad-pixels in its place", path,
                  cause.message);
    }
}

bool calibration_read_masks(hid_t file, const struct layout *layout, struct scan *scan,
                            struct error *error)
{
    struct mask_search search = {file, scan, error, true};
    if (*layout->camera.text)
        object_visit_members(file, layout->camera.text, add_mask, &search);
    return search.ok;
}
