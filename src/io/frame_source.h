/* What a format implements to give frames, and how it builds stacks of them. */
#pragma once

#include "io/file_stamp.h"
#include "io/stack.h"

struct frame_source;

struct frame_source_methods {
    /* Refuses a frame that has pixels missing. NULL if the source has made sure of all. */
    bool (*check)(const struct frame_source *source, size_t frame, struct error *error);
    /* As stack_read, for checked frames in rising order. Fails if the file has changed. */
    bool (*read)(struct frame_source *source, const size_t *frames, size_t count, struct range rows,
                 void *samples, struct error *error);
    void (*destroy)(struct frame_source *source);
};

/* One dataset or file: the first member of a format's own struct. Stacks share their sources. */
struct frame_source {
    const struct frame_source_methods *methods;
    size_t users; /* 1 at first, for its maker */
    bool compressed;
    size_t grain_frames, grain_rows; /* both 1 unless compressed */
    size_t reader_bytes;
};

static inline struct frame_source frame_source_start(const struct frame_source_methods *methods)
{
    return (struct frame_source){
        .methods = methods, .users = 1, .grain_frames = 1, .grain_rows = 1};
}

static inline void frame_source_set_grain(struct frame_source *source, size_t frames, size_t rows)
{
    source->compressed = true;
    source->grain_frames = frames;
    source->grain_rows = rows;
}

void frame_source_release(struct frame_source *source);

/* Stands for frames that cannot be had, which matters only if the scan uses them. */
struct frame_source *frame_source_missing(const struct error *cause, struct error *error);

/* Refuses sizes past the limits. Every frame must then be placed. */
struct stack *stack_create(size_t frames, size_t rows, size_t columns, enum sample_type type,
                           struct error *error);
/* The same, of a source's first frames. Releases the source, which is NULL if its making failed. */
struct stack *stack_of_source(struct frame_source *source, struct stack_shape shape,
                              struct error *error);
void stack_destroy(struct stack *stack);

/* The source must give the stack's rows, columns and type. */
void stack_place(struct stack *stack, size_t frame, struct frame_source *source,
                 size_t source_frame);
void stack_place_from(struct stack *stack, size_t frame, const struct stack *other,
                      size_t other_frame);

/* A new stack of the frames whose label is `wanted`. It may be empty. */
struct stack *stack_select(const struct stack *stack, const signed char *labels, int wanted,
                           struct error *error);

bool stack_check_frame(const struct stack *stack, size_t frame, struct error *error);

/* Makes reading fail if any of the files has changed by then. They must outlive the stack's use. */
void stack_check_on_first_read(struct stack *stack, const struct stamped_files *files);

/* As stack_read, for a source that reads another stack, so that the traffic counts once. */
bool stack_read_uncounted(struct stack *stack, struct range frames, struct range rows,
                          void *samples, struct error *error);
