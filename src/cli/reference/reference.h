/* The parts of the manual page and of the bash completion that come from the tables of commands and
 * options. Each function prints to standard output. */
#pragma once

void manual_print_synopsis(void);
void manual_print_commands(void);
void manual_print_options(void);

void completion_print_table(void);
