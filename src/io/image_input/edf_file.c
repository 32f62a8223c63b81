/* The ESRF Data Format: blocks of a text header in braces, each followed by its pixels. */
#include "io/image_input/image_file.h"

#include "base/memory.h"
#include "base/name.h"
#include "io/image_input/parameters.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define USUAL_HEADER_BYTES (4 * KIB)
#define MAX_HEADER_BYTES MIB
#define MAX_DATA_BYTES ((size_t)1 << 52)
#define BLANKS " \t\r\n"

enum { PADDED_TO = 512 };

struct block {
    struct stack_shape shape;
    bool swapped;
    size_t header_bytes, data_bytes;
};

static bool read_type(const struct parameters *entries, enum sample_type *type, struct error *error)
{
    static const char *const spellings[] = {
        [SAMPLE_UINT8] = "|UnsignedByte|UnsignedChar|Unsigned8|",
        [SAMPLE_INT8] = "|SignedByte|SignedChar|Signed8|",
        [SAMPLE_UINT16] = "|UnsignedShort|UnsignedShortInteger|Unsigned16|",
        [SAMPLE_INT16] = "|SignedShort|SignedShortInteger|Signed16|",
        [SAMPLE_UINT32] = "|UnsignedInteger|UnsignedLong|Unsigned32|",
        [SAMPLE_INT32] = "|SignedInteger|SignedLong|Signed32|",
        [SAMPLE_UINT64] = "|Unsigned64|",
        [SAMPLE_INT64] = "|Signed64|",
        [SAMPLE_FLOAT32] = "|FloatValue|Float|FloatIEEE32|Float32|",
        [SAMPLE_FLOAT64] = "|DoubleValue|Double|FloatIEEE64|DoubleIEEE64|",
    };
    for (*type = 0; *type < LENGTH_OF(spellings); ++*type)
        if (name_is_among(parameters_text(entries, "DataType", ""), spellings[*type]))
            return true;
    return parameters_require(entries, "DataType", error) &&
           BAD_PARAMETER(parameters_find(entries, "DataType"), "is no known type", error);
}

/* Readers disagree on the default, so there is none here. */
static bool read_order(const struct parameters *entries, struct block *block, struct error *error)
{
    if (sample_size(block->shape.type) == 1)
        return true;
    const char *order = parameters_text(entries, "ByteOrder", "");
    const bool low_first = strcasecmp(order, "LowByteFirst") == 0;
    block->swapped = low_first != (BYTE_ORDER == LITTLE_ENDIAN);
    return low_first || strcasecmp(order, "HighByteFirst") == 0 ||
           BAD_INPUT(error, "its ByteOrder must be LowByteFirst or HighByteFirst");
}

static bool check_plain(const struct parameters *entries, struct error *error)
{
    static const char *const keys[][2] = {
        {"Compression", "|None|NoCompression|UnCompressed|NoSpecificValue|"},
        {"DataValueOffset", "|0|"},
        {"DataRasterConfiguration", "|1|"},
        {"EDF_BinaryFileName", ""},
    };
    for (size_t key = 0; key < LENGTH_OF(keys); key++) {
        const struct parameter_entry *entry = parameters_find(entries, keys[key][0]);
        if (entry && !name_is_among(entry->value, keys[key][1]))
            return BAD_PARAMETER(entry, "is not supported; save the pixels as they are", error);
    }
    return true;
}

static bool read_sizes(const struct parameters *entries, struct block *block, struct error *error)
{
    struct stack_shape *shape = &block->shape;
    shape->frames = 1;
    if (!parameters_require(entries, "Dim_1", error) ||
        !parameters_require(entries, "Dim_2", error) ||
        !parameters_whole(entries, "Dim_1", 1, MAX_COLUMNS, &shape->columns, error) ||
        !parameters_whole(entries, "Dim_2", 1, MAX_ROWS, &shape->rows, error) ||
        !parameters_whole(entries, "Dim_3", 1, MAX_VIEWS, &shape->frames, error))
        return false;
    const size_t bytes = block->data_bytes = shape->frames * shape->rows * stack_row_bytes(*shape);
    const char *key = parameters_find(entries, "EDF_BinarySize") ? "EDF_BinarySize" : "Size";
    return parameters_whole(entries, key, 0, MAX_DATA_BYTES, &block->data_bytes, error) &&
           (block->data_bytes == bytes || block->data_bytes == size_round_up(bytes, PADDED_TO) ||
            BAD_INPUT(error, "its %s is %zu, but its dimensions and type make %zu bytes", key,
                      block->data_bytes, bytes));
}

static bool parse_header(char *text, struct block *block, struct error *error)
{
    struct parameters entries = {0};
    bool ok = true;
    for (char *entry; ok && (entry = strsep(&text, ";\n"));)
        ok = parameters_add(&entries, entry, 0, error);
    ok = ok && check_plain(&entries, error) && read_type(&entries, &block->shape.type, error) &&
         read_order(&entries, block, error) && read_sizes(&entries, block, error);
    free(entries.items);
    return ok;
}

/* Cuts the text at the closing brace, and returns the header's length; 0 if it has no end. A value
 * may hold a brace, but not just before a line end. */
static size_t end_header(char *text)
{
    for (char *brace = text; (brace = strchr(brace, '}')); brace++) {
        const size_t ending = brace[1] == '\n' ? 2 : strncmp(brace, "}\r\n", 3) == 0 ? 3 : 0;
        if (ending) {
            *brace = 0;
            return (size_t)(brace - text) + ending;
        }
    }
    return 0;
}

static bool is_padding(const char *text, size_t bytes)
{
    while (bytes > 0 && strchr(BLANKS, text[bytes - 1]))
        bytes--;
    return bytes == 0;
}

/* Leaves header_bytes 0 if the header is longer than `bytes`, and the frames 0 for mere padding. */
static bool try_header(const struct input_file *file, size_t offset, size_t bytes,
                       struct block *block, struct error *error)
{
    char *text = memory_alloc(bytes + 1, 1, error);
    bool ok = text && input_file_read(file, text, bytes, offset, error);
    if (ok && offset > 0 && offset + bytes == file->bytes && bytes < PADDED_TO &&
        is_padding(text, bytes)) {
        block->header_bytes = bytes;
    } else if (ok) {
        char *brace = text + strspn(text, BLANKS);
        ok = *brace == '{' || BAD_INPUT(error, "no header starts at byte %zu", offset);
        if (ok && (block->header_bytes = end_header(text)))
            ok = parse_header(brace + 1, block, error);
    }
    free(text);
    return ok;
}

static bool read_block(const struct input_file *file, size_t offset, struct block *block,
                       struct error *error)
{
    const size_t left = file->bytes - offset;
    *block = (struct block){0};
    for (size_t bytes = USUAL_HEADER_BYTES;; bytes *= 2) {
        if (!try_header(file, offset, size_min(bytes, left), block, error))
            return false;
        if (block->header_bytes)
            return input_file_holds(file, block->data_bytes, offset + block->header_bytes) ||
                   BAD_INPUT(error, "it is cut off: %zu of its %zu bytes of pixels are there",
                             left - block->header_bytes, block->data_bytes);
        if (bytes >= size_min(left, MAX_HEADER_BYTES))
            return BAD_INPUT(error, "it is cut off or damaged: its header has no closing }");
    }
}

static bool add_block(struct raw_pages *pages, const struct block *block, size_t offset,
                      struct error *error)
{
    const struct stack_shape shape = block->shape;
    if (pages->count == 0)
        *pages = (struct raw_pages){shape, shape.rows, shape.columns, .swapped = block->swapped};
    if (!image_check_alike(shape, "it", pages->shape, "frame 0", error))
        return false;
    if (block->swapped != pages->swapped)
        return BAD_INPUT(error, "its ByteOrder is not that of frame 0");
    if (pages->count + shape.frames > MAX_VIEWS)
        return BAD_INPUT(error, "the limit is %zu frames", MAX_VIEWS);
    for (size_t frame = 0; frame < shape.frames; frame++)
        if (!raw_pages_add(pages, offset + frame * shape.rows * stack_row_bytes(shape), error))
            return false;
    pages->shape.frames = pages->count;
    return true;
}

struct stack *edf_file_open(struct input_file *file, struct error *error)
{
    struct raw_pages pages = {0};
    struct block block;
    for (size_t offset = 0; offset < file->bytes; offset += block.header_bytes + block.data_bytes) {
        if (!read_block(file, offset, &block, error) ||
            (block.shape.frames > 0 &&
             !add_block(&pages, &block, offset + block.header_bytes, error))) {
            if (pages.count > 0)
                error_prefix(error, "frame %zu", pages.count);
            free(pages.places);
            input_file_close(file);
            return NULL;
        }
    }
    return raw_pages_stack(&pages, file, error);
}
