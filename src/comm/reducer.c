#include "comm/reducer.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/traffic.h"
#include "comm/transport.h"
#include "config.h"

#include <math.h>
#include <stdlib.h>

#define BUFFER_BYTES (32 * MIB)
#define TRIAL_BUFFER_BYTES (64 * KIB)

/* Bytes a second, on the low side of what docs/transports.md lists. The network's is a guess. */
#define MPI_LINK_RATE 2e9
#define MEMORY_LINK_RATE 6e9
#define GPU_LINK_RATE 8e9
#define NETWORK_RATE 10e9

const char *const transport_names[] = {"auto", "mpi", "peer", "nccl", NULL};

static const struct transport_ops *const TRANSPORTS[TRANSPORT_NCCL + 1] = {
    [TRANSPORT_MPI] = &mpi_transport,
    [TRANSPORT_PEER] = &peer_transport,
#ifdef HAVE_NCCL
    [TRANSPORT_NCCL] = &nccl_transport,
#endif
};

size_t reducer_bytes(void)
{
    return BUFFER_BYTES;
}

/* Collective. A node goes by the number of its first rank. */
static struct reducer_layout real_layout(const struct comm *group, size_t buffer_bytes)
{
    uint64_t node = group->node_rank == 0 ? group->rank : 0;
    comm_sum_on_node(group, &node, 1);
    return (struct reducer_layout){buffer_bytes, node};
}

/* Collective. */
static bool true_on_any_rank(const struct comm *comm, bool claim)
{
    uint64_t ranks = claim;
    comm_sum(comm, &ranks, 1);
    return ranks > 0;
}

/* Collective. */
static bool ranks_share_a_gpu(const struct comm *comm, const struct backend *backend)
{
    return true_on_any_rank(comm, comm_place_among_alike(comm, backend->identity).ranks > 1);
}

/* Collective. Tests pass each rank off as a node of its own, and NCCL then lets them share. */
static bool check_nccl(const struct comm *comm, const struct backend *backend, bool asked_for,
                       struct error *error)
{
    if (!TRANSPORTS[TRANSPORT_NCCL])
        return BAD_INPUT(error, "this raysum was built without NCCL");
    if (backend->device == DEVICE_CPU)
        return BAD_INPUT(error, "NCCL needs GPUs");
    const bool disguised = asked_for && true_on_any_rank(comm, getenv("NCCL_HOSTID"));
    return disguised || !ranks_share_a_gpu(comm, backend) ||
           BAD_INPUT(error, "NCCL needs a GPU for each rank, and some ranks share one");
}

/* Collective. Only a sum shows that a transport works, since NCCL connects at the first. */
static bool sum_once(const struct comm *group, struct backend *backend, enum transport transport,
                     struct error *error)
{
    struct reducer *reducer = reducer_create_with(group, backend, transport,
                                                  real_layout(group, TRIAL_BUFFER_BYTES), error);
    if (!reducer)
        return false;
    void *value = backend_upload(backend, &(float){0}, sizeof(float), error);
    const bool ok =
        comm_agree(group, value, error) && reducer_sum(reducer, value, 1, SUM_FLOAT, error);
    reducer_destroy(reducer);
    backend_release(backend, value);
    return ok;
}

/* Collective. The trial has a group of its own to fail in, which leaves `comm` fit for use. */
static bool works(const struct comm *comm, struct backend *backend, enum transport transport,
                  bool asked_for, struct error *error)
{
    if (transport == TRANSPORT_MPI)
        return true;
    struct comm group = {0};
    const bool ok = (transport != TRANSPORT_NCCL || check_nccl(comm, backend, asked_for, error)) &&
                    comm_split(comm, 0, &group, error) &&
                    sum_once(&group, backend, transport, error);
    comm_free(&group);
    return ok;
}

/* Collective. NCCL is slow to start, but alone keeps the host out of sums between nodes. */
static enum transport fastest(const struct comm *comm, struct backend *backend)
{
    struct error ignored;
    const bool one_node = comm->node_ranks == comm->ranks;
    if (!one_node && works(comm, backend, TRANSPORT_NCCL, false, &ignored))
        return TRANSPORT_NCCL;
    if ((one_node || true_on_any_rank(comm, comm->node_ranks > 1)) &&
        works(comm, backend, TRANSPORT_PEER, false, &ignored))
        return TRANSPORT_PEER;
    if (one_node && works(comm, backend, TRANSPORT_NCCL, false, &ignored))
        return TRANSPORT_NCCL;
    return TRANSPORT_MPI;
}

bool reducer_choose(const struct comm *comm, struct backend *backend, enum transport *transport,
                    struct error *error)
{
    struct error cause;
    if (*transport == TRANSPORT_AUTO) {
        *transport = fastest(comm, backend);
        return true;
    }
    if (works(comm, backend, *transport, true, &cause))
        return true;
    const bool ipc = *transport == TRANSPORT_PEER && backend->device == DEVICE_CUDA;
    return BAD_INPUT(error, "--reduce %s cannot be used: %s; %sgive --reduce auto",
                     transport_names[*transport], cause.message,
                     ipc ? "let each rank see all the GPUs of its node (in Slurm, --gpus-per-node "
                           "in place of --gpus-per-task), or "
                         : "");
}

/* Each rank sends all but its share of the array twice: to be summed, and as the sums. */
static double sent_share(size_t ranks)
{
    return 2 * (double)(ranks - 1) / (double)ranks;
}

size_t reducer_sent_bytes(size_t bytes, size_t ranks)
{
    return (size_t)((double)bytes * sent_share(ranks));
}

static double seconds_a_byte(size_t ranks, double link_rate)
{
    return sent_share(ranks) / link_rate;
}

double reducer_rate(enum transport transport, const struct backend *backend, size_t ranks,
                    size_t node_ranks)
{
    if (transport == TRANSPORT_MPI)
        return 1 / seconds_a_byte(ranks, MPI_LINK_RATE);
    if (transport == TRANSPORT_NCCL)
        return 1 / seconds_a_byte(ranks, GPU_LINK_RATE);
    const double in_node = backend->device == DEVICE_CUDA ? GPU_LINK_RATE : MEMORY_LINK_RATE;
    const double between_nodes = fmin((double)node_ranks * MPI_LINK_RATE, NETWORK_RATE);
    return 1 / (seconds_a_byte(node_ranks, in_node) +
                seconds_a_byte(size_divide_up(ranks, node_ranks), between_nodes));
}

struct reducer *reducer_create_with(const struct comm *group, struct backend *backend,
                                    enum transport transport, struct reducer_layout layout,
                                    struct error *error)
{
    const struct transport_ops *ops = TRANSPORTS[transport];
    struct reducer *reducer = memory_alloc(1, ops->size, error);
    if (!comm_agree(group, reducer, error) || !reducer) {
        free(reducer);
        return NULL;
    }
    *reducer = (struct reducer){ops, group, backend};
    if (comm_agree(group, ops->open(reducer, layout, error), error))
        return reducer;
    reducer_destroy(reducer);
    return NULL;
}

struct reducer *reducer_create(const struct comm *group, struct backend *backend,
                               enum transport transport, struct error *error)
{
    if (transport == TRANSPORT_AUTO)
        transport = fastest(group, backend);
    return reducer_create_with(group, backend, transport, real_layout(group, BUFFER_BYTES), error);
}

void reducer_destroy(struct reducer *reducer)
{
    reducer->ops->close(reducer);
    free(reducer);
}

bool reducer_sum(struct reducer *reducer, void *values, size_t count, enum sum_type type,
                 struct error *error)
{
    traffic_count(TRAFFIC_SENT,
                  reducer_sent_bytes(count * sum_type_size(type), reducer->group->ranks));
    return comm_agree(reducer->group, true, error) &&
           comm_agree(reducer->group, reducer->ops->sum(reducer, values, count, type, error),
                      error);
}
