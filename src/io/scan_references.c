/* Checks a scan's flats and darks, wherever they came from. */
#include "io/scan_format.h"

static bool check_references(const struct scan *scan, enum stack_role role, struct error *error)
{
    if (!scan->stacks[role])
        return true;
    const struct stack_shape shape = stack_shape(scan->stacks[role]);
    const struct stack_shape views = stack_shape(scan->stacks[STACK_PROJECTIONS]);
    if (shape.rows != views.rows || shape.columns != views.columns)
        return BAD_INPUT(
            error, "the %ss%s%s have %zu rows of %zu columns, but the projections have %zu of %zu",
            scan_frame_names[role], scan->origins[role] ? " in " : "",
            scan->origins[role] ? scan->origins[role] : "", shape.rows, shape.columns, views.rows,
            views.columns);
    for (size_t frame = 0; frame < shape.frames; frame++)
        if (!scan_check_frame(scan, role, frame, error))
            return false;
    return true;
}

bool scan_settle_references(struct scan *scan, struct error *error)
{
    return check_references(scan, STACK_FLATS, error) && check_references(scan, STACK_DARKS, error);
}
