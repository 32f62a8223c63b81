#include "io/frame_cache.h"

#include "base/memory.h"
#include "io/frame_source.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct frame_cache {
    struct frame_source base;
    struct stack *compressed;
    _Atomic(char *) *frames; /* a reader takes one out while it uses it */
    atomic_ptrdiff_t room;   /* for frames */
    bool is_closed;
};

static size_t frame_bytes(const struct frame_cache *cache)
{
    const struct stack_shape shape = stack_shape(cache->compressed);
    return shape.rows * stack_row_bytes(shape);
}

/* A frame is a mapping of its own, so that its memory is free for the rows that replace it. */
static char *map_frame(const struct frame_cache *cache)
{
    void *frame =
        mmap(NULL, frame_bytes(cache), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (frame == MAP_FAILED)
        return NULL;
    madvise(frame, frame_bytes(cache), MADV_HUGEPAGE);
    return frame;
}

static void drop(const struct frame_cache *cache, char *frame)
{
    if (frame)
        munmap(frame, frame_bytes(cache));
}

static bool read_frame(struct frame_cache *cache, size_t frame, struct range rows, char *samples,
                       struct error *error)
{
    const struct stack_shape shape = stack_shape(cache->compressed);
    const size_t row_bytes = stack_row_bytes(shape);
    const struct range frames = {frame, frame + 1};
    char *whole = atomic_exchange(&cache->frames[frame], NULL);
    const bool is_new = !whole;
    if (is_new && (cache->is_closed || cache->room-- <= 0 || !(whole = map_frame(cache))))
        return stack_read_uncounted(cache->compressed, frames, rows, samples, error);
    const bool ok = !is_new || stack_read_uncounted(cache->compressed, frames,
                                                    (struct range){0, shape.rows}, whole, error);
    if (ok)
        memcpy(samples, whole + rows.begin * row_bytes, range_length(rows) * row_bytes);
    drop(cache, ok && !cache->is_closed ? atomic_exchange(&cache->frames[frame], whole) : whole);
    return ok;
}

static bool read_frames(struct frame_source *base, const size_t *frames, size_t count,
                        struct range rows, void *samples, struct error *error)
{
    struct frame_cache *cache = (struct frame_cache *)base;
    const size_t bytes = range_length(rows) * stack_row_bytes(stack_shape(cache->compressed));
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = read_frame(cache, frames[i], rows, (char *)samples + i * bytes, error);
    return ok;
}

static void destroy(struct frame_source *base)
{
    struct frame_cache *cache = (struct frame_cache *)base;
    frame_cache_empty(cache);
    stack_destroy(cache->compressed);
    free((void *)cache->frames);
    free(cache);
}

bool frame_cache_wrap(struct stack **stack, size_t most_bytes, struct frame_cache **result,
                      struct error *error)
{
    static const struct frame_source_methods methods = {.read = read_frames, .destroy = destroy};
    const struct stack_shape shape = stack_shape(*stack);
    if (!shape.compressed || shape.grain_rows < shape.rows || stack_grain_end(*stack, 0) > 1)
        return true;
    struct frame_cache *cache = memory_alloc(1, sizeof *cache, error);
    if (!cache || !(cache->frames = memory_alloc(shape.frames, sizeof *cache->frames, error))) {
        free(cache);
        return false;
    }
    cache->base = frame_source_start(&methods);
    frame_source_set_grain(&cache->base, 1, shape.rows);
    cache->base.reader_bytes = shape.reader_bytes;
    cache->compressed = *stack;
    cache->room = (ptrdiff_t)(most_bytes / size_round_up(frame_bytes(cache), 4 * KIB));
    *stack = stack_of_source(&cache->base, shape, error);
    *result = *stack ? cache : NULL;
    return *stack;
}

void frame_cache_close(struct frame_cache *cache)
{
    if (cache)
        cache->is_closed = true;
}

void frame_cache_empty(struct frame_cache *cache)
{
    for (size_t frame = 0; cache && frame < stack_shape(cache->compressed).frames; frame++)
        drop(cache, atomic_exchange(&cache->frames[frame], NULL));
}
