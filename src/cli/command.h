/* A command, and what it is given. command_table.c lists the commands. */
#pragma once

#include "comm/comm.h"
#include "pipeline/settings.h"

/* One bit each, so that an option can name those that take it. */
enum command_bit {
    COMMAND_RECON = 1 << 0,
    COMMAND_INFO = 1 << 1,
    COMMAND_SIMULATE = 1 << 2,
    COMMAND_BENCH = 1 << 3,
    COMMAND_PROJECT = 1 << 4,
    COMMAND_BACKPROJECT = 1 << 5,
    COMMAND_TRY = 1 << 6,
    COMMAND_HOLOGRAM = 1 << 7,
};

enum operands {
    OPERANDS_NONE,
    OPERANDS_SCAN, /* exactly one, which becomes settings.input.path */
    OPERANDS_ANY,
};

struct invocation {
    const struct comm *comm;
    const struct command *command;
    struct settings settings;
    const char **operands;
    size_t operand_count;
    struct value *values; /* as they were written, one for each row of option_table */
};

/* Collective; the ranks agree on the result. */
typedef bool command_function(const struct invocation *invocation, struct error *error);

struct command {
    const char *name;
    command_function *run;
    enum command_bit bit;
    enum operands operands;
    bool needs_output;
    const char *usage; /* what follows the name */
    const char *summary;
};

/* Ends with a command that has no name. */
extern const struct command command_table[];

command_function command_recon, command_info, command_try, command_project, command_backproject,
    command_simulate, command_bench, command_hologram;

/* The operands that bench takes, from 0 on; NULL after the last. */
const char *command_bench_case(size_t index);
