#include "comm/deadline.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_SECONDS = 30,
    RANKS_A_SECOND = 16, /* more patience for many ranks, as each must open the file */
    GRACE_SECONDS = 5,   /* for rank 0, before the other ranks end the job without a word */
};

static void give_up(const struct deadline *deadline, const struct error *error)
{
    if (deadline->comm->rank != 0)
        return;
    deadline->clean_up(deadline->context);
    fprintf(stderr, "raysum: error: %s\n", error->message);
}

static void *watch(void *argument)
{
    struct deadline *deadline = argument;
    const struct comm *comm = deadline->comm;
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_sec += PATIENCE_SECONDS + (time_t)(comm->ranks / RANKS_A_SECOND) +
                  (comm->rank == 0 ? 0 : GRACE_SECONDS);
    pthread_mutex_lock(&deadline->lock);
    for (int status = 0; !deadline->met && status == 0;)
        status = pthread_cond_timedwait(&deadline->stopped, &deadline->lock, &end);
    const bool met = deadline->met;
    pthread_mutex_unlock(&deadline->lock);
    if (met)
        return NULL;

    give_up(deadline, &deadline->stuck);
    _exit(STATUS_FAILED); /* only the main thread may call MPI_Abort */
}

void deadline_start(struct deadline *deadline)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&deadline->stopped, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&deadline->lock, NULL);
    deadline->met = false;
    deadline->watching =
        deadline->comm->ranks > 1 && pthread_create(&deadline->watcher, NULL, watch, deadline) == 0;
}

void deadline_stop(struct deadline *deadline)
{
    pthread_mutex_lock(&deadline->lock);
    deadline->met = true;
    pthread_cond_signal(&deadline->stopped);
    pthread_mutex_unlock(&deadline->lock);
    if (deadline->watching)
        pthread_join(deadline->watcher, NULL);
    pthread_cond_destroy(&deadline->stopped);
    pthread_mutex_destroy(&deadline->lock);
}

void deadline_abort(const struct deadline *deadline, const struct error *error)
{
    give_up(deadline, error);
    comm_sum(deadline->comm, &(uint64_t){0},
             1); /* the first rank to exit ends the others, so wait for rank 0 */
    _exit(STATUS_FAILED);
}
