#include "base/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_bool raised;

static void note(int number)
{
    (void)number;
    raised = true;
}

static void mask(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    pthread_sigmask(how, &signals, NULL);
}

void interrupt_hold(void)
{
    interrupt_listen(); /* for threads that libraries have started already */
    mask(SIG_BLOCK);
}

void interrupt_listen(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART}, NULL);
    mask(SIG_UNBLOCK);
}

bool interrupt_is_raised(void)
{
    return raised;
}

bool interrupt_obey(struct error *error)
{
    error_set(error, STATUS_INTERRUPTED, "stopped by SIGUSR1");
    return false;
}
