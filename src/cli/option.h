/* The one declaration of each option, from which come the parser, the config key, the help, the
 * manual, the completion and the record. Commands that mean different things by a name each have a
 * row for it. */
#pragma once

#include "cli/command.h"
#include "cli/value.h"

enum option_group {
    GROUP_FILES, /* of this run alone, so they stay out of the record */
    GROUP_INPUT,
    GROUP_GEOMETRY,
    GROUP_VOLUME,
    GROUP_CORRECTIONS,
    GROUP_METHOD,
    GROUP_SOLVER,
    GROUP_SIMULATION,
    GROUP_HOLOGRAM,
    GROUP_MACHINE,
    GROUP_COUNT,
};

struct option_spec {
    const char *name;
    const char *argument; /* its placeholder in the help; NULL for a flag */
    struct value_rule rule;
    size_t field; /* an offset into struct settings */
    enum option_group group;
    unsigned commands; /* a sum of enum command_bit */
    const char *help;
    unsigned algorithms; /* a bit for each that honours it; 0 if all do */
    char letter;
    bool once; /* users may expect repeats to add up, so the last must not quietly win */
};

extern const struct option_spec option_table[];
extern const size_t option_count;
extern const char *const option_group_titles[GROUP_COUNT];

extern const char *const algorithm_names[];

bool option_suits(const struct option_spec *spec, const struct invocation *invocation);
bool option_check_suits(const struct option_spec *spec, const struct invocation *invocation,
                        struct error *error);

/* Finds an option that the command takes, by its exact name. Returns NULL with a message if not. */
const struct option_spec *option_find(const struct command *command, const char *name,
                                      struct error *error);
