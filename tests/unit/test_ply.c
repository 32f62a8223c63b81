/* Seeded clouds are written in random layouts, and read back whole, cut off and damaged. */
#include "harness.h"

#include "base/random.h"
#include "base/sizes.h"
#include "io/ply.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SEEDS = 300, MOST_POINTS = 5, DAMAGES = 40 };
enum format { ASCII, LITTLE, BIG, FORMATS };
enum type { UCHAR, SHORT, INT, FLOAT, DOUBLE, TYPES };
enum column { X, RED = 3, NORMAL = 6, LIST, COLUMNS };

struct sample {
    struct random random;
    enum format format;
    const char *ending;
    FILE *stream;
    char *bytes;
    size_t size, last_value; /* where that starts */
    struct point points[MOST_POINTS];
    size_t count;
    enum column order[COLUMNS];
    enum type types[COLUMNS];
    bool present[COLUMNS];
};

static size_t pick(struct sample *sample, size_t choices)
{
    return (size_t)(random_uniform(&sample->random) * (double)choices);
}

static void put_value(struct sample *sample, enum type type, double value)
{
    static const size_t sizes[] = {1, 2, 4, 4, 8};
    sample->last_value = (size_t)ftell(sample->stream);
    if (sample->format == ASCII) {
        fprintf(sample->stream, "%.17g%s", value, pick(sample, 2) ? " " : " \t");
        return;
    }
    uint64_t bits = (uint64_t)(int64_t)value;
    uint32_t float_bits;
    memcpy(&float_bits, &(float){(float)value}, sizeof float_bits);
    if (type == FLOAT)
        bits = float_bits;
    if (type == DOUBLE)
        memcpy(&bits, &value, sizeof bits);
    for (size_t i = 0; i < sizes[type]; i++)
        fputc((uint8_t)(bits >> 8 * (sample->format == BIG ? sizes[type] - 1 - i : i)),
              sample->stream);
}

static void put_list(struct sample *sample, enum type type)
{
    const size_t length = pick(sample, 4);
    put_value(sample, UCHAR, (double)length);
    for (size_t i = 0; i < length; i++)
        put_value(sample, type, '\n');
}

static void end_item(struct sample *sample)
{
    if (sample->format == ASCII)
        fputs(sample->ending, sample->stream);
}

static void choose_columns(struct sample *sample)
{
    const bool coloured = pick(sample, 2);
    for (enum column column = 0; column < COLUMNS; column++) {
        const bool is_colour = column >= RED && column < NORMAL;
        const size_t place = pick(sample, column + 1);
        sample->order[column] = sample->order[place];
        sample->order[place] = column;
        sample->types[column] = is_colour ? UCHAR : (enum type)pick(sample, TYPES);
        sample->present[column] = column < RED || (is_colour ? coloured : pick(sample, 2));
    }
}

static void put_header(struct sample *sample, size_t faces_before, size_t faces_after)
{
    static const char *const formats[] = {"ascii", "binary_little_endian", "binary_big_endian"};
    static const char *const types[][2] = {{"uchar", "uint8"},
                                           {"short", "int16"},
                                           {"int", "int32"},
                                           {"float", "float32"},
                                           {"double", "float64"}};
    static const char *const names[] = {"x", "y", "z", "red", "green", "blue", "nx", "near"};
    const char *end = sample->ending;
    FILE *stream = sample->stream;
    fprintf(stream, "ply%sformat %s 1.0%scomment end_header%s", end, formats[sample->format], end,
            end);
    fprintf(stream, "element edge %zu%sproperty list uchar int x%s", faces_before, end, end);
    fprintf(stream, "obj_info any%selement vertex %zu%s", end, sample->count, end);
    for (const enum column *at = sample->order; at < sample->order + COLUMNS; at++)
        if (sample->present[*at])
            fprintf(stream, "property %s%s %s%s", *at == LIST ? "list uchar " : "",
                    types[sample->types[*at]][pick(sample, 2)], names[*at], end);
    fprintf(stream, "element face %zu%sproperty list uchar int corners%send_header%s", faces_after,
            end, end, end);
}

static void put_vertex(struct sample *sample, struct point *point)
{
    *point = (struct point){.amplitudes = {1, 1, 1}};
    for (const enum column *at = sample->order; at < sample->order + COLUMNS; at++) {
        const enum type type = sample->types[*at];
        const double whole = (double)pick(sample, 256) - (type == UCHAR ? 0 : 128);
        const double value = type == DOUBLE ? whole / 7 : type == FLOAT ? whole / 8 : whole;
        if (!sample->present[*at])
            continue;
        if (*at == LIST)
            put_list(sample, type);
        else
            put_value(sample, type, value);
        if (*at < RED)
            point->place[*at] = value;
        else if (*at < NORMAL)
            point->amplitudes[*at - RED] = value / 255;
    }
    end_item(sample);
}

static void put_faces(struct sample *sample, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put_list(sample, INT);
        end_item(sample);
    }
}

/* The caller frees the bytes. */
static void make_sample(struct sample *sample, size_t seed)
{
    static const char *const endings[] = {"\n", "\r\n", "\r"};
    *sample = (struct sample){.random = random_branch((struct random){7}, seed)};
    sample->format = (enum format)pick(sample, FORMATS);
    sample->ending = endings[pick(sample, LENGTH_OF(endings))];
    sample->count = 1 + pick(sample, MOST_POINTS);
    sample->stream = open_memstream(&sample->bytes, &sample->size);
    choose_columns(sample);
    const size_t faces_before = pick(sample, 3), faces_after = pick(sample, 3);
    put_header(sample, faces_before, faces_after);
    put_faces(sample, faces_before);
    for (size_t i = 0; i < sample->count; i++)
        put_vertex(sample, &sample->points[i]);
    put_faces(sample, faces_after);
    fclose(sample->stream);
}

static bool read_bytes(const char *bytes, size_t size, struct cloud *cloud, struct error *error)
{
    FILE *file = fmemopen((char *)bytes, size, "rb");
    const bool ok = ply_read_stream(file, cloud, error);
    fclose(file);
    return ok;
}

static bool is_refused(const char *bytes, size_t size, const char *words)
{
    struct cloud cloud;
    struct error error;
    const bool ok = read_bytes(bytes, size, &cloud, &error);
    free(cloud.points);
    return !ok && error.status == STATUS_BAD_INPUT && strstr(error.message, words);
}

TEST(ply_gives_the_same_cloud_in_any_layout)
{
    for (size_t seed = 0; seed < SEEDS; seed++) {
        struct sample sample;
        struct cloud cloud;
        struct error error;
        make_sample(&sample, seed);
        const bool ok = read_bytes(sample.bytes, sample.size, &cloud, &error);
        CU_ASSERT(cloud.count == sample.count);
        for (size_t i = 0; ok && i < size_min(cloud.count, sample.count) * COLOURS; i++) {
            const struct point *got = &cloud.points[i / COLOURS];
            const struct point *wanted = &sample.points[i / COLOURS];
            CU_ASSERT(got->place[i % COLOURS] == wanted->place[i % COLOURS]);
            CU_ASSERT(got->amplitudes[i % COLOURS] == wanted->amplitudes[i % COLOURS]);
        }
        free(cloud.points);
        free(sample.bytes);
        REQUIRE(ok);
    }
}

/* A cut within the last number of a text cannot be told from a missing line ending. */
TEST(ply_refuses_every_cut)
{
    for (size_t seed = 0; seed < SEEDS / 10; seed++) {
        struct sample sample;
        make_sample(&sample, seed);
        const size_t end = sample.format == ASCII ? sample.last_value + 1 : sample.size;
        for (size_t size = strlen("ply"); size < end; size++)
            CU_ASSERT(is_refused(sample.bytes, size, "cut off"));
        free(sample.bytes);
    }
}

TEST(ply_gives_finite_points_or_a_refusal_after_damage)
{
    for (size_t seed = 0; seed < SEEDS; seed++) {
        struct sample sample;
        make_sample(&sample, seed);
        for (size_t damage = 0; damage < DAMAGES; damage++) {
            char *byte = &sample.bytes[pick(&sample, sample.size)], kept = *byte;
            *byte = (char)pick(&sample, 256);
            struct cloud cloud;
            struct error error;
            CU_ASSERT(read_bytes(sample.bytes, sample.size, &cloud, &error)
                          ? cloud.count > 0
                          : error.status == STATUS_BAD_INPUT);
            for (size_t i = 0; i < cloud.count * COLOURS; i++)
                CU_ASSERT(isfinite(cloud.points[i / COLOURS].place[i % COLOURS]));
            free(cloud.points);
            *byte = kept;
        }
        free(sample.bytes);
    }
}

#define START "ply\nformat ascii 1.0\n"
#define PLACE "property float x\nproperty float y\nproperty float z\n"
#define ONE START "element vertex 1\n" PLACE
#define RGB(type, r, g, b)                                                                         \
    "property " type " " r "\nproperty " type " " g "\nproperty " type " " b "\n"

TEST(ply_names_the_place_and_the_cause)
{
    static const char *const cases[][2] = {
        {"\n", "the file is empty"},
        {"solid cube\n", "not a PLY file"},
        {START "element vertex 0\n" PLACE "end_header\n", "the cloud is empty"},
        {START "element vertex 99999999999999999999999\n" PLACE "end_header\n", "at most"},
        {START "element vertex 1\nproperty float x\nend_header\n", "no property y"},
        {ONE "property real w\nend_header\n", "line 7: unknown type \"real\""},
        {ONE "property uchar blue\nend_header\n", "only some of red, green and blue"},
        {ONE "end_header\n1 2 inf\n", "line 8: vertex 0 of 1: z is infinite"},
        {ONE "end_header\n1,5 2 3\n", "\"1,5\" is not a number; PLY has decimal points"},
        {ONE "end_header\n1 2\n3\n", "fewer values"},
        {ONE "end_header\n1 2 3 4\n", "more values"},
        {ONE "end_header\n1 2 3\n4 5 6\n", "more data follows"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        CU_ASSERT(is_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]));
}

TEST(ply_scales_colours_by_their_type)
{
    static const char *const fifths[] = {
        ONE "property uchar gray\nend_header\n0 0 0 51",
        ONE "property ushort red\nend_header\n0 0 0 13107",
        ONE "property float grey\nend_header\n0 0 0 0.2",
        ONE "property float grey\nend_header\n0 0 0 51",
        ONE RGB("float", "red", "green", "blue") "end_header\n0 0 0 1.0000001 -1e-8 0.2",
        ONE RGB("uchar", "r", "g", "b") "end_header\n0 0 0 255 0 51",
        ONE "property float r\nproperty uchar gray\nend_header\n0 0 0 7 51",
        ONE RGB("uchar", "r", "g", "b") "property uchar red\nend_header\n0 0 0 1 2 3 51",
    };
    for (size_t i = 0; i < LENGTH_OF(fifths); i++) {
        struct cloud cloud;
        struct error error;
        REQUIRE(read_bytes(fifths[i], strlen(fifths[i]), &cloud, &error));
        ASSERT_BELOW(fabs(cloud.points[0].amplitudes[2] - 0.2), 1e-15);
        free(cloud.points);
    }
}
