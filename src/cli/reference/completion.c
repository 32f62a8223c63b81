/* share/completion.bash describes the lines. What an option takes is asked of its own parser. */
#include "cli/reference/reference.h"

#include "cli/invocation.h"
#include "cli/option.h"

#include <stdio.h>

/* Words that some grammars take beside their numbers, lists or paths. */
static const char *const keywords[] = {"auto", "none", "columns", "rows", "columns,rows", NULL};

enum verdict { REFUSED, TAKEN, TAKEN_AS_PATH };

static enum verdict try_value(const struct option_spec *spec, const char *text)
{
    struct invocation invocation = {0};
    struct value value = {.text = (char *)text};
    struct error error;
    void *field = (char *)&invocation.settings + spec->field;
    const bool taken = spec->rule.parse(&spec->rule, &value, field, &error);
    invocation_destroy(&invocation);
    if (!taken)
        return REFUSED;
    return value.is_path ? TAKEN_AS_PATH : TAKEN;
}

static void print_values(const struct option_spec *spec)
{
    const enum verdict file = try_value(spec, "/dev/null"), folder = try_value(spec, "/");
    fputs(file == TAKEN_AS_PATH ? "file" : folder == TAKEN_AS_PATH ? "folder" : "word", stdout);
    const bool takes_any_text = file == TAKEN;
    const char *const *words = spec->rule.words ? spec->rule.words : keywords;
    for (; *words && !takes_any_text; words++)
        if (try_value(spec, *words) == TAKEN)
            printf(" %s", *words);
}

static void print_option(const struct command *command, const char *dashes, const char *name,
                         const struct option_spec *spec)
{
    printf("%s %s%s ", command->name, dashes, name);
    if (spec->argument)
        print_values(spec);
    else
        fputs("flag yes no", stdout);
    putchar('\n');
}

static void print_operands(const struct command *command)
{
    printf("%s operand %s", command->name, command->operands == OPERANDS_SCAN ? "file" : "word");
    if (command->bit == COMMAND_BENCH)
        for (size_t index = 0; command_bench_case(index); index++)
            printf(" %s", command_bench_case(index));
    putchar('\n');
}

void completion_print_table(void)
{
    fputs("raysum operand word", stdout);
    for (const struct command *command = command_table; command->name; command++)
        printf(" %s", command->name);
    putchar('\n');

    for (const struct command *command = command_table; command->name; command++) {
        print_operands(command);
        for (size_t index = 0; index < option_count; index++) {
            const struct option_spec *spec = &option_table[index];
            if (!(spec->commands & command->bit))
                continue;
            print_option(command, "--", spec->name, spec);
            if (spec->letter)
                print_option(command, "-", (char[]){spec->letter, '\0'}, spec);
        }
    }
}
