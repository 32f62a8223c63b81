#include "io/ply.h"

#include "base/memory.h"
#include "io/ply_header.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* So that a field stays within a float's range. */
static const double MOST_COLOUR = 1e9;

/* Computed colours stray a little past their range. */
static const double LEAST_COLOUR = -1e-3, MOST_OF_UNIT_RANGE = 2;

static const double LONGEST_LIST = 0x1p32;

struct reader {
    struct ply ply;
    char *rest; /* of an ASCII line */
    size_t capacity;
};

static bool refuse_end(const struct reader *reader, struct error *error)
{
    return BAD_INPUT(error, "%s",
                     ferror(reader->ply.file) ? strerror(errno) : "the file is cut off");
}

#define DECODE(tag, type, name)                                                                    \
    case tag: {                                                                                    \
        type value;                                                                                \
        memcpy(&value, bytes, sizeof value);                                                       \
        return (double)value;                                                                      \
    }

static double decode(const unsigned char *bytes, enum sample_type type)
{
    switch (type) {
        SAMPLE_TYPES(DECODE)
    }
    return NAN;
}

static bool read_binary(struct reader *reader, enum sample_type type, double *value,
                        struct error *error)
{
    const bool swapped =
        (reader->ply.format == PLY_BIG_ENDIAN) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    const size_t size = sample_size(type);
    unsigned char bytes[sizeof(double)] = {0};
    for (size_t i = 0; i < size; i++) {
        const int byte = getc_unlocked(reader->ply.file);
        if (byte == EOF)
            return refuse_end(reader, error);
        bytes[swapped ? size - 1 - i : i] = (unsigned char)byte;
    }
    if (value)
        *value = decode(bytes, type);
    return true;
}

/* Skips the value if `value` is NULL. Text keeps all its digits, whatever its type. */
static bool read_value(struct reader *reader, enum sample_type type, double *value,
                       struct error *error)
{
    if (reader->ply.format != PLY_ASCII)
        return read_binary(reader, type, value, error);
    char *word = ply_next_word(&reader->rest), *end;
    if (!*word)
        return feof(reader->ply.file)
                   ? refuse_end(reader, error)
                   : BAD_INPUT(error, "the line has fewer values than the header declares");
    if (!value)
        return true;
    *value = strtod(word, &end);
    if (*end && !*reader->rest && feof(reader->ply.file))
        return refuse_end(reader, error);
    return !*end || BAD_INPUT(error, "\"%.40s\" is not a number%s", word,
                              *end == ',' ? "; PLY has decimal points, and no commas" : "");
}

static bool skip_list(struct reader *reader, const struct ply_property *list, struct error *error)
{
    double length;
    if (!read_value(reader, list->length_type, &length, error))
        return false;
    if (!(length >= 0 && length < LONGEST_LIST && length == floor(length)))
        return BAD_INPUT(error, "a list cannot have %g items", length);
    for (size_t i = 0; i < (size_t)length; i++)
        if (!read_value(reader, list->type, NULL, error))
            return false;
    return true;
}

/* `values` has a place for each role. */
static bool read_item(struct reader *reader, const struct ply_element *element, double *values,
                      struct error *error)
{
    struct ply *ply = &reader->ply;
    const bool is_text = ply->format == PLY_ASCII;
    if (is_text && !ply_next_line(ply, error))
        return false;
    reader->rest = ply->line;
    for (size_t i = 0; i < element->property_count; i++) {
        const struct ply_property *property = &ply->properties[element->first_property + i];
        double *value = property->role == PLY_UNUSED ? NULL : &values[property->role];
        if (!(property->is_list ? skip_list(reader, property, error)
                                : read_value(reader, property->type, value, error)))
            return false;
    }
    return !is_text || !*ply_next_word(&reader->rest) ||
           BAD_INPUT(error, "the line has more values than the header declares");
}

/* Red alone is a grey too, but r alone may be a radius. */
static enum ply_role role_of_colour(const struct ply *ply, size_t colour)
{
    const bool *has = ply->has_role;
    if (has[PLY_RED])
        return has[PLY_GREEN] ? (enum ply_role)(PLY_RED + colour) : PLY_RED;
    return has[PLY_R] && has[PLY_G] && has[PLY_B] ? (enum ply_role)(PLY_R + colour) : PLY_GREY;
}

static bool add_point(struct reader *reader, const double *values, struct cloud *cloud,
                      struct error *error)
{
    struct point point;
    for (size_t i = 0; i < COLOURS; i++) {
        const enum ply_role role = role_of_colour(&reader->ply, i);
        point.place[i] = values[PLY_X + i];
        point.amplitudes[i] = reader->ply.has_role[role] ? values[role] : UINT8_MAX;
        if (!isfinite(point.place[i]))
            return BAD_INPUT(error, "%c is %s; remove that point", "xyz"[i],
                             isnan(point.place[i]) ? "NaN" : "infinite");
        if (!(point.amplitudes[i] >= LEAST_COLOUR && point.amplitudes[i] <= MOST_COLOUR))
            return BAD_INPUT(error, "a colour cannot be %g", point.amplitudes[i]);
        point.amplitudes[i] = fmax(point.amplitudes[i], 0);
    }
    struct point *grown =
        memory_grow(cloud->points, &reader->capacity, cloud->count + 1, sizeof point, error);
    if (grown) {
        cloud->points = grown;
        grown[cloud->count++] = point;
    }
    return grown;
}

static bool read_element(struct reader *reader, const struct ply_element *element,
                         struct cloud *cloud, struct error *error)
{
    for (size_t item = 0; element->property_count > 0 && item < element->count; item++) {
        double values[PLY_UNUSED] = {0};
        if (read_item(reader, element, values, error) &&
            (!element->is_vertex || add_point(reader, values, cloud, error)))
            continue;
        error_prefix(error, "%s %zu of %zu", element->name, item, element->count);
        if (reader->ply.format == PLY_ASCII)
            error_prefix(error, "line %zu", reader->ply.line_number);
        return false;
    }
    return true;
}

/* A count that is too low would quietly drop points. */
static bool check_end(FILE *file, struct error *error)
{
    int byte;
    do
        byte = getc_unlocked(file);
    while (isspace(byte));
    return byte == EOF ||
           BAD_INPUT(error, "more data follows what the header declares; check its counts");
}

/* The colour that is amplitude 1. Floats run up to 1 in some programs, and to 255 in others. */
static double full_colour(const struct ply *ply, const struct cloud *cloud)
{
    const enum ply_role role = role_of_colour(ply, 0);
    const enum sample_type type = ply->has_role[role] ? ply->role_types[role] : SAMPLE_UINT8;
    if (type != SAMPLE_FLOAT32 && type != SAMPLE_FLOAT64)
        return type == SAMPLE_UINT16 ? UINT16_MAX : UINT8_MAX;
    for (size_t i = 0; i < cloud->count * COLOURS; i++)
        if (cloud->points[i / COLOURS].amplitudes[i % COLOURS] > MOST_OF_UNIT_RANGE)
            return UINT8_MAX;
    return 1;
}

bool ply_read_stream(FILE *file, struct cloud *cloud, struct error *error)
{
    *cloud = (struct cloud){0};
    struct reader reader = {0};
    bool ok = ply_open(&reader.ply, file, error);
    for (size_t i = 0; ok && i < reader.ply.element_count; i++)
        ok = read_element(&reader, &reader.ply.elements[i], cloud, error);
    ok = ok && check_end(file, error);
    const double full = full_colour(&reader.ply, cloud);
    for (size_t i = 0; i < cloud->count * COLOURS; i++)
        cloud->points[i / COLOURS].amplitudes[i % COLOURS] /= full;
    ply_close(&reader.ply);
    return ok;
}

bool ply_read(const char *path, struct cloud *cloud, struct error *error)
{
    *cloud = (struct cloud){0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return BAD_INPUT(error, "cannot open %s: %s", path, strerror(errno));
    const bool ok = ply_read_stream(file, cloud, error);
    fclose(file);
    if (!ok)
        error_prefix(error, "%s", path);
    return ok;
}
