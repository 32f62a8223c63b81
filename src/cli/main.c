#include "config.h"

#include "base/interrupt.h"
#include "cli/arguments.h"
#include "cli/invocation.h"
#include "cli/report.h"
#include "comm/launch.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static const struct command *find_command(const char *name)
{
    for (const struct command *command = command_table; command->name; command++)
        if (strcmp(command->name, name) == 0)
            return command;
    return NULL;
}

static void print_overview(void)
{
    puts("Usage: raysum COMMAND [ARGUMENT...]\n"
         "Tomographic reconstruction. Each command runs alone, under mpirun or under srun.\n");
    for (const struct command *command = command_table; command->name; command++)
        printf("  %-12s %-15s %s\n", command->name, command->usage, command->summary);
    puts("\nraysum COMMAND --help lists a command's options; raysum --version gives the version.");
}

/* Answers --help and --version, which need no MPI. Returns whether one was asked. */
static bool answer_question(const struct command *command, int argc, const char **argv)
{
    const bool version = argc > 1 && strcmp(argv[1], "--version") == 0;
    if (!version && !arguments_want_help(argc, argv))
        return false;
    if (launch_rank() > 0)
        return true;
    if (version)
        puts(PACKAGE_STRING);
    else if (command)
        arguments_print_help(command, stdout);
    else
        print_overview();
    return true;
}

/* Collective; the ranks agree on the result. */
static bool run(const struct comm *comm, const struct command *command, int argc, const char **argv,
                struct error *error)
{
    if (argc < 2)
        return BAD_INPUT(error, "no command is given; raysum --help lists them");
    if (!command)
        return BAD_INPUT(error, "unknown command \"%.80s\"; raysum --help lists them", argv[1]);
    struct invocation invocation;
    const bool ok = invocation_create(&invocation, comm, command, argc - 1, argv + 1, error) &&
                    command->run(&invocation, error);
    invocation_destroy(&invocation);
    if (!ok)
        return false;
    const bool written = fflush(stdout) == 0 && !ferror(stdout);
    return comm_agree(comm, written || FAILURE(error, "cannot write to standard output"), error);
}

static int refuse_launch(const struct error *error)
{
    report_start(launch_rank());
    report_line("raysum: error: %s", error->message);
    /* The launcher may end the one that speaks as soon as another has failed. */
    if (launch_rank() > 0)
        sleep(1);
    comm_stop();
    return (int)error->status;
}

int main(int argc, char **argv)
{
    interrupt_hold();
    const char **arguments = (const char **)argv;
    const struct command *command = argc > 1 ? find_command(argv[1]) : NULL;
    if (answer_question(command, argc, arguments))
        return STATUS_DONE;

    const struct comm comm = comm_start();
    struct error error;
    if (!launch_check(comm.ranks, &error))
        return refuse_launch(&error);

    interrupt_listen();       /* only now, as a library that MPI loads may take the signal */
    signal(SIGXFSZ, SIG_IGN); /* so that a write past ulimit -f fails as on a full disk */
    report_start(comm.rank);
    const bool ok = run(&comm, command, argc, arguments, &error);
    /* Before comm_stop, as mpirun ends all ranks once one has exited with a failure. */
    if (!ok)
        report_line("raysum: %s%s",
                    error.status == STATUS_INTERRUPTED ? "" : "error: ", error.message);
    comm_stop();
    return ok ? STATUS_DONE : (int)error.status;
}
