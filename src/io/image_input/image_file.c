#include "io/image_input/image_file.h"

#include "base/memory.h"

#include <string.h>

enum { MAGIC_BYTES = 4 };

struct image_format {
    const char *name;
    struct stack *(*open)(struct input_file *file, struct error *error);
};

static const struct image_format *format_of(const struct input_file *file, struct error *error)
{
    static const struct image_format tiff = {"TIFF", tiff_file_open}, edf = {"EDF", edf_file_open};
    static const char tiff_magics[][MAGIC_BYTES + 1] = {"II*\0", "MM\0*", "II+\0", "MM\0+"};
    char magic[MAGIC_BYTES + 1] = "";
    if (!input_file_read(file, magic, MAGIC_BYTES, 0, error))
        return NULL;
    for (size_t item = 0; item < LENGTH_OF(tiff_magics); item++)
        if (memcmp(magic, tiff_magics[item], MAGIC_BYTES) == 0)
            return &tiff;
    if (magic[strspn(magic, "\r\n")] == '{')
        return &edf;
    error_set(error, STATUS_BAD_INPUT, "%s is neither a TIFF nor an EDF file", file->path);
    return NULL;
}

const char *image_file_format(const char *path)
{
    struct error ignored;
    struct input_file *file = input_file_open(path, &ignored);
    const struct image_format *format = file ? format_of(file, &ignored) : NULL;
    input_file_close(file);
    return format ? format->name : NULL;
}

struct stack *image_file_open(const char *path, struct error *error)
{
    struct input_file *file = input_file_open(path, error);
    const struct image_format *format = file ? format_of(file, error) : NULL;
    if (!format) {
        input_file_close(file);
        return NULL;
    }
    struct stack *stack = format->open(file, error);
    if (!stack)
        error_prefix(error, "%s", path);
    return stack;
}

bool image_check_alike(struct stack_shape shape, const char *name, struct stack_shape first,
                       const char *first_name, struct error *error)
{
    return (shape.rows == first.rows && shape.columns == first.columns &&
            shape.type == first.type) ||
           BAD_INPUT(error, "%s has %zu rows of %zu columns of %s, but %s has %zu of %zu of %s",
                     name, shape.rows, shape.columns, sample_name(shape.type), first_name,
                     first.rows, first.columns, sample_name(first.type));
}

bool raw_pages_add(struct raw_pages *pages, size_t offset, struct error *error)
{
    struct chunk_place *places =
        memory_grow(pages->places, &pages->capacity, pages->count + 1, sizeof *places, error);
    if (!places)
        return false;
    pages->places = places;
    places[pages->count++] = (struct chunk_place){.offset = offset, .bytes = 1};
    return true;
}

struct stack *raw_pages_stack(const struct raw_pages *pages, struct input_file *file,
                              struct error *error)
{
    const struct stack_shape shape = pages->shape;
    const struct chunk_map map = {.sizes = {shape.frames, shape.rows, shape.columns},
                                  .chunk = {1, pages->piece_rows, pages->piece_columns},
                                  .places = pages->places};
    const struct chunk_encoding encoding = {.sample_bytes = sample_size(shape.type),
                                            .swapped = pages->swapped};
    return stack_of_source(chunk_source_create(file, file->path, map, encoding, error), shape,
                           error);
}
