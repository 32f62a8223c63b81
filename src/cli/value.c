/* Values of one word or one number. */
#include "cli/value.h"

#include "cli/token.h"
#include "pipeline/settings.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Within these, a value and its reciprocal are safe in single precision. */
static const double LEAST_POSITIVE = 1e-30, MOST_POSITIVE = 1e30;
static const double LEAST_MM = 1e-9, MOST_MM = 1e6;
static const double MOST_BYTES = 0x1p60;

static bool keep_number(struct value *value, double number, const char *units)
{
    value->numbers[0] = number;
    value->count = 1;
    value->units = units;
    return true;
}

static bool find_word(const char *const *words, const char *text, unsigned *index)
{
    for (*index = 0; words[*index]; ++*index)
        if (*words[*index] && token_last(text, words[*index]))
            return true;
    return false;
}

struct word_list value_list_words(const char *const *words)
{
    struct word_list list = {""};
    for (; *words; words++) {
        if (!**words)
            continue;
        const size_t used = strlen(list.text);
        const char *joint = words[1] ? ", " : " or ";
        snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? joint : "", *words);
    }
    return list;
}

bool value_flag(const struct value_rule *rule, struct value *value, void *field,
                struct error *error)
{
    (void)rule;
    static const char *const no_then_yes[] = {"no", "yes", "false", "true", "off",
                                              "on", "0",   "1",     NULL};
    unsigned index;
    if (!find_word(no_then_yes, value->text, &index))
        return BAD_INPUT(error, "expected yes or no");
    *(bool *)field = index % 2;
    return true;
}

bool value_switch(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    bool on;
    if (!value_flag(rule, value, &on, error))
        return false;
    *(struct optional_number *)field = (struct optional_number){.given = true, .value = on};
    return true;
}

bool value_word(const struct value_rule *rule, struct value *value, void *field,
                struct error *error)
{
    return find_word(rule->words, value->text, field) ||
           BAD_INPUT(error, "expected %s", value_list_words(rule->words).text);
}

bool value_text(const struct value_rule *rule, struct value *value, void *field,
                struct error *error)
{
    (void)rule, (void)error;
    *(const char **)field = value->text;
    return true;
}

bool value_path(const struct value_rule *rule, struct value *value, void *field,
                struct error *error)
{
    value->is_path = true;
    return value_text(rule, value, field, error);
}

bool value_darks(const struct value_rule *rule, struct value *value, void *field,
                 struct error *error)
{
    double level;
    if (!scan_darks_are_level(value->text, &level))
        return (strcmp(value->text, NO_DARKS) == 0 ? value_text : value_path)(rule, value, field,
                                                                              error);
    if (level < 0 || level > MOST_POSITIVE)
        return BAD_INPUT(error, "expected a path, none, or a level from 0 to %g", MOST_POSITIVE);
    return value_text(rule, value, field, error) && keep_number(value, level, NULL);
}

bool value_folder(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    struct stat status;
    if (stat(value->text, &status) != 0 || !S_ISDIR(status.st_mode))
        return BAD_INPUT(error, "expected a folder that exists");
    return value_path(rule, value, field, error);
}

static bool parse_whole(size_t least, size_t most, struct value *value, size_t *number,
                        struct error *error)
{
    const char *cursor = value->text;
    if (!token_whole(&cursor, least, most, number) || !token_end(cursor))
        return BAD_INPUT(error, "expected a whole number from %zu to %zu", least, most);
    return keep_number(value, (double)*number, NULL);
}

bool value_index(const struct value_rule *rule, struct value *value, void *field,
                 struct error *error)
{
    return parse_whole(0, rule->limit, value, field, error);
}

bool value_count(const struct value_rule *rule, struct value *value, void *field,
                 struct error *error)
{
    return parse_whole(1, rule->limit, value, field, error);
}

bool value_positive(const struct value_rule *rule, struct value *value, void *field,
                    struct error *error)
{
    (void)rule;
    double *number = field;
    const char *cursor = value->text;
    if (!token_real(&cursor, number) || !token_end(cursor) || *number < LEAST_POSITIVE ||
        *number > MOST_POSITIVE)
        return BAD_INPUT(error, "expected a positive number, from %g to %g", LEAST_POSITIVE,
                         MOST_POSITIVE);
    return keep_number(value, *number, NULL);
}

static bool parse_millimetres(const char *cursor, double *mm, struct error *error)
{
    /* Keyboards give the micro sign or the Greek letter mu. */
    static const char *const units[] = {"m", "cm", "mm", "um", "\u00b5m", "\u03bcm", "nm", NULL};
    static const double units_in_a_mm[] = {1e-3, 1e-1, 1, 1e3, 1e3, 1e3, 1e6};
    unsigned unit;
    if (!token_real(&cursor, mm) || !find_word(units, cursor, &unit))
        return BAD_INPUT(error, "expected a number and its unit (m, cm, mm, um or nm), as 0.65um");
    *mm /= units_in_a_mm[unit];
    return true;
}

bool value_length(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    (void)rule;
    double *mm = field;
    if (!parse_millimetres(value->text, mm, error))
        return false;
    if (*mm < LEAST_MM || *mm > MOST_MM)
        return BAD_INPUT(error, "expected a positive length, from %gmm to %gmm", LEAST_MM, MOST_MM);
    return keep_number(value, *mm, "mm");
}

bool value_travel(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    (void)rule;
    double mm;
    if (!parse_millimetres(value->text, &mm, error))
        return false;
    if (fabs(mm) > MOST_MM)
        return BAD_INPUT(error, "expected a length from -%gmm to %gmm", MOST_MM, MOST_MM);
    *(struct optional_number *)field = (struct optional_number){.given = true, .value = mm};
    return keep_number(value, mm, "mm");
}

/* The bytes in the unit that ends a size, or 0. */
static size_t size_unit(const char *cursor)
{
    static const char *const prefixes[] = {"K", "M", "G", "T"};
    for (size_t index = 0, bytes = KIB; index < LENGTH_OF(prefixes); index++, bytes *= KIB)
        if (token_literal(&cursor, prefixes[index]))
            return token_end(cursor) || token_last(cursor, "B") || token_last(cursor, "iB") ? bytes
                                                                                            : 0;
    return token_last(cursor, "B") ? 1 : 0;
}

bool value_bytes(const struct value_rule *rule, struct value *value, void *field,
                 struct error *error)
{
    (void)rule;
    const char *cursor = value->text;
    double amount;
    if (!token_real(&cursor, &amount) || !size_unit(cursor))
        return BAD_INPUT(error, "expected a number and its unit (K, M, G or T), as 512M");
    const double bytes = floor(amount * (double)size_unit(cursor));
    if (bytes < 1 || bytes > MOST_BYTES)
        return BAD_INPUT(error, "expected a positive size of at most 1 EiB");
    *(size_t *)field = (size_t)bytes;
    return keep_number(value, bytes, "bytes");
}

static bool parse_signed(size_t limit, const char *what, const char *text,
                         struct optional_number *number, struct error *error)
{
    number->given = true;
    return (token_real(&text, &number->value) && token_end(text) &&
            fabs(number->value) <= (double)limit) ||
           BAD_INPUT(error, "expected a number of %s, from -%zu to %zu", what, limit, limit);
}

bool value_position(const struct value_rule *rule, struct value *value, void *field,
                    struct error *error)
{
    struct optional_number *pixel = field;
    return parse_signed(rule->limit, "pixels, as 1023.5", value->text, pixel, error) &&
           keep_number(value, pixel->value, NULL);
}

bool value_degrees(const struct value_rule *rule, struct value *value, void *field,
                   struct error *error)
{
    struct optional_number *angle = field;
    return parse_signed(rule->limit, "degrees", value->text, angle, error) &&
           keep_number(value, angle->value, "degrees");
}

bool value_center(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    struct optional_number *center = field;
    center->automatic = token_last(value->text, "auto");
    return center->automatic || value_position(rule, value, field, error);
}

bool value_word_or_path(const struct value_rule *rule, struct value *value, void *field,
                        struct error *error)
{
    struct word_or_path *choice = field;
    struct stat status;
    if (find_word(rule->words, value->text, &choice->word))
        return true;
    if (stat(value->text, &status) != 0)
        return BAD_INPUT(error, "expected a file that exists, or one of %s",
                         value_list_words(rule->words).text);
    return value_path(rule, value, &choice->path, error);
}

bool value_filter(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    struct word_or_path choice = {0};
    const bool ok = value_word_or_path(rule, value, &choice, error);
    *(struct filter_settings *)field =
        (struct filter_settings){choice.path ? WINDOW_FILE : choice.word, choice.path};
    return ok;
}

static bool parse_between(double least, double most, struct value *value,
                          struct optional_number *number, struct error *error)
{
    const char *cursor = value->text;
    number->given = true;
    if (!token_real(&cursor, &number->value) || !token_end(cursor) || number->value < least ||
        number->value > most)
        return BAD_INPUT(error, "expected a number from %g to %g", least, most);
    return keep_number(value, number->value, NULL);
}

bool value_number(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    (void)rule;
    return parse_between(-MOST_POSITIVE, MOST_POSITIVE, value, field, error);
}

bool value_amount(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    return parse_between(0, (double)rule->limit, value, field, error);
}
