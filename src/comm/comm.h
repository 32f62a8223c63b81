/* The ranks of the job, and groups of them. One thread at a time uses a comm. "Collective" means
 * that each of its ranks must make the call, in the same order. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct comm {
    size_t rank, ranks;
    size_t node_rank, node_ranks; /* among the ranks that share this node */
    struct channel *channel;
};

/* Collective. */
struct comm comm_start(void);
void comm_stop(void);

/* Collective. Ranks that give the same number form a group, in their order. */
bool comm_split(const struct comm *comm, size_t number, struct comm *group, struct error *error);
void comm_free(struct comm *group);

/* Collective. True if `ok` on every rank. If not, all get the error of the lowest that failed,
 * where an error without a message, which only says "I was stopped", comes last.
 *
 * A group that has once agreed on a failure fails every later agreement at once. So a rank that
 * stops early agrees one last time, and thereby releases the others from wherever they wait. */
bool comm_agree(const struct comm *comm, bool ok, struct error *error);
bool comm_has_failed(const struct comm *group);

/* Collective. Copies rank 0's bytes to all. */
void comm_broadcast(const struct comm *comm, void *data, size_t bytes);

/* Collective. Each value becomes the sum, least or greatest of its kind over all ranks. */
void comm_sum(const struct comm *comm, uint64_t *values, size_t count);
void comm_sum_doubles(const struct comm *comm, double *values, size_t count);
void comm_min(const struct comm *comm, uint64_t *values, size_t count);
void comm_max_doubles(const struct comm *comm, double *values, size_t count);

/* Collective. Rank 0 alone gets the sums, which are fewer than 2^31. It spins while it waits. */
void comm_sum_to_first(const struct comm *comm, float *values, size_t count);

/* Collective. Sums over the ranks of this node only. */
void comm_sum_on_node(const struct comm *comm, uint64_t *values, size_t count);

struct comm_place {
    size_t rank, ranks;
};

/* Collective. This rank's place among those of its node that give the same key. */
struct comm_place comm_place_among_alike(const struct comm *comm, uint64_t key);

/* Collective. Rank r gets the r-th part of `sent`, and its part for us arrives as the r-th part of
 * `received`. Parts lie back to back, and have the sizes that both sides give. */
void comm_exchange(const struct comm *comm, const void *sent, const size_t *sent_bytes,
                   void *received, const size_t *received_bytes);
