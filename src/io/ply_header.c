#include "io/ply_header.h"

#include "base/memory.h"
#include "base/name.h"
#include "base/sizes.h"
#include "hologram/cloud.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_LINE MIB
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static void finish_return(struct ply *ply)
{
    const int next = ply->bare_returns ? EOF : getc_unlocked(ply->file);
    if (next == '\n')
        return;
    ungetc(next, ply->file);
    ply->bare_returns |= ply->line_number == 1;
}

static bool read_line(struct ply *ply, struct error *error)
{
    ply->line_number++;
    for (size_t length = 0; length < LONGEST_LINE; length++) {
        if (length == ply->line_capacity) {
            char *grown = memory_grow(ply->line, &ply->line_capacity, length + 1, 1, error);
            if (!grown)
                return false;
            ply->line = grown;
        }
        const int letter = getc_unlocked(ply->file);
        if (letter == 0)
            break;
        const bool ends = letter == EOF || letter == '\n' || letter == '\r';
        ply->line[length] = (char)(ends ? 0 : letter);
        if (letter == '\r')
            finish_return(ply);
        if (ends) {
            ply->at_end = letter == EOF && length == 0;
            return !ferror(ply->file) || BAD_INPUT(error, "%s", strerror(errno));
        }
    }
    return BAD_INPUT(error, "line %zu is not plain text, as a PLY header and ASCII data must be",
                     ply->line_number);
}

bool ply_next_line(struct ply *ply, struct error *error)
{
    do {
        if (!read_line(ply, error))
            return false;
    } while (!ply->at_end && !ply->line[strspn(ply->line, BLANKS)]);
    return true;
}

char *ply_next_word(char **rest)
{
    char *word = *rest + strspn(*rest, BLANKS), *end = word + strcspn(word, BLANKS);
    *rest = end + (*end != 0);
    *end = 0;
    return word;
}

/* The index of the spellings that hold a word, or their count. */
static size_t find_word(const char *word, const char *const *spellings, size_t count)
{
    size_t index = 0;
    while (index < count && !(spellings[index] && name_is_among(word, spellings[index])))
        index++;
    return index;
}

static bool read_type(const char *word, enum sample_type *type, struct error *error)
{
    static const char *const spellings[] = {
        [SAMPLE_INT8] = "|char|int8|",        [SAMPLE_UINT8] = "|uchar|uint8|",
        [SAMPLE_INT16] = "|short|int16|",     [SAMPLE_UINT16] = "|ushort|uint16|",
        [SAMPLE_INT32] = "|int|int32|",       [SAMPLE_UINT32] = "|uint|uint32|",
        [SAMPLE_INT64] = "|int64|",           [SAMPLE_UINT64] = "|uint64|",
        [SAMPLE_FLOAT32] = "|float|float32|", [SAMPLE_FLOAT64] = "|double|float64|",
    };
    *type = (enum sample_type)find_word(word, spellings, LENGTH_OF(spellings));
    return *type < LENGTH_OF(spellings) || BAD_INPUT(error, "unknown type \"%.40s\"", word);
}

static bool read_format(struct ply *ply, char *rest, struct error *error)
{
    static const char *const spellings[] = {NULL, "|ascii|", "|binary_little_endian|",
                                            "|binary_big_endian|"};
    const char *word = ply_next_word(&rest);
    ply->format = (enum ply_format)find_word(word, spellings, LENGTH_OF(spellings));
    return ply->format < LENGTH_OF(spellings) || BAD_INPUT(error, "unknown format \"%.40s\"", word);
}

static const struct ply_element *find_vertices(const struct ply *ply)
{
    for (size_t i = 0; i < ply->element_count; i++)
        if (ply->elements[i].is_vertex)
            return &ply->elements[i];
    return NULL;
}

static bool read_element(struct ply *ply, char *rest, struct error *error)
{
    const char *name = ply_next_word(&rest), *count = ply_next_word(&rest);
    if (!*count || count[strspn(count, "0123456789")] || *ply_next_word(&rest))
        return BAD_INPUT(error, "expected \"element NAME COUNT\", with a whole number");
    struct ply_element element = {.count = strtoul(count, NULL, 10),
                                  .is_vertex = name_is_among(name, "|vertex|"),
                                  .first_property = ply->property_count};
    snprintf(element.name, sizeof element.name, "%s", name);
    if (element.is_vertex && find_vertices(ply))
        return BAD_INPUT(error, "the vertices are declared twice");
    struct ply_element *grown = memory_grow(ply->elements, &ply->element_capacity,
                                            ply->element_count + 1, sizeof *grown, error);
    if (grown) {
        ply->elements = grown;
        grown[ply->element_count++] = element;
    }
    return grown;
}

static bool assign_role(struct ply *ply, struct ply_property *property, const char *name,
                        struct error *error)
{
    static const char *const spellings[PLY_UNUSED] = {"|x|",
                                                      "|y|",
                                                      "|z|",
                                                      "|red|diffuse_red|",
                                                      "|green|diffuse_green|",
                                                      "|blue|diffuse_blue|",
                                                      "|gray|grey|",
                                                      "|r|",
                                                      "|g|",
                                                      "|b|"};
    const enum ply_role role = (enum ply_role)find_word(name, spellings, PLY_UNUSED);
    if (role == PLY_UNUSED)
        return true;
    if (property->is_list || ply->has_role[role])
        return BAD_INPUT(error, "a vertex must have just one number for %s", name);
    property->role = role;
    ply->has_role[role] = true;
    ply->role_types[role] = property->type;
    return true;
}

static bool read_property(struct ply *ply, char *rest, struct error *error)
{
    if (ply->element_count == 0)
        return BAD_INPUT(error, "a property comes before any element");
    struct ply_element *element = &ply->elements[ply->element_count - 1];
    const char *word = ply_next_word(&rest);
    struct ply_property property = {PLY_UNUSED, .is_list = name_is_among(word, "|list|")};
    if (property.is_list && !read_type(ply_next_word(&rest), &property.length_type, error))
        return false;
    if (!read_type(property.is_list ? ply_next_word(&rest) : word, &property.type, error))
        return false;
    const char *name = ply_next_word(&rest);
    if (!*name)
        return BAD_INPUT(error, "the property has no name");
    if (element->is_vertex && !assign_role(ply, &property, name, error))
        return false;
    struct ply_property *grown = memory_grow(ply->properties, &ply->property_capacity,
                                             ply->property_count + 1, sizeof *grown, error);
    if (grown) {
        ply->properties = grown;
        grown[ply->property_count++] = property;
        element->property_count++;
    }
    return grown;
}

static bool read_declaration(struct ply *ply, const char *keyword, char *rest, struct error *error)
{
    if (name_is_among(keyword, "|format|"))
        return read_format(ply, rest, error);
    if (name_is_among(keyword, "|element|"))
        return read_element(ply, rest, error);
    if (name_is_among(keyword, "|property|"))
        return read_property(ply, rest, error);
    return name_is_among(keyword, "|comment|obj_info|") ||
           BAD_INPUT(error,
                     "expected format, element, property, comment or end_header, not \"%.40s\"",
                     keyword);
}

static bool check_header(const struct ply *ply, struct error *error)
{
    const struct ply_element *vertices = find_vertices(ply);
    const bool *has = ply->has_role;
    if (ply->format == PLY_NO_FORMAT)
        return BAD_INPUT(error, "the header names no format");
    if (!vertices || vertices->count == 0)
        return BAD_INPUT(error, "the cloud is empty: the header declares no vertex");
    if (vertices->count > MAX_POINTS)
        return BAD_INPUT(error, "a cloud may have %zu points at most", MAX_POINTS);
    for (size_t axis = PLY_X; axis <= PLY_Z; axis++)
        if (!has[axis])
            return BAD_INPUT(error, "the vertices have no property %c", "xyz"[axis]);
    return (has[PLY_GREEN] == has[PLY_BLUE] && has[PLY_RED] >= has[PLY_GREEN]) ||
           BAD_INPUT(error, "the vertices have only some of red, green and blue");
}

bool ply_open(struct ply *ply, FILE *file, struct error *error)
{
    *ply = (struct ply){.file = file};
    if (!ply_next_line(ply, error))
        return false;
    if (ply->at_end)
        return BAD_INPUT(error, "the file is empty");
    char *rest = ply->line;
    if (!name_is_among(ply_next_word(&rest), "|ply|" BYTE_ORDER_MARK "ply|"))
        return BAD_INPUT(error, "this is not a PLY file: its first line is not \"ply\"");
    while (ply_next_line(ply, error)) {
        rest = ply->line;
        const char *keyword = ply_next_word(&rest);
        if (name_is_among(keyword, "|end_header|"))
            return check_header(ply, error);
        if (feof(file))
            return BAD_INPUT(error, "line %zu: the file is cut off before end_header",
                             ply->line_number);
        if (!read_declaration(ply, keyword, rest, error)) {
            error_prefix(error, "line %zu", ply->line_number);
            break;
        }
    }
    return false;
}

void ply_close(struct ply *ply)
{
    free(ply->line);
    free(ply->elements);
    free(ply->properties);
}
