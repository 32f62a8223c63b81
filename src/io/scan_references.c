/* Checks a scan's flats and darks, wherever they came from. */
#include "io/scan_format.h"

#include "base/memory.h"

#include <stdlib.h>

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

/* A real flat passes with its first grain. */
static bool check_flat_is_lit(struct stack *flats, size_t frame, void *grain, struct error *error)
{
    const struct stack_shape shape = stack_shape(flats);
    for (size_t piece = 0; piece * shape.grain_rows < shape.rows; piece++) {
        const struct range rows =
            range_piece((struct range){0, shape.rows}, piece, shape.grain_rows);
        if (!stack_read(flats, (struct range){frame, frame + 1}, rows, grain, error))
            return false;
        for (size_t pixel = 0; pixel < range_length(rows) * shape.columns; pixel++)
            if (sample_load(grain, shape.type, pixel) != 0)
                return true;
    }
    return BAD_INPUT(error,
                     "flat %zu of %zu holds only zeros, as a placeholder does; give --white LEVEL, "
                     "or name the real flats with --flats or --flats-path",
                     frame, shape.frames);
}

static bool check_flats_are_lit(struct stack *flats, struct error *error)
{
    if (!flats)
        return true;
    const struct stack_shape shape = stack_shape(flats);
    /* Inflating every flat would take seconds, so then the first and the last must do. */
    const size_t step = shape.compressed ? size_max(shape.frames - 1, 1) : 1;
    void *grain =
        memory_alloc_aligned(shape.grain_rows * shape.columns * sample_size(shape.type), error);
    bool ok = grain != NULL;
    for (size_t frame = 0; ok && frame < shape.frames; frame += step)
        ok = check_flat_is_lit(flats, frame, grain, error);
    free(grain);
    return ok;
}

/* A white level cannot show a bad pixel as flats do, so some projections stand in for that. */
static bool call_witnesses(struct scan *scan, struct error *error)
{
    enum { MOST_WITNESSES = 32 };
    if (scan->white == 0)
        return true;
    const size_t views = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    const size_t count = size_min(views, MOST_WITNESSES);
    signed char *chosen = memory_alloc(views, 1, error);
    if (!chosen)
        return false;
    for (size_t i = 0; i < count; i++)
        chosen[i * views / count] = true;
    scan->stacks[STACK_FLATS] = stack_select(scan->stacks[STACK_PROJECTIONS], chosen, true, error);
    free(chosen);
    return scan->stacks[STACK_FLATS];
}

bool scan_settle_references(struct scan *scan, struct error *error)
{
    return check_references(scan, STACK_FLATS, error) &&
           check_references(scan, STACK_DARKS, error) &&
           check_flats_are_lit(scan->stacks[STACK_FLATS], error) && call_witnesses(scan, error);
}
