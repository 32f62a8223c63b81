/* Usage: fill-template <TEMPLATE >RESULT
 * A tool of the build. Replaces each line that holds one of the markers below. */
#include "cli/reference/reference.h"

#include "base/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *marker;
    void (*print)(void);
} parts[] = {
    {"@SYNOPSIS@", manual_print_synopsis},
    {"@COMMANDS@", manual_print_commands},
    {"@OPTIONS@", manual_print_options},
    {"@COMPLETIONS@", completion_print_table},
};

static void fill_line(const char *line)
{
    for (size_t index = 0; index < LENGTH_OF(parts); index++) {
        if (strstr(line, parts[index].marker)) {
            parts[index].print();
            return;
        }
    }
    fputs(line, stdout);
}

int main(void)
{
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) >= 0;)
        fill_line(line);
    free(line);
    if (fflush(stdout) == 0 && !ferror(stdout) && !ferror(stdin))
        return EXIT_SUCCESS;
    perror("fill-template");
    return EXIT_FAILURE;
}
