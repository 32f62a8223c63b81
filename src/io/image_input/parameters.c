#include "io/image_input/parameters.h"

#include "base/memory.h"
#include "base/name.h"
#include "io/text_file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool parameters_append(struct parameters *parameters, struct parameter_entry parameter,
                       struct error *error)
{
    struct parameter_entry *items = memory_grow(parameters->items, &parameters->capacity,
                                                parameters->count + 1, sizeof *items, error);
    if (!items)
        return false;
    parameters->items = items;
    items[parameters->count++] = parameter;
    return true;
}

bool parameters_add(struct parameters *parameters, char *entry, size_t line, struct error *error)
{
    char *key = strsep(&entry, "=");
    return !entry ||
           parameters_append(
               parameters, (struct parameter_entry){text_trim(key), text_trim(entry), line}, error);
}

bool parameters_check_key(const char *entry, size_t line, struct error *error)
{
    const char *equals = strchr(entry, '=');
    for (const char *at = entry; equals && at < equals; at++)
        if (!isprint((unsigned char)*at) && *at != '\t')
            return BAD_INPUT(
                error, "line %zu: a character before the = is not plain ASCII; retype it", line);
    return true;
}

const struct parameter_entry *parameters_find(const struct parameters *parameters, const char *key)
{
    for (size_t item = parameters->count; item-- > 0;)
        if (strcasecmp(parameters->items[item].key, key) == 0)
            return *parameters->items[item].value ? &parameters->items[item] : NULL;
    return NULL;
}

const char *parameters_text(const struct parameters *parameters, const char *key,
                            const char *fallback)
{
    const struct parameter_entry *parameter = parameters_find(parameters, key);
    return parameter ? parameter->value : fallback;
}

bool parameters_require(const struct parameters *parameters, const char *key, struct error *error)
{
    return parameters_find(parameters, key) || BAD_INPUT(error, "it gives no %s", key);
}

void parameter_explain(const struct parameter_entry *parameter, const char *reason,
                       struct error *error)
{
    error_set(error, STATUS_BAD_INPUT, "%.80s = %.80s %s", parameter->key, parameter->value,
              reason);
    if (parameter->line)
        error_prefix(error, "line %zu", parameter->line);
}

bool parameters_number(const struct parameters *parameters, const char *key, double *number,
                       struct error *error)
{
    const struct parameter_entry *parameter = parameters_find(parameters, key);
    if (!parameter)
        return true;
    char *end;
    *number = strtod(parameter->value, &end);
    return (!*end && isfinite(*number)) ||
           BAD_PARAMETER(parameter, "is not a plain number, such as 12.5", error);
}

bool parameters_positive(const struct parameters *parameters, const char *key, double *number,
                         struct error *error)
{
    const struct parameter_entry *parameter = parameters_find(parameters, key);
    return !parameter || (parameters_number(parameters, key, number, error) &&
                          (*number > 0 || BAD_PARAMETER(parameter, "is not positive", error)));
}

bool parameters_whole(const struct parameters *parameters, const char *key, size_t least,
                      size_t most, size_t *number, struct error *error)
{
    double value = NAN;
    if (!parameters_number(parameters, key, &value, error))
        return false;
    if (isnan(value))
        return true;
    if (value < (double)least || value > (double)most || value != floor(value))
        return BAD_PARAMETER(parameters_find(parameters, key),
                             name_printf("is not a whole number from %zu to %zu", least, most).text,
                             error);
    *number = (size_t)value;
    return true;
}
