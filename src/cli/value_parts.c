/* Values of several parts: sizes, ranges, lists and angles. */
#include "cli/value.h"

#include "base/memory.h"
#include "cli/token.h"
#include "comm/hints.h"
#include "pipeline/settings.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

/* Up to here a double still resolves a millionth of a degree. */
static const double MOST_DEGREES = 1e9;

/* Within this and its reciprocal, a range can be scaled in single precision. */
static const float MOST_VALUE = 1e30F;

static const double MOST_COEFFICIENT = 1e6;

static bool parse_sizes(struct value *value, const size_t *limits, size_t count, size_t *sizes)
{
    const char *cursor = value->text;
    for (size_t axis = 0; axis < count; axis++) {
        if ((axis > 0 && !token_literal(&cursor, ",")) ||
            !token_whole(&cursor, 1, limits[axis], &sizes[axis]))
            return false;
        value->numbers[axis] = (double)sizes[axis];
    }
    value->count = count;
    return token_end(cursor);
}

bool value_grid(const struct value_rule *rule, struct value *value, void *field,
                struct error *error)
{
    (void)rule;
    static const size_t limits[] = {MAX_COLUMNS, MAX_COLUMNS, MAX_ROWS};
    return parse_sizes(value, limits, LENGTH_OF(limits), field) ||
           BAD_INPUT(error, "expected NX,NY,NZ, from 1,1,1 to %zu,%zu,%zu", limits[0], limits[1],
                     limits[2]);
}

bool value_detector(const struct value_rule *rule, struct value *value, void *field,
                    struct error *error)
{
    (void)rule;
    static const size_t limits[] = {MAX_COLUMNS, MAX_ROWS};
    return parse_sizes(value, limits, LENGTH_OF(limits), field) ||
           BAD_INPUT(error, "expected COLUMNS,ROWS, from 1,1 to %zu,%zu", limits[0], limits[1]);
}

bool value_plane(const struct value_rule *rule, struct value *value, void *field,
                 struct error *error)
{
    (void)rule;
    static const size_t limits[] = {MAX_HOLOGRAM_SIDE, MAX_HOLOGRAM_SIDE};
    return parse_sizes(value, limits, LENGTH_OF(limits), field) ||
           BAD_INPUT(error, "expected NX,NY, from 1,1 to %zu,%zu", limits[0], limits[1]);
}

bool value_split(const struct value_rule *rule, struct value *value, void *field,
                 struct error *error)
{
    struct split_request *split = field;
    const char *cursor = value->text;
    split->kind = SPLIT_GRID;
    return (token_whole(&cursor, 1, MAX_RANKS, &split->slabs) && token_literal(&cursor, "x") &&
            token_whole(&cursor, 1, MAX_RANKS, &split->view_ranges) && token_end(cursor)) ||
           value_word(rule, value, &split->kind, error) ||
           BAD_INPUT(error, "expected slabs by ranges of views, as 8x4, or %s",
                     value_list_words(rule->words).text);
}

bool value_hints(const struct value_rule *rule, struct value *value, void *field,
                 struct error *error)
{
    return hints_check(value->text, error) && value_text(rule, value, field, error);
}

bool value_zingers(const struct value_rule *rule, struct value *value, void *field,
                   struct error *error)
{
    struct zinger_settings *zingers = field;
    *zingers = (struct zinger_settings){.given = !token_last(value->text, "auto")};
    return !zingers->given || token_last(value->text, "none") ||
           value_positive(rule, value, &zingers->threshold, error) ||
           BAD_INPUT(error, "expected auto, none, or a positive share of the open beam");
}

bool value_air(const struct value_rule *rule, struct value *value, void *field, struct error *error)
{
    struct air_settings *air = field;
    *air = (struct air_settings){.given = !token_last(value->text, "auto")};
    if (!air->given || token_last(value->text, "none"))
        return true;
    const char *cursor = value->text;
    bool ok = token_whole(&cursor, 0, rule->limit, &air->columns[0]);
    air->columns[1] = air->columns[0];
    if (ok && token_literal(&cursor, ","))
        ok = token_whole(&cursor, 0, rule->limit, &air->columns[1]);
    return (ok && token_end(cursor)) ||
           BAD_INPUT(error, "expected auto, none, a number of columns, or LEFT,RIGHT, up to %zu",
                     rule->limit);
}

bool value_polynomial(const struct value_rule *rule, struct value *value, void *field,
                      struct error *error)
{
    (void)rule;
    struct polynomial *polynomial = field;
    const char *cursor = value->text;
    double coefficient;
    while (polynomial->count < MOST_POWERS && token_real(&cursor, &coefficient) &&
           fabs(coefficient) <= MOST_COEFFICIENT) {
        polynomial->coefficients[polynomial->count++] = (float)coefficient;
        if (token_end(cursor))
            return true;
        if (!token_literal(&cursor, ","))
            break;
    }
    return BAD_INPUT(error, "expected up to %d coefficients within %g of 0, as 1,0.08", MOST_POWERS,
                     MOST_COEFFICIENT);
}

bool value_range(const struct value_rule *rule, struct value *value, void *field,
                 struct error *error)
{
    const char *cursor = value->text;
    return (token_range(&cursor, rule->limit, field) && token_end(cursor)) ||
           BAD_INPUT(error, "expected A:B with 0 <= A < B <= %zu; B is left out, so 5:6 is one",
                     rule->limit);
}

bool value_interval(const struct value_rule *rule, struct value *value, void *field,
                    struct error *error)
{
    (void)rule;
    struct value_range *range = field;
    const char *cursor = value->text;
    if (token_last(cursor, "auto"))
        return true;
    if (!token_real(&cursor, &range->low) || !token_literal(&cursor, ",") ||
        !token_real(&cursor, &range->high) || !token_end(cursor) ||
        fmax(-range->low, range->high) > MOST_VALUE ||
        (float)range->high - (float)range->low < 1 / MOST_VALUE)
        return BAD_INPUT(error, "expected LOW,HIGH with LOW < HIGH, as -0.01,0.2, or auto");
    value->numbers[0] = range->low;
    value->numbers[1] = range->high;
    value->count = 2;
    return true;
}

bool value_region(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    struct range *region = field;
    const char *cursor = value->text;
    return (token_range(&cursor, rule->limit, &region[0]) && token_literal(&cursor, ",") &&
            token_range(&cursor, rule->limit, &region[1]) && token_end(cursor)) ||
           BAD_INPUT(error, "expected X0:X1,Y0:Y1, each range with 0 <= start < end <= %zu",
                     rule->limit);
}

static bool take_index_or_range(const char **cursor, size_t limit, struct range *range)
{
    if (token_range(cursor, limit, range))
        return true;
    if (!token_whole(cursor, 0, limit - 1, &range->begin))
        return false;
    range->end = range->begin + 1;
    return true;
}

bool value_range_list(const struct value_rule *rule, struct value *value, void *field,
                      struct error *error)
{
    struct range_list *list = field;
    const char *cursor = value->text;
    if (token_last(cursor, "none"))
        return true;
    /* An item takes a digit and a comma at least. */
    list->items = memory_alloc(strlen(cursor) / 2 + 1, sizeof *list->items, error);
    if (!list->items)
        return false;
    struct range item;
    while (take_index_or_range(&cursor, rule->limit, &item)) {
        list->items[list->count++] = item;
        if (token_end(cursor))
            return true;
        if (!token_literal(&cursor, ","))
            break;
    }
    return BAD_INPUT(error, "expected indices under %zu and ranges A:B with A < B, as 0,17,40:45",
                     rule->limit);
}

/* Reads A:B or A..B. */
static bool take_arc(const char **cursor, struct angles_request *angles)
{
    if (!token_real(cursor, &angles->first))
        return false;
    if (token_literal(cursor, ":"))
        angles->form = ANGLES_END_LEFT_OUT;
    else if (token_literal(cursor, "..") && **cursor != '.') /* 0...5 could end at 5 or at 0.5 */
        angles->form = ANGLES_END_INCLUDED;
    else
        return false;
    return token_real(cursor, &angles->last);
}

static bool check_arc(const char *rest, size_t limit, struct angles_request *angles,
                      struct error *error)
{
    const size_t least = angles->form == ANGLES_END_INCLUDED ? 2 : 1;
    if (!token_end(rest) && !(token_literal(&rest, ":") &&
                              token_whole(&rest, least, limit, &angles->count) && token_end(rest)))
        return BAD_INPUT(error, "after the degrees, expected nothing, or :COUNT from %zu to %zu",
                         least, limit);
    if (angles->first == angles->last)
        return BAD_INPUT(error, "the first and the last angle must differ");
    return fmax(fabs(angles->first), fabs(angles->last)) <= MOST_DEGREES ||
           BAD_INPUT(error, "expected angles within %g degrees of 0", MOST_DEGREES);
}

bool value_angles(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    struct angles_request *angles = field;
    const char *cursor = value->text;
    if (take_arc(&cursor, angles) && (token_end(cursor) || *cursor == ':' || *cursor == ' '))
        return check_arc(cursor, rule->limit, angles, error);
    struct stat status;
    if (stat(value->text, &status) != 0)
        return BAD_INPUT(error, "no such file, and not degrees as A:B, A..B or either with :COUNT");
    *angles = (struct angles_request){.form = ANGLES_FILE};
    return value_path(rule, value, &angles->path, error);
}

bool value_flip(const struct value_rule *rule, struct value *value, void *field,
                struct error *error)
{
    (void)rule;
    unsigned *flip = field;
    const char *cursor = value->text;
    if (token_last(cursor, "none")) {
        *flip = FLIP_NONE;
        return true;
    }
    do {
        if (token_literal(&cursor, "columns"))
            *flip |= FLIP_COLUMNS;
        else if (token_literal(&cursor, "rows"))
            *flip |= FLIP_ROWS;
        else
            break;
        if (token_end(cursor))
            return true;
    } while (token_literal(&cursor, ","));
    return BAD_INPUT(error, "expected columns, rows, both with a comma between, or none");
}

bool value_levels(const struct value_rule *rule, struct value *value, void *field,
                  struct error *error)
{
    (void)rule;
    struct levels *levels = field;
    const char *cursor = value->text;
    bool ok;
    do {
        double level;
        ok = levels->count < MAX_LEVELS && token_real(&cursor, &level) && isfinite((float)level);
        if (!ok)
            break;
        size_t place = levels->count++;
        for (; place > 0 && levels->values[place - 1] > (float)level; place--)
            levels->values[place] = levels->values[place - 1];
        levels->values[place] = (float)level;
        ok = place == 0 || levels->values[place - 1] < (float)level;
    } while (ok && token_literal(&cursor, ","));
    return (ok && token_end(cursor) && levels->count > 1) ||
           BAD_INPUT(error, "expected 2 to %d different numbers with commas between them",
                     MAX_LEVELS);
}
