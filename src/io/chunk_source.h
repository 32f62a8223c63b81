/* Frames that lie in a file as equal boxes: HDF5's chunks, TIFF's strips and tiles, EDF's frames.
 * They are read straight from the file, with no lock, and unless compressed by the rows needed. */
#pragma once

#include "io/codec.h"
#include "io/frame_source.h"
#include "io/input_file.h"

#include <stdint.h>

enum { FRAME_AXIS, ROW_AXIS, COLUMN_AXIS, AXES };

struct chunk_place {
    size_t offset;
    uint32_t bytes;           /* 0 if the chunk was never written; exact only if it is compressed */
    uint32_t skipped_filters; /* a bit for each */
};

struct chunk_map {
    size_t sizes[AXES], chunk[AXES], counts[AXES];
    struct chunk_place *places; /* the owner frees them */
};

static inline size_t chunk_map_values(const struct chunk_map *map)
{
    return map->chunk[FRAME_AXIS] * map->chunk[ROW_AXIS] * map->chunk[COLUMN_AXIS];
}

/* Sets the counts from the sizes and the chunk, and returns their product. */
size_t chunk_map_count(struct chunk_map *map);

/* `title` names the frames in messages. */
bool chunk_map_check_frame(const struct chunk_map *map, const char *title, size_t frame,
                           struct error *error);

struct chunk_encoding {
    uint32_t shuffle, compression; /* as bits of chunk_place.skipped_filters; 0 where not used */
    struct codec codec;
    size_t sample_bytes;
    bool swapped; /* the byte order is not this machine's */
};

/* Takes over the file and the map's places, even on failure. */
struct frame_source *chunk_source_create(struct input_file *file, const char *title,
                                         struct chunk_map map, struct chunk_encoding encoding,
                                         struct error *error);
