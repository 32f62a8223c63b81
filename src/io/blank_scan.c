/* A scan of nothing, in 16-bit counts, by which a job can be planned before it is measured. */
#include "io/scan_format.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct blank_source {
    struct frame_source base;
    size_t row_bytes;
};

static bool read_blank(struct frame_source *source, const size_t *frames, size_t count,
                       struct range rows, void *samples, struct error *error)
{
    (void)frames, (void)error;
    memset(samples, UINT8_MAX,
           count * range_length(rows) * ((struct blank_source *)source)->row_bytes);
    return true;
}

static void destroy(struct frame_source *source)
{
    free(source);
}

bool blank_scan_read(const struct scan_request *request, struct scan *scan, struct error *error)
{
    static const struct frame_source_methods methods = {.read = read_blank, .destroy = destroy};
    struct stack_shape shape = {
        .rows = request->blank[1], .columns = request->blank[0], .type = SAMPLE_UINT16};
    if (request->angles.form != ANGLES_FILE && request->angles.count == 0)
        return BAD_INPUT(error, "--detector needs the views too, as in --angles 0:180:3000");
    scan->degrees = angles_resolve(&request->angles, &shape.frames, error);
    struct blank_source *source = scan->degrees ? memory_alloc(1, sizeof *source, error) : NULL;
    if (!source)
        return false;
    *source = (struct blank_source){frame_source_start(&methods), stack_row_bytes(shape)};
    scan->format = "an open beam";
    scan->white = UINT16_MAX;
    scan->stored.center_is_known = true;
    scan->stored.orbit.center = geometry_middle(shape.columns);
    return (scan->stacks[STACK_PROJECTIONS] = stack_of_source(&source->base, shape, error)) &&
           scan_note_origin(scan, STACK_PROJECTIONS, request->path, error);
}
