/* A limit on collective calls into a library. When one fails on a single rank, the ranks may go on
 * to different collectives within it and wait there for ever, so that none can return an error. */
#pragma once

#include "comm/comm.h"

#include <pthread.h>

struct deadline {
    const struct comm *comm;
    void (*clean_up)(const void *context); /* runs on rank 0, on any thread, before the job ends */
    const void *context;
    struct error stuck;

    pthread_mutex_t lock;
    pthread_cond_t stopped;
    pthread_t watcher;
    bool watching, met;
};

/* Unless deadline_stop follows in about half a minute, prints `stuck` and ends the job. The
 * caller fills the first four fields. */
void deadline_start(struct deadline *deadline);
void deadline_stop(struct deadline *deadline);

/* Collective. Ends the job now, for a library that a failure has left unfit to shut down. */
_Noreturn void deadline_abort(const struct deadline *deadline, const struct error *error);
