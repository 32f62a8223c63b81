/* The files in which solvers keep their state: one for each run of planes that were solved
 * together. docs/resume.md gives the format. */
#pragma once

#include "base/name.h"
#include "base/sizes.h"
#include "comm/comm.h"

#include <stdint.h>

struct state_header {
    char mark[16];
    uint64_t version;
    uint64_t first_plane, end_plane, iterations; /* that are done */
    uint64_t bytes;                              /* of the whole file */

    /* Format 1, which raysum 0.1.0 wrote, has none of these, and no checksum at the file's end. */
    uint64_t ny, nx;
    char program_version[16];
};

/* The state from which a plane goes on. All zeros if there is none. */
struct saved_state {
    struct range planes;
    size_t iterations;
    size_t ny, nx;           /* of its planes; 0 in format 1 */
    size_t measured_columns; /* the width of format 1's projections, which were never extended */
    bool is_of_this_version; /* of the program */
    size_t bytes;
    uint64_t checksum;
};

/* The numbers that come for each plane before the history of its misfits. */
enum { STATE_LIVE, STATE_SOLVERS_SUM, STATE_FIXED_NUMBERS };

static inline bool saved_state_is_format_1(const struct saved_state *state)
{
    return state->nx == 0;
}

static inline size_t saved_state_header_bytes(const struct saved_state *state)
{
    return saved_state_is_format_1(state) ? offsetof(struct state_header, ny)
                                          : sizeof(struct state_header);
}

struct state_header saved_state_header(const struct saved_state *state);

struct name saved_state_path(const char *folder, struct range planes);

/* Where it is written, outside the folder, until it is whole. */
struct name saved_state_draft(const char *folder, struct range planes);

/* Notes for each plane the state that has come furthest. Where the planes are coupled, a state
 * serves them all, however many it holds. */
bool saved_states_survey(const char *folder, struct saved_state *states, size_t planes,
                         bool coupled, struct error *error);

/* Collective; the ranks agree on the result. Refuses a state of an unfinished plane that does not
 * match its checksum. Each rank reads an equal share of the bytes. */
bool saved_states_verify(const struct comm *comm, const char *folder,
                         const struct saved_state *states, const bool *finished, size_t planes,
                         struct error *error);

/* Removes the states that hold only finished planes; all of them if `finished` is NULL. */
void saved_states_prune(const char *folder, const bool *finished, size_t planes);
