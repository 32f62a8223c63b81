#include "io/chunk_source.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct chunk_source {
    struct frame_source base;
    struct input_file *file;
    char *title;
    struct chunk_map map;
    struct chunk_encoding encoding;
    size_t stored_bytes, plain_bytes; /* of a call's two buffers */
};

/* One call of read_frames. */
struct call {
    const struct chunk_source *source;
    struct range rows;
    unsigned char *stored, *plain;
};

/* What a call wants of one chunk. */
struct part {
    struct chunk_place place;
    const size_t *frames;
    size_t count;
    struct range rows, columns;
    unsigned char *samples; /* where its first pixel goes */
};

size_t chunk_map_count(struct chunk_map *map)
{
    size_t count = 1;
    for (int axis = 0; axis < AXES; axis++) {
        map->counts[axis] = size_divide_up(map->sizes[axis], size_max(map->chunk[axis], 1));
        count *= map->counts[axis];
    }
    return count;
}

bool chunk_map_check_frame(const struct chunk_map *map, const char *title, size_t frame,
                           struct error *error)
{
    const size_t count = map->counts[ROW_AXIS] * map->counts[COLUMN_AXIS];
    const struct chunk_place *places = &map->places[frame / map->chunk[FRAME_AXIS] * count];
    for (size_t index = 0; index < count; index++)
        if (places[index].bytes == 0)
            return BAD_INPUT(error, "frame %zu of %s was never written, or only in part", frame,
                             title);
    return true;
}

/* These two loops become vector code only where the size is a constant. */
#define WITH_CONSTANT_SIZE(size, function, ...)                                                    \
    ((size) == 2   ? function(2, __VA_ARGS__)                                                      \
     : (size) == 4 ? function(4, __VA_ARGS__)                                                      \
                   : function(size, __VA_ARGS__))

/* A shuffled chunk holds the first bytes of all its samples, then the second bytes, and so on. */
static inline void unshuffle(size_t size, unsigned char *restrict samples,
                             const unsigned char *restrict planes, size_t plane_bytes, size_t count)
{
    for (size_t sample = 0; sample < count; sample++)
        for (size_t byte = 0; byte < size; byte++)
            samples[sample * size + byte] = planes[byte * plane_bytes + sample];
}

static inline void swap_bytes(size_t size, unsigned char *samples, size_t count)
{
    for (unsigned char *sample = samples; sample < samples + count * size; sample += size) {
        for (size_t byte = 0; byte < size / 2; byte++) {
            const unsigned char low = sample[byte];
            sample[byte] = sample[size - 1 - byte];
            sample[size - 1 - byte] = low;
        }
    }
}

/* The index in its chunk of the first sample that a part wants of one frame. */
static size_t first_sample(const struct chunk_map *map, const struct part *part, size_t item)
{
    const size_t frame = part->frames[item] % map->chunk[FRAME_AXIS];
    const size_t row = part->rows.begin % map->chunk[ROW_AXIS];
    return (frame * map->chunk[ROW_AXIS] + row) * map->chunk[COLUMN_AXIS];
}

static unsigned char *destination(const struct call *call, const struct part *part, size_t item,
                                  size_t row)
{
    const size_t row_bytes =
        call->source->map.sizes[COLUMN_AXIS] * call->source->encoding.sample_bytes;
    return part->samples + (item * range_length(call->rows) + row) * row_bytes;
}

/* Copies a frame's rows out of call->plain, where they start at sample `first`. */
static void copy_rows(const struct call *call, const struct part *part, size_t item, size_t first,
                      bool shuffled)
{
    const struct chunk_map *map = &call->source->map;
    const size_t size = call->source->encoding.sample_bytes, width = range_length(part->columns);
    for (size_t row = 0; row < range_length(part->rows); row++) {
        unsigned char *samples = destination(call, part, item, row);
        const size_t at = first + row * map->chunk[COLUMN_AXIS];
        if (shuffled)
            WITH_CONSTANT_SIZE(size, unshuffle, samples, call->plain + at, chunk_map_values(map),
                               width);
        else
            memcpy(samples, call->plain + at * size, width * size);
    }
}

static bool read_plain(const struct call *call, const struct part *part, struct error *error)
{
    const struct chunk_map *map = &call->source->map;
    const size_t size = call->source->encoding.sample_bytes;
    const bool whole_rows = map->chunk[COLUMN_AXIS] == map->sizes[COLUMN_AXIS];
    for (size_t item = 0; item < part->count; item++) {
        if (!input_file_read(call->source->file,
                             whole_rows ? destination(call, part, item, 0) : call->plain,
                             range_length(part->rows) * map->chunk[COLUMN_AXIS] * size,
                             part->place.offset + first_sample(map, part, item) * size, error))
            return false;
        if (!whole_rows)
            copy_rows(call, part, item, 0, false);
    }
    return true;
}

static bool inflate_chunk(const struct call *call, const struct part *part, void *plain,
                          struct error *error)
{
    const struct chunk_source *source = call->source;
    return input_file_read(source->file, call->stored, part->place.bytes, part->place.offset,
                           error) &&
           (codec_inflate(source->encoding.codec, (struct bytes){call->stored, part->place.bytes},
                          (struct bytes){plain, source->plain_bytes}) == source->plain_bytes ||
            BAD_INPUT(error, "frame %zu of %s is damaged: it does not inflate", part->frames[0],
                      source->title));
}

/* Whether the chunk, as it is, is a stretch of the caller's buffer. */
static bool fills_in_place(const struct call *call, const struct part *part)
{
    const struct chunk_map *map = &call->source->map;
    return map->chunk[COLUMN_AXIS] == map->sizes[COLUMN_AXIS] &&
           range_length(part->rows) == map->chunk[ROW_AXIS] &&
           part->count == map->chunk[FRAME_AXIS] &&
           (part->count == 1 || range_length(call->rows) == map->chunk[ROW_AXIS]);
}

static bool read_part(const struct call *call, const struct part *part, struct error *error)
{
    const struct chunk_source *source = call->source;
    const bool shuffled = source->encoding.shuffle & ~part->place.skipped_filters;
    const bool compressed = source->encoding.compression & ~part->place.skipped_filters;
    if (!shuffled && !compressed)
        return read_plain(call, part, error);
    if (!shuffled && fills_in_place(call, part))
        return inflate_chunk(call, part, part->samples, error);
    if (compressed ? !inflate_chunk(call, part, call->plain, error)
                   : !input_file_read(source->file, call->plain, source->plain_bytes,
                                      part->place.offset, error))
        return false;
    for (size_t item = 0; item < part->count; item++)
        copy_rows(call, part, item, first_sample(&source->map, part, item), shuffled);
    return true;
}

/* Reads frames that share their chunks. */
static bool read_layer(const struct call *call, const size_t *frames, size_t count,
                       unsigned char *samples, struct error *error)
{
    const struct chunk_map *map = &call->source->map;
    const size_t size = call->source->encoding.sample_bytes, width = map->sizes[COLUMN_AXIS];
    const size_t height = map->chunk[ROW_AXIS], layer = frames[0] / map->chunk[FRAME_AXIS];
    struct part part = {.frames = frames, .count = count};
    for (size_t band = call->rows.begin / height; band * height < call->rows.end; band++) {
        part.rows = range_overlap(call->rows, (struct range){band * height, (band + 1) * height});
        const size_t first = (layer * map->counts[ROW_AXIS] + band) * map->counts[COLUMN_AXIS];
        for (size_t tile = 0; tile < map->counts[COLUMN_AXIS]; tile++) {
            part.place = map->places[first + tile];
            part.columns = range_piece((struct range){0, width}, tile, map->chunk[COLUMN_AXIS]);
            part.samples =
                samples +
                ((part.rows.begin - call->rows.begin) * width + part.columns.begin) * size;
            if (!read_part(call, &part, error))
                return false;
        }
    }
    if (call->source->encoding.swapped)
        WITH_CONSTANT_SIZE(size, swap_bytes, samples, count * range_length(call->rows) * width);
    return true;
}

static bool read_frames(struct frame_source *base, const size_t *frames, size_t count,
                        struct range rows, void *samples, struct error *error)
{
    const struct chunk_source *source = (const struct chunk_source *)base;
    const size_t depth = source->map.chunk[FRAME_AXIS];
    const size_t frame_bytes =
        range_length(rows) * source->map.sizes[COLUMN_AXIS] * source->encoding.sample_bytes;
    unsigned char *buffers =
        memory_alloc_aligned(source->plain_bytes + source->stored_bytes, error);
    if (!buffers)
        return false;
    const struct call call = {source, rows, buffers + source->plain_bytes, buffers};
    bool ok = true;
    for (size_t begin = 0, end = 0; ok && begin < count; begin = end) {
        while (end < count && frames[end] / depth == frames[begin] / depth)
            end++;
        ok = read_layer(&call, frames + begin, end - begin,
                        (unsigned char *)samples + begin * frame_bytes, error);
    }
    free(buffers);
    return input_file_check(source->file, error) && ok;
}

static bool check_frame(const struct frame_source *base, size_t frame, struct error *error)
{
    const struct chunk_source *source = (const struct chunk_source *)base;
    return chunk_map_check_frame(&source->map, source->title, frame, error);
}

static void destroy(struct frame_source *base)
{
    struct chunk_source *source = (struct chunk_source *)base;
    input_file_close(source->file);
    free(source->map.places);
    free(source->title);
    free(source);
}

static void size_buffers(struct chunk_source *source)
{
    struct chunk_map *map = &source->map;
    const struct chunk_encoding *encoding = &source->encoding;
    const size_t chunk_bytes = chunk_map_values(map) * encoding->sample_bytes;
    if (encoding->compression || encoding->shuffle) {
        frame_source_set_grain(&source->base, map->chunk[FRAME_AXIS], map->chunk[ROW_AXIS]);
        source->plain_bytes = chunk_bytes;
    } else if (map->chunk[COLUMN_AXIS] != map->sizes[COLUMN_AXIS]) {
        source->plain_bytes = chunk_bytes / map->chunk[FRAME_AXIS];
    }
    const size_t chunks = chunk_map_count(map);
    for (size_t index = 0; encoding->compression && index < chunks; index++)
        source->stored_bytes = size_max(source->stored_bytes, map->places[index].bytes);
    source->base.reader_bytes =
        source->stored_bytes + source->plain_bytes + codec_work_bytes(encoding->codec, chunk_bytes);
}

struct frame_source *chunk_source_create(struct input_file *file, const char *title,
                                         struct chunk_map map, struct chunk_encoding encoding,
                                         struct error *error)
{
    static const struct frame_source_methods methods = {check_frame, read_frames, destroy};
    char *own_title = memory_printf(error, "%s", title);
    struct chunk_source *source = own_title ? memory_alloc(1, sizeof *source, error) : NULL;
    if (!source) {
        input_file_close(file);
        free(map.places);
        free(own_title);
        return NULL;
    }
    *source = (struct chunk_source){frame_source_start(&methods), file, own_title, map,
                                    .encoding = encoding};
    size_buffers(source);
    return &source->base;
}
