#include "cli/reference/reference.h"

#include "cli/option.h"

#include <stdio.h>
#include <string.h>

/* Prints `before`, which is roff, and then text that must come out as it would be typed. */
static void print_text(const char *before, const char *text)
{
    static const char special[] = "-\\'`^~";
    static const char *const escapes[] = {"\\-", "\\e", "\\(aq", "\\(ga", "\\(ha", "\\(ti"};
    fputs(before, stdout);
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            fputs(escapes[found - special], stdout);
        else
            putchar(*text);
    }
}

/* A line that starts with this is never a request, even if a dot follows. */
#define NEW_LINE "\n\\&"

void manual_print_synopsis(void)
{
    for (const struct command *command = command_table; command->name; command++) {
        print_text("\\fBraysum ", command->name);
        print_text("\\fR ", command->usage);
        puts(" [OPTION...]");
    }
}

void manual_print_commands(void)
{
    for (const struct command *command = command_table; command->name; command++) {
        print_text(".TP 13\n.B ", command->name);
        print_text(NEW_LINE, command->summary);
        if (command->bit == COMMAND_BENCH)
            for (size_t index = 0; command_bench_case(index); index++)
                print_text(index ? ",\n" : ".\nThe cases are\n", command_bench_case(index));
        puts(".");
    }
}

static void print_scope(const struct option_spec *spec)
{
    const char *joint = "\n.br\n(";
    for (const struct command *command = command_table; command->name; command++) {
        if (spec->commands & command->bit) {
            print_text(joint, command->name);
            joint = ", ";
        }
    }
    joint = "; algorithms: ";
    for (unsigned algorithm = 0; algorithm_names[algorithm]; algorithm++) {
        if (spec->algorithms >> algorithm & 1) {
            print_text(joint, algorithm_names[algorithm]);
            joint = ", ";
        }
    }
    puts(")");
}

static void print_option(const struct option_spec *spec)
{
    puts(".TP");
    if (spec->letter)
        printf("\\fB\\-%c\\fR, ", spec->letter);
    print_text("\\fB\\-\\-", spec->name);
    if (spec->argument)
        print_text("\\fR=\\fI", spec->argument);
    print_text("\\fR" NEW_LINE, spec->help);
    if (spec->rule.words)
        print_text(": ", value_list_words(spec->rule.words).text);
    print_scope(spec);
}

void manual_print_options(void)
{
    for (enum option_group group = 0; group < GROUP_COUNT; group++) {
        const char *title = option_group_titles[group];
        printf(".SS %.*s\n", (int)strcspn(title, ":"), title);
        for (size_t index = 0; index < option_count; index++)
            if (option_table[index].group == group)
                print_option(&option_table[index]);
    }
}
