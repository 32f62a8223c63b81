#include "config.h"

#include "cli/record.h"

#include "base/memory.h"
#include "cli/option.h"
#include "cli/quote.h"

#include <errno.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The pattern that matches only this text. */
static struct name as_pattern(const char *text)
{
    struct name pattern = {""};
    for (const char *letter = text; *letter; letter++) {
        const char *escape = *letter == '\\' ? "\\" : "";
        pattern = strchr("*?[", *letter) ? name_printf("%s[%c]", pattern.text, *letter)
                                         : name_printf("%s%s%c", pattern.text, escape, *letter);
    }
    return pattern;
}

/* A new string that means the same in any working folder. */
static char *portable_path(const char *path, struct error *error)
{
    if (path[0] == '/')
        return memory_printf(error, "%s", path);
    struct name folder;
    if (!getcwd(folder.text, sizeof folder.text)) {
        error_set(error, STATUS_FAILED, "cannot find the working folder: %s", strerror(errno));
        return NULL;
    }
    const bool is_pattern = strpbrk(path, "*?[") && access(path, F_OK) != 0;
    return memory_printf(error, "%s/%s", (is_pattern ? as_pattern(folder.text) : folder).text,
                         path);
}

/* With as few digits as give the same double. */
static void write_number(FILE *stream, double number)
{
    char text[32];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    fputs(text, stream);
}

static void write_found(FILE *stream, const struct parameter *found)
{
    fprintf(stream, "; %s = ", found->name);
    if (found->text)
        quote_write(stream, found->text);
    for (size_t index = 0; !found->text && index < found->count; index++) {
        fputs(index > 0 ? "," : "", stream);
        write_number(stream, found->numbers[index]);
    }
    if (found->units)
        fprintf(stream, " %s", found->units);
    fputc('\n', stream);
}

static void free_parameter(struct parameter *parameter)
{
    free((char *)parameter->name);
    free((char *)parameter->text);
}

/* Copies the name and the text, and replaces a parameter of the same name. */
static bool add_parameter(struct record *record, struct parameter parameter, struct error *error)
{
    char *name = memory_printf(error, "%s", parameter.name);
    if (!name)
        return false;
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    size_t place = 0;
    while (place < record->parameter_count && strcmp(record->parameters[place].name, name) != 0)
        place++;
    record->parameter_count = size_max(record->parameter_count, place + 1);

    struct parameter *copy = &record->parameters[place];
    free_parameter(copy);
    *copy = parameter;
    copy->name = name;
    copy->text = parameter.text ? memory_printf(error, "%s", parameter.text) : NULL;
    return copy->text || !parameter.text;
}

static bool add_asked(struct record *record, FILE *stream, const char *name,
                      const struct value *value, struct error *error)
{
    char *text = value->is_path ? portable_path(value->text, error)
                                : memory_printf(error, "%s", value->text);
    if (!text)
        return false;
    fprintf(stream, "%s = ", name);
    quote_write(stream, text);
    fputc('\n', stream);
    const struct parameter asked = {name, value->count ? NULL : text, value->numbers, value->count,
                                    value->units};
    const bool ok = add_parameter(record, asked, error);
    free(text);
    return ok;
}

/* A flag or a choice that was not given was still used, with its default. */
static bool add_option(struct record *record, FILE *stream, const struct invocation *invocation,
                       size_t index, struct error *error)
{
    const struct option_spec *spec = &option_table[index];
    if (spec->group == GROUP_FILES || !(spec->commands & invocation->command->bit) ||
        !option_suits(spec, invocation))
        return true;
    if (invocation->values[index].text)
        return add_asked(record, stream, spec->name, &invocation->values[index], error);
    const char *first_word = spec->rule.words ? spec->rule.words[0] : "";
    const struct parameter used = {.name = spec->name, .text = spec->argument ? first_word : "no"};
    return !*used.text || add_parameter(record, used, error);
}

static bool fill(struct record *record, FILE *stream, const struct invocation *invocation,
                 const struct parameter *found, size_t found_count, struct error *error)
{
    fprintf(stream,
            "; Written by " PACKAGE_STRING "\n"
            "; To repeat the run: raysum %s %s --config THIS_FILE\n"
            "[raysum]\n",
            invocation->command->name, invocation->command->usage);
    for (size_t index = 0; index < option_count; index++)
        if (!add_option(record, stream, invocation, index, error))
            return false;
    fputs("\n; What this run found and used:\n", stream);
    for (size_t index = 0; index < found_count; index++) {
        write_found(stream, &found[index]);
        if (!add_parameter(record, found[index], error))
            return false;
    }
    return true;
}

bool record_create(struct record *record, const struct invocation *invocation,
                   const struct parameter *found, size_t found_count, struct error *error)
{
    *record = (struct record){0};
    const char *scan = invocation->settings.input.path;
    if (scan && !(record->scan = portable_path(scan, error)))
        return false;
    record->parameters = memory_alloc(option_count + found_count, sizeof(struct parameter), error);
    size_t length;
    FILE *stream = record->parameters ? open_memstream(&record->text, &length) : NULL;
    if (!stream)
        return FAILURE(error, "out of host memory");
    const bool ok = fill(record, stream, invocation, found, found_count, error);
    return fclose(stream) == 0 ? ok : FAILURE(error, "out of host memory");
}

static bool is_of_machine(const char *name)
{
    for (size_t index = 0; index < option_count; index++)
        if (strcmp(option_table[index].name, name) == 0)
            return option_table[index].group == GROUP_MACHINE;
    return false;
}

void record_attach(const struct record *record, struct volume_description *volume)
{
    volume->parameters = record->parameters;
    volume->parameter_count = record->parameter_count;
    volume->record = record->text;
    volume->scan = record->scan;
    volume->is_of_machine = is_of_machine;
}

void record_destroy(struct record *record)
{
    for (size_t index = 0; index < record->parameter_count; index++)
        free_parameter(&record->parameters[index]);
    free(record->parameters);
    free(record->text);
    free(record->scan);
}
