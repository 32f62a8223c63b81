#include "pipeline/centering.h"

/* The record shows this many decimals, so giving its centre back repeats the run exactly. */
static const double CENTER_STEPS_A_PIXEL = 1000;

static bool search(const struct job *job, const struct machine *machine, double *center,
                   struct error *error)
{
    const struct orbit *orbit = &job->acquisition.orbit;
    struct probe probe = {.job = job, .machine = machine};
    const struct center_source source = center_source_of(orbit, probe_read, &probe);
    if (!center_find_in_orbit(&source, orbit, machine->threads, center, error))
        return false;
    *center = round(*center * CENTER_STEPS_A_PIXEL) / CENTER_STEPS_A_PIXEL;
    return true;
}

bool centering_settle(const struct job *job, const struct comm *comm, const struct machine *machine,
                      double *center, struct center_doubt *doubt, struct error *error)
{
    double found = NAN;
    const bool ok = comm_agree(comm, comm->rank > 0 || search(job, machine, &found, error), error);
    comm_broadcast(comm, &found, sizeof found);
    if (ok)
        *center = found;
    else
        *doubt = (struct center_doubt){center_was_refused(error), found};
    return ok;
}
