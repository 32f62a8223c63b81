#include "pipeline/gather.h"

#include "base/memory.h"
#include "base/workers.h"

#include <stdlib.h>
#include <string.h>

/* Indices that share a grain form a group, and each pair of groups is read as one box. */
struct gather {
    struct stack *stack;
    struct stack_shape shape;
    struct index_list frames, rows;
    size_t *frame_groups, *row_groups; /* where each starts in its list, then the list's end */
    size_t frame_group_count, row_group_count;
    char *samples;
};

static size_t frame_grain_end(const struct gather *gather, size_t frame)
{
    return stack_grain_end(gather->stack, frame);
}

/* Rows this near each other cost less as one read than as two. */
static size_t row_grain_end(const struct gather *gather, size_t row)
{
    const size_t near_bytes = 64 * KIB;
    return gather->shape.compressed
               ? size_round_up(row + 1, gather->shape.grain_rows)
               : row + 1 + near_bytes / size_max(stack_row_bytes(gather->shape), 1);
}

static size_t find_groups(const struct gather *gather, struct index_list list,
                          size_t (*grain_end)(const struct gather *, size_t), size_t *starts)
{
    size_t count = 0;
    for (size_t i = 0, end = 0; i < list.count; i++)
        if (list.items[i] >= end) {
            end = grain_end(gather, list.items[i]);
            starts[count++] = i;
        }
    starts[count] = list.count;
    return count;
}

static struct range group_of(const size_t *starts, size_t group)
{
    return (struct range){starts[group], starts[group + 1]};
}

static struct range span_of(struct index_list list, struct range group)
{
    return (struct range){list.items[group.begin], list.items[group.end - 1] + 1};
}

static bool gather_box(void *context, size_t item, size_t worker, struct error *error)
{
    (void)worker;
    const struct gather *gather = context;
    const struct range frame_group = group_of(gather->frame_groups, item / gather->row_group_count);
    const struct range row_group = group_of(gather->row_groups, item % gather->row_group_count);
    const struct range frames = span_of(gather->frames, frame_group);
    const struct range rows = span_of(gather->rows, row_group);
    const size_t row_bytes = stack_row_bytes(gather->shape);

    char *box = memory_alloc_aligned(range_length(frames) * range_length(rows) * row_bytes, error);
    const bool ok = box && stack_read(gather->stack, frames, rows, box, error);
    for (size_t f = frame_group.begin; ok && f < frame_group.end; f++)
        for (size_t r = row_group.begin; r < row_group.end; r++) {
            const size_t from = (gather->frames.items[f] - frames.begin) * range_length(rows) +
                                gather->rows.items[r] - rows.begin;
            memcpy(gather->samples + (f * gather->rows.count + r) * row_bytes,
                   box + from * row_bytes, row_bytes);
        }
    free(box);
    return ok;
}

void *gather_rows(struct stack *stack, struct index_list frames, struct index_list rows,
                  size_t threads, struct error *error)
{
    const struct stack_shape shape = stack ? stack_shape(stack) : (struct stack_shape){0};
    struct gather gather = {
        .stack = stack,
        .shape = shape,
        .frames = frames,
        .rows = rows,
        .frame_groups = memory_alloc(frames.count + 1, sizeof(size_t), error),
        .row_groups = memory_alloc(rows.count + 1, sizeof(size_t), error),
        .samples = memory_alloc_aligned(frames.count * rows.count * stack_row_bytes(shape), error),
    };
    bool ok = gather.frame_groups && gather.row_groups && gather.samples;
    if (ok && frames.count) {
        gather.frame_group_count =
            find_groups(&gather, frames, frame_grain_end, gather.frame_groups);
        gather.row_group_count = find_groups(&gather, rows, row_grain_end, gather.row_groups);
        ok = workers_run(threads, gather.frame_group_count * gather.row_group_count, gather_box,
                         &gather, error);
    }
    free(gather.frame_groups);
    free(gather.row_groups);
    if (ok)
        return gather.samples;
    free(gather.samples);
    return NULL;
}
