/* Saves and loads all that a solver's next step needs. Both calls are collective over the team. */
#pragma once

#include "solver/iterative/workspace.h"

/* Replaces the earlier state of these planes, once the new one is whole. */
bool state_save(const struct workspace *workspace, const char *folder, size_t iterations,
                struct error *error);

/* Takes this rank's part of a state, which may hold more planes. The history must have room. Of a
 * state that another version saved, or one of another grid, it takes the volume and starts the
 * solver anew from that. */
bool state_load(struct workspace *workspace, const char *folder, struct saved_state state,
                struct error *error);
