#include "io/image_input/par_file.h"

#include "base/name.h"
#include "io/text_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COMPUTED "(computed by Python)"
#define UNSUPPORTED "changes the result, and raysum does not follow it; switch it off in the file"

/* Below it, ZEROCLIPVALUE only guards the logarithm, as the repair of bad pixels does here. */
#define HARMLESS_CLIP 0.01

struct parser {
    struct parameters *keys;
    size_t line;
    bool in_block;           /* below an `if`, a `for` or the like */
    const char *long_quotes; /* that are open, or NULL */
};

static bool is_key_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static const char *bare_value(char *value)
{
    value = text_trim(value);
    const size_t length = strlen(value);
    if (length >= 2 && strchr("'\"", *value) && strchr(value + 1, *value) == &value[length - 1]) {
        value[length - 1] = 0;
        value++;
    }
    return name_is_among(value, "|N.A.|N.A|None|") ? "" : value;
}

/* The next "=" that assigns, and neither compares nor lies in a string. */
static char *find_assignment(char *at)
{
    for (const char *start = at; *(at += strcspn(at, "='\"")); at++) {
        char *closing = *at == '=' ? NULL : strchr(at + 1, *at);
        if (closing)
            at = closing;
        else if (*at == '=' && at[1] != '=' && (at == start || !strchr("=!<>", at[-1])))
            return at;
    }
    return NULL;
}

/* As in `ANGLE_OFFSET 5` and `DO_PAGANIN: YES`, which are no Python either. */
static bool lacks_equals(const char *statement)
{
    const size_t key = strspn(statement, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    const size_t gap = strspn(statement + key, " \t:");
    const char *value = statement + key + gap;
    return memchr(statement, '_', key) && gap > 0 && *value && !strpbrk(value, "= \t");
}

/* A key is the name before an "=". Only `KEY = value` is plain, and not `if big: KEY = 1`,
 * `KEY += 1` or `KEY = OTHER = 1`. */
static bool add_statement(struct parser *parser, char *statement, struct error *error)
{
    char *start = text_trim(statement);
    if (lacks_equals(start))
        return BAD_INPUT(error, "line %zu: expected KEY = value", parser->line);
    if (!parameters_check_key(start, parser->line, error))
        return false;
    bool plain = !parser->in_block;
    for (char *equals = find_assignment(start), *next; equals; start = equals + 1, equals = next) {
        next = find_assignment(equals + 1);
        char *end = equals;
        while (end > start && strchr(" \t+-*/", end[-1]))
            end--;
        char *key = end;
        while (key > start && is_key_character(key[-1]))
            key--;
        plain = plain && !next && key == start && end + strspn(end, " \t") == equals;
        *end = 0;
        struct parameter_entry parameter = {key, plain ? bare_value(equals + 1) : COMPUTED,
                                            parser->line};
        if (!parameters_append(parser->keys, parameter, error))
            return false;
    }
    return true;
}

/* Past a string that starts at `at`; NULL if it is a long one that runs on. An odd quote, as in a
 * bare file name, is only itself. */
static char *skip_string(struct parser *parser, char *at)
{
    const char *triple = *at == '"' ? "\"\"\"" : "'''";
    if (strncmp(at, triple, strlen(triple)) != 0) {
        char *closing = strchr(at + 1, *at);
        return (closing ? closing : at) + 1;
    }
    char *closing = strstr(at + strlen(triple), triple);
    parser->long_quotes = closing ? NULL : triple;
    return closing ? closing + strlen(triple) : NULL;
}

static bool parse_line(struct parser *parser, char *line, struct error *error)
{
    if (parser->long_quotes) {
        if (strstr(line, parser->long_quotes))
            parser->long_quotes = NULL;
        return true;
    }
    if (*line && !strchr(" \t#!", *line))
        parser->in_block = false;
    for (char *at = line; at;) {
        at += strcspn(at, "'\"#!;");
        if (*at == '"' || *at == '\'') {
            at = skip_string(parser, at);
        } else if (*at == '!' && at[1] == '=') {
            at++;
        } else {
            const bool more = *at == ';';
            *at = 0;
            const bool opens_block = name_ends_in(text_trim(line), ":");
            if (!add_statement(parser, line, error))
                return false;
            parser->in_block |= opens_block;
            line = at = more ? at + 1 : NULL;
        }
    }
    return true;
}

bool par_file_parse(char *text, struct parameters *keys, struct error *error)
{
    struct parser parser = {.keys = keys, .line = 1};
    for (char *line; (line = text_next_line(&text)); parser.line++)
        if (!parse_line(&parser, line, error))
            return false;
    return true;
}

static bool is_off(const char *value)
{
    char *end;
    return name_is_among(value, "|NO|False|") || (strtod(value, &end) == 0 && !*end);
}

bool par_file_switch(const struct parameters *keys, const char *key, bool *on, struct error *error)
{
    const struct parameter_entry *parameter = parameters_find(keys, key);
    if (!parameter)
        return true;
    *on = name_is_among(parameter->value, "|YES|True|1|");
    return *on || is_off(parameter->value) || BAD_PARAMETER(parameter, "is not YES or NO", error);
}

bool par_file_has_option(const struct parameters *keys, const char *option, char letter)
{
    const char *at = strstr(parameters_text(keys, "OPTIONS", ""), option);
    return at && at[strlen(option) + strspn(at + strlen(option), "'\": \t")] == letter;
}

/* PyHST has hundreds of keys, and most only tune a step that a DO_ key switches on. */
static bool changes_result(const struct parameter_entry *parameter)
{
    static const char *const steps =
        "|DOUBLEFFCORRECTION|ONECLIPVALUE|CONICITY|CONICITY_FAN|DXPERPROJ|DZPERPROJ|MULTIFRAME|"
        "ITERATIVE_CORRECTIONS|FBFILTER|DISTORSION_FILE|BH_LUT_FILE|CURRENT_NAME|"
        "IGNORE_FILE|SUMRULE|RECONSTRUCT_FROM_SINOGRAMS|CORRECT_SPIKES_THRESHOLD|STRAIGHTEN_SINOS|"
        "FLUO_SINO|";
    static const char *const harmless =
        "|DO_PROJECTION_MEAN|DO_PROJECTION_MEDIAN|DO_OUTPUT_PAGANIN|DO_HISTOGRAM|"
        "DO_PRECONDITION|";
    if (strcasecmp(parameter->key, "ZEROCLIPVALUE") == 0)
        return strtod(parameter->value, NULL) > HARMLESS_CLIP;
    return !is_off(parameter->value) && (name_is_among(parameter->key, steps) ||
                                         (strncasecmp(parameter->key, "DO_", strlen("DO_")) == 0 &&
                                          !name_is_among(parameter->key, harmless)));
}

bool par_file_check_support(const struct parameters *keys, struct error *error)
{
    for (size_t item = 0; item < keys->count; item++) {
        const struct parameter_entry *parameter = &keys->items[item];
        if (changes_result(parameter) && parameters_find(keys, parameter->key) == parameter)
            return BAD_PARAMETER(parameter, UNSUPPORTED, error);
    }
    return !par_file_has_option(keys, "padding", '0') ||
           BAD_PARAMETER(parameters_find(keys, "OPTIONS"),
                         "pads with zeros, and raysum with the edges; set 'padding':'E'", error);
}
