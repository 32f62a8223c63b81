/* What a PLY file says of itself, and the lines in which it does. */
#pragma once

#include "base/error.h"
#include "formula/sample.h"

#include <stdio.h>

enum { PLY_NAME_BYTES = 64 };

enum ply_format { PLY_NO_FORMAT, PLY_ASCII, PLY_LITTLE_ENDIAN, PLY_BIG_ENDIAN };

/* The first six are in the order of a point's numbers. */
enum ply_role {
    PLY_X,
    PLY_Y,
    PLY_Z,
    PLY_RED,
    PLY_GREEN,
    PLY_BLUE,
    PLY_GREY,
    PLY_R,
    PLY_G,
    PLY_B,
    PLY_UNUSED
};

struct ply_property {
    enum ply_role role;
    enum sample_type type, length_type;
    bool is_list;
};

struct ply_element {
    char name[PLY_NAME_BYTES];
    size_t count;
    bool is_vertex;
    size_t first_property, property_count;
};

struct ply {
    FILE *file;
    char *line; /* the last one read, without its ending */
    size_t line_capacity, line_number;
    bool at_end;       /* there was no line left to read */
    bool bare_returns; /* lines end in CR alone, so an LF after the header is data */
    enum ply_format format;
    struct ply_element *elements;
    size_t element_count, element_capacity;
    struct ply_property *properties;
    size_t property_count, property_capacity;
    bool has_role[PLY_UNUSED];
    enum sample_type role_types[PLY_UNUSED];
};

/* Reads the header, which then has vertices with x, y and z. Close it even on failure. */
bool ply_open(struct ply *ply, FILE *file, struct error *error);
void ply_close(struct ply *ply);

/* Reads the next line that is not blank. */
bool ply_next_line(struct ply *ply, struct error *error);

/* Cuts the next word off a line; "" at its end. */
char *ply_next_word(char **rest);
