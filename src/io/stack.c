#include "io/frame_source.h"

#include "base/memory.h"
#include "base/traffic.h"

#include <stdatomic.h>
#include <stdlib.h>

struct stack {
    struct stack_shape shape;
    /* For each frame, its source and its index there. */
    struct frame_source **sources;
    size_t *indices;
    _Atomic(const struct stamped_files *) unchecked;
};

struct missing_source {
    struct frame_source base;
    struct error cause;
};

void frame_source_release(struct frame_source *source)
{
    if (source && --source->users == 0)
        source->methods->destroy(source);
}

static bool check_missing(const struct frame_source *source, size_t frame, struct error *error)
{
    (void)frame;
    *error = ((const struct missing_source *)source)->cause;
    return false;
}

static void destroy_missing(struct frame_source *source)
{
    free(source);
}

struct frame_source *frame_source_missing(const struct error *cause, struct error *error)
{
    static const struct frame_source_methods methods = {.check = check_missing,
                                                        .destroy = destroy_missing};
    struct missing_source *source = memory_alloc(1, sizeof *source, error);
    if (!source)
        return NULL;
    source->base = frame_source_start(&methods);
    source->cause = *cause;
    return &source->base;
}

static bool check_size(size_t size, size_t least, size_t most, const char *what,
                       struct error *error)
{
    if (size < least)
        return BAD_INPUT(error, "it has no %s", what);
    return size <= most || BAD_INPUT(error, "it has %zu %s; the limit is %zu", size, what, most);
}

struct stack *stack_create(size_t frames, size_t rows, size_t columns, enum sample_type type,
                           struct error *error)
{
    if (!check_size(frames, 0, MAX_VIEWS, "frames", error) ||
        !check_size(rows, 1, MAX_ROWS, "rows", error) ||
        !check_size(columns, 1, MAX_COLUMNS, "columns", error))
        return NULL;
    struct stack *stack = memory_alloc(1, sizeof *stack, error);
    if (!stack)
        return NULL;
    stack->sources = memory_alloc(frames, sizeof(struct frame_source *), error);
    stack->indices = memory_alloc(frames, sizeof *stack->indices, error);
    stack->shape = (struct stack_shape){frames, rows, columns, type, .grain_rows = 1};
    if (stack->sources && stack->indices)
        return stack;
    stack_destroy(stack);
    return NULL;
}

struct stack *stack_of_source(struct frame_source *source, struct stack_shape shape,
                              struct error *error)
{
    struct stack *stack =
        source ? stack_create(shape.frames, shape.rows, shape.columns, shape.type, error) : NULL;
    for (size_t frame = 0; stack && frame < shape.frames; frame++)
        stack_place(stack, frame, source, frame);
    frame_source_release(source);
    return stack;
}

void stack_destroy(struct stack *stack)
{
    if (!stack)
        return;
    for (size_t frame = 0; stack->sources && frame < stack->shape.frames; frame++)
        frame_source_release(stack->sources[frame]);
    free(stack->sources);
    free(stack->indices);
    free(stack);
}

void stack_place(struct stack *stack, size_t frame, struct frame_source *source,
                 size_t source_frame)
{
    source->users++;
    frame_source_release(stack->sources[frame]);
    stack->sources[frame] = source;
    stack->indices[frame] = source_frame;

    struct stack_shape *shape = &stack->shape;
    shape->compressed |= source->compressed;
    shape->reader_bytes = size_max(shape->reader_bytes, source->reader_bytes);
    /* Where sources differ, a grain of the stack holds whole grains of each. */
    size_t common = shape->grain_rows;
    while (common < shape->rows && common % source->grain_rows != 0)
        common += shape->grain_rows;
    shape->grain_rows = size_min(common, shape->rows);
}

void stack_place_from(struct stack *stack, size_t frame, const struct stack *other,
                      size_t other_frame)
{
    stack_place(stack, frame, other->sources[other_frame], other->indices[other_frame]);
}

struct stack *stack_select(const struct stack *stack, const signed char *labels, int wanted,
                           struct error *error)
{
    const struct stack_shape shape = stack->shape;
    size_t count = 0;
    for (size_t frame = 0; frame < shape.frames; frame++)
        count += labels[frame] == wanted;
    struct stack *selection = stack_create(count, shape.rows, shape.columns, shape.type, error);
    for (size_t frame = 0, placed = 0; selection && frame < shape.frames; frame++)
        if (labels[frame] == wanted)
            stack_place_from(selection, placed++, stack, frame);
    return selection;
}

bool stack_check_frame(const struct stack *stack, size_t frame, struct error *error)
{
    const struct frame_source *source = stack->sources[frame];
    return !source->methods->check || source->methods->check(source, stack->indices[frame], error);
}

struct stack_shape stack_shape(const struct stack *stack)
{
    return stack->shape;
}

size_t stack_grain_end(const struct stack *stack, size_t frame)
{
    const struct frame_source *source = stack->sources[frame];
    const size_t grain = stack->indices[frame] / source->grain_frames;
    size_t end = frame + 1;
    while (end < stack->shape.frames && stack->sources[end] == source &&
           stack->indices[end] / source->grain_frames == grain)
        end++;
    return end;
}

void stack_check_on_first_read(struct stack *stack, const struct stamped_files *files)
{
    stack->unchecked = files;
}

static bool check_files_once(struct stack *stack, struct error *error)
{
    const struct stamped_files *files = atomic_exchange(&stack->unchecked, NULL);
    if (!files || stamped_files_check(files, false, error))
        return true;
    stack->unchecked = files; /* in case the caller passes over this failure */
    return false;
}

bool stack_read_uncounted(struct stack *stack, struct range frames, struct range rows,
                          void *samples, struct error *error)
{
    if (!check_files_once(stack, error))
        return false;
    const size_t frame_bytes =
        range_length(rows) * stack->shape.columns * sample_size(stack->shape.type);
    for (size_t begin = frames.begin, end; frame_bytes && begin < frames.end; begin = end) {
        struct frame_source *source = stack->sources[begin];
        end = begin + 1;
        while (end < frames.end && stack->sources[end] == source &&
               stack->indices[end] > stack->indices[end - 1])
            end++;
        if (!source->methods->read(source, &stack->indices[begin], end - begin, rows,
                                   (char *)samples + (begin - frames.begin) * frame_bytes, error))
            return false;
    }
    return true;
}

bool stack_read(struct stack *stack, struct range frames, struct range rows, void *samples,
                struct error *error)
{
    traffic_count(TRAFFIC_READ,
                  range_length(frames) * range_length(rows) * stack_row_bytes(stack->shape));
    return stack_read_uncounted(stack, frames, rows, samples, error);
}
