/* The grammars of option values. docs/options.md describes them for users. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { VALUE_MOST_NUMBERS = 3 };

/* An option's value as it was written, and what the record needs to know of it. */
struct value {
    char *text;  /* NULL if the option was not given */
    size_t line; /* in the config file; 0 if it is from the command line */
    bool is_path;
    double numbers[VALUE_MOST_NUMBERS];
    size_t count; /* 0 if it is not numbers */
    const char *units;
};

struct value_rule;

/* Checks value->text, stores its meaning in `field`, and fills the rest of `value`. */
typedef bool value_parser(const struct value_rule *rule, struct value *value, void *field,
                          struct error *error);

struct value_rule {
    value_parser *parse;
    size_t limit;             /* the greatest magnitude of a number */
    const char *const *words; /* the choices, then NULL; an empty one cannot be chosen */
};

/* Each with the type of its field. */
value_parser value_flag;   /* bool */
value_parser value_switch; /* struct optional_number: a flag that can also undo what a file says */
value_parser value_word;   /* an enum in the order of the rule's words */
value_parser value_text;   /* const char * */
value_parser value_path;   /* const char * */
value_parser value_darks;  /* const char *; a path, or NO_DARKS */
value_parser value_folder; /* const char *; it must exist */
value_parser value_index;  /* size_t, from 0 */
value_parser value_count;  /* size_t, from 1 */
value_parser value_positive;     /* double */
value_parser value_length;       /* double, in mm */
value_parser value_travel;       /* struct optional_number, in mm, of either sign or 0 */
value_parser value_degrees;      /* struct optional_number */
value_parser value_bytes;        /* size_t */
value_parser value_position;     /* struct optional_number */
value_parser value_center;       /* struct optional_number, not given if "auto" */
value_parser value_grid;         /* size_t[3] */
value_parser value_detector;     /* size_t[2] */
value_parser value_range;        /* struct range */
value_parser value_region;       /* struct range[2] */
value_parser value_range_list;   /* struct range_list; the caller frees its items */
value_parser value_angles;       /* struct angles_request */
value_parser value_flip;         /* unsigned, a sum of enum flip */
value_parser value_number;       /* struct optional_number, of either sign */
value_parser value_amount;       /* struct optional_number, from 0 */
value_parser value_levels;       /* struct levels */
value_parser value_word_or_path; /* struct word_or_path */
value_parser value_filter;       /* struct filter_settings */
value_parser value_split;        /* struct split_request */
value_parser value_hints;        /* const char * */
value_parser value_interval;     /* struct value_range, empty if "auto" */
value_parser value_zingers;      /* struct zinger_settings */
value_parser value_air;          /* struct air_settings */
value_parser value_polynomial;   /* struct polynomial */
value_parser value_plane;        /* size_t[2] */
value_parser value_metres;  /* struct numbers: positive lengths, at most the rule's limit of them */
value_parser value_depths;  /* struct numbers: the same, of either sign or 0 */
value_parser value_scale;   /* struct numbers: one or three */
value_parser value_offset;  /* struct numbers: two whole ones */
value_parser value_carrier; /* struct numbers: two, in degrees */

struct word_list {
    char text[256];
};

/* As in "auto, cpu or cuda". */
struct word_list value_list_words(const char *const *words);
