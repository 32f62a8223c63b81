#include "pipeline/row_store.h"

#include "base/file.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct row_store {
    struct tile held;
    size_t row_bytes;
    char *memory; /* NULL if the rows are in the file */
    char *path;
    int descriptor;
};

static bool open_scratch(struct row_store *store, const char *folder, struct error *error)
{
    store->path = memory_printf(error, "%s/raysum-scratch-XXXXXX", folder);
    if (!store->path)
        return false;
    store->descriptor = mkstemp(store->path);
    if (store->descriptor < 0)
        return BAD_INPUT(error, "cannot make a scratch file in %s: %s; give --scratch", folder,
                         file_failure_cause(folder));
    unlink(store->path);
    return true;
}

struct row_store *row_store_create(struct stack_shape shape, struct tile held, const char *scratch,
                                   struct error *error)
{
    struct row_store *store = memory_alloc(1, sizeof *store, error);
    if (!store)
        return NULL;
    *store =
        (struct row_store){.held = held, .row_bytes = stack_row_bytes(shape), .descriptor = -1};
    if (!scratch)
        store->memory = memory_alloc_aligned(
            range_length(held.frames) * range_length(held.rows) * store->row_bytes, error);
    if (scratch ? open_scratch(store, scratch, error) : store->memory != NULL)
        return store;
    row_store_destroy(store);
    return NULL;
}

void row_store_destroy(struct row_store *store)
{
    if (!store)
        return;
    if (store->descriptor >= 0)
        close(store->descriptor);
    free(store->path);
    free(store->memory);
    free(store);
}

static size_t offset_of(const struct row_store *store, size_t frame, size_t row)
{
    const struct tile held = store->held;
    return ((frame - held.frames.begin) * range_length(held.rows) + row - held.rows.begin) *
           store->row_bytes;
}

bool row_store_write(struct row_store *store, struct range frames, struct range rows,
                     const void *samples, size_t frame_pitch, struct error *error)
{
    const size_t bytes = range_length(rows) * store->row_bytes;
    const char *from = samples;
    for (size_t frame = frames.begin; frame < frames.end; frame++, from += frame_pitch) {
        const size_t offset = offset_of(store, frame, rows.begin);
        if (store->memory)
            memcpy(store->memory + offset, from, bytes);
        else if (!file_write_at(store->descriptor, store->path, from, bytes, offset, error))
            return false;
    }
    return true;
}

bool row_store_read(const struct row_store *store, struct range frames, struct range rows,
                    void *samples, struct error *error)
{
    const size_t bytes = range_length(rows) * store->row_bytes;
    char *to = samples;
    for (size_t frame = frames.begin; frame < frames.end; frame++, to += bytes) {
        const size_t offset = offset_of(store, frame, rows.begin);
        if (store->memory)
            memcpy(to, store->memory + offset, bytes);
        else if (!file_read_at(store->descriptor, store->path, to, bytes, offset, error))
            return false;
    }
    return true;
}
