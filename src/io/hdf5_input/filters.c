#include "io/hdf5_input/filters.h"

/* As registered with The HDF Group. */
#define FILTERS(X)                                                                                 \
    X(LZF, 32000)                                                                                  \
    X(BLOSC, 32001)                                                                                \
    X(LZ4, 32004)                                                                                  \
    X(BITSHUFFLE, 32008)                                                                           \
    X(ZSTD, 32015)

/* Places among a filter's values. */
enum { LZF_CHUNK_BYTES = 2 };
enum { BITSHUFFLE_SAMPLE_BYTES = 2, BITSHUFFLE_BLOCK, BITSHUFFLE_INNER, MOST_VALUES };

static size_t value_at(const unsigned *values, size_t count, size_t place)
{
    return place < count ? values[place] : 0;
}

static struct codec codec_of(enum codec_kind kind, const unsigned *values, size_t count)
{
    if (kind != CODEC_BITSHUFFLE)
        return (struct codec){.kind = kind};
    enum { INNER_LZ4 = 2, INNER_ZSTD = 3 };
    const size_t inner = value_at(values, count, BITSHUFFLE_INNER);
    if (inner != 0 && inner != INNER_LZ4 && inner != INNER_ZSTD)
        return (struct codec){.kind = CODEC_NONE};
    return (struct codec){kind,
                          inner == INNER_LZ4    ? CODEC_LZ4
                          : inner == INNER_ZSTD ? CODEC_ZSTD
                                                : CODEC_NONE,
                          value_at(values, count, BITSHUFFLE_SAMPLE_BYTES),
                          value_at(values, count, BITSHUFFLE_BLOCK)};
}

/* Swaps HDF5's buffer for the inflated one. */
static size_t undo(enum codec_kind kind, size_t count, const unsigned *values, size_t bytes,
                   size_t *capacity, void **buffer)
{
    const struct codec codec = codec_of(kind, values, count);
    const struct bytes stored = {*buffer, bytes};
    const size_t room = kind == CODEC_LZF ? value_at(values, count, LZF_CHUNK_BYTES)
                                          : codec_declared_bytes(codec, stored);
    void *plain = room > 0 && room <= UINT32_MAX ? H5allocate_memory(room, false) : NULL;
    const size_t filled = plain ? codec_inflate(codec, stored, (struct bytes){plain, room}) : 0;
    H5free_memory(filled ? *buffer : plain);
    if (filled) {
        *buffer = plain;
        *capacity = room;
    }
    return filled;
}

/* HDF5 does not tell a filter which one it is. */
#define DEFINE_UNDO(name, number)                                                                  \
    static size_t undo_##name(unsigned flags, size_t count, const unsigned *values, size_t bytes,  \
                              size_t *capacity, void **buffer)                                     \
    {                                                                                              \
        return flags & H5Z_FLAG_REVERSE                                                            \
                   ? undo(CODEC_##name, count, values, bytes, capacity, buffer)                    \
                   : 0;                                                                            \
    }
FILTERS(DEFINE_UNDO)

#define TABLE_ROW(name, number) {number, CODEC_##name, #name, undo_##name},
static const struct {
    H5Z_filter_t number;
    enum codec_kind kind;
    const char *name;
    H5Z_func_t undo;
} filters[] = {FILTERS(TABLE_ROW)};

bool filters_register(void)
{
    for (size_t item = 0; item < LENGTH_OF(filters); item++)
        if (H5Zregister(&(H5Z_class2_t){.version = H5Z_CLASS_T_VERS,
                                        .id = filters[item].number,
                                        .decoder_present = true,
                                        .name = filters[item].name,
                                        .filter = filters[item].undo}) < 0)
            return false;
    return true;
}

static enum codec_kind kind_of(H5Z_filter_t number)
{
    for (size_t item = 0; item < LENGTH_OF(filters); item++)
        if (filters[item].number == number)
            return filters[item].kind;
    return number == H5Z_FILTER_DEFLATE ? CODEC_GZIP : CODEC_NONE;
}

bool filters_encoding(hid_t list, struct chunk_encoding *encoding)
{
    for (unsigned index = 0; (int)index < H5Pget_nfilters(list); index++) {
        unsigned values[MOST_VALUES];
        size_t count = MOST_VALUES;
        const H5Z_filter_t number =
            H5Pget_filter2(list, index, NULL, &count, values, 0, NULL, NULL);
        const struct codec codec = codec_of(kind_of(number), values, count);
        if (number == H5Z_FILTER_SHUFFLE && index == 0) {
            encoding->shuffle = 1U << index;
        } else if (codec.kind && !encoding->compression) {
            encoding->compression = 1U << index;
            encoding->codec = codec;
        } else {
            return false;
        }
    }
    return true;
}
