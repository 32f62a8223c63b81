/* What each rank has to work with. All but the back end is the same on every rank. */
#pragma once

#include "comm/comm.h"
#include "pipeline/settings.h"

struct machine {
    struct backend *backend;
    size_t ranks, node_ranks, threads;
    enum precision precision; /* the back end knows only half and single */
    enum transport transport;
    size_t host_bytes, gpu_bytes; /* a rank's budgets */
    bool bound_to_one_core;       /* some rank is, on a node that has more */
    struct error no_gpu;          /* why the CPU is used, unless the user chose it */
};

/* Collective; the ranks agree on the result. Close it even on failure. */
bool machine_open(struct machine *machine, const struct comm *comm,
                  const struct machine_settings *settings, struct error *error);
void machine_close(struct machine *machine);

/* Turns an open machine into the one that the settings' `ranks` describe, which is only good for
 * planning. */
bool machine_imagine(struct machine *machine, const struct machine_settings *settings,
                     struct error *error);

/* Collective. The threads that a rank runs: the user's number, or its share of its cores. */
size_t machine_threads(const struct comm *comm, const struct machine_settings *settings);

/* Collective. A rank's share of its GPU's free memory, among the ranks that use that very GPU. */
size_t machine_gpu_share(const struct comm *comm, const struct backend *backend);

static inline bool machine_has_gpu(const struct machine *machine)
{
    return machine->backend->device == DEVICE_CUDA;
}
