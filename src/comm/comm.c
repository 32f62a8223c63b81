#include "comm/comm.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/traffic.h"
#include "comm/comm_mpi.h"
#include "comm/launch.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* MPI counts are ints, and a larger one is cut short without an error. */
static size_t piece_bytes = GIB;

enum { EAGER_POLLS = 200, POLL_NANOSECONDS = 200000 };

struct channel {
    MPI_Comm all, node;
    bool broken;
};

static struct channel world;

MPI_Comm comm_communicator(const struct comm *comm)
{
    return comm->channel->all;
}

/* MPICH takes all before the first colon for the name of a file system's driver. */
struct name comm_file_name(const char *path)
{
#ifndef OPEN_MPI
    if (strchr(path, ':'))
        return name_printf("ufs:%s", path);
#endif
    return name_printf("%s", path);
}

static void find_place(MPI_Comm communicator, size_t *rank, size_t *ranks)
{
    int place, size;
    MPI_Comm_rank(communicator, &place);
    MPI_Comm_size(communicator, &size);
    *rank = (size_t)place;
    *ranks = (size_t)size;
}

static struct comm open_channel(struct channel *channel, MPI_Comm all)
{
    struct comm comm = {.channel = channel};
    channel->all = all;
    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &channel->node);
    find_place(all, &comm.rank, &comm.ranks);
    find_place(channel->node, &comm.node_rank, &comm.node_ranks);
    return comm;
}

struct comm comm_start(void)
{
    launch_prepare();
    const char *piece_kib = getenv("RAYSUM_PIECE_KIB"); /* so that small jobs can test the pieces */
    if (piece_kib)
        piece_bytes = size_min(size_max(strtoul(piece_kib, NULL, 10), 1), GIB / KIB) * KIB;
    int provided;
    /* A group sums on the computing thread while the main thread watches over all ranks. */
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    return open_channel(&world, MPI_COMM_WORLD);
}

void comm_stop(void)
{
    MPI_Comm_free(&world.node);
    MPI_Finalize();
}

bool comm_split(const struct comm *comm, size_t number, struct comm *group, struct error *error)
{
    int threads;
    MPI_Query_thread(&threads);
    if (threads < MPI_THREAD_MULTIPLE)
        return FAILURE(error, "this MPI library does not offer MPI_THREAD_MULTIPLE");
    struct channel *channel = memory_alloc(1, sizeof *channel, error);
    if (!comm_agree(comm, channel, error) || !channel) {
        free(channel);
        return false;
    }
    MPI_Comm all;
    MPI_Comm_split(comm->channel->all, (int)number, 0, &all);
    *group = open_channel(channel, all);
    return true;
}

void comm_free(struct comm *group)
{
    if (!group->channel)
        return;
    MPI_Comm_free(&group->channel->node);
    MPI_Comm_free(&group->channel->all);
    free(group->channel);
    group->channel = NULL;
}

/* MPI_Wait alone spins, and would take a core from the threads that still have work. */
static void sleep_until_done(MPI_Request request)
{
    int done = 0;
    for (size_t polls = 0; !done; polls++) {
        if (polls > EAGER_POLLS)
            nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    }
}

static void reduce(const struct comm *comm, void *values, size_t count, size_t size,
                   MPI_Datatype type, MPI_Op operation)
{
    const size_t most = piece_bytes / size;
    for (size_t done = 0; done < count; done += most) {
        MPI_Request request;
        MPI_Iallreduce(MPI_IN_PLACE, (char *)values + done * size,
                       (int)size_min(most, count - done), type, operation, comm->channel->all,
                       &request);
        sleep_until_done(request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void broadcast_from(const struct comm *comm, size_t root, void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += piece_bytes) {
        MPI_Request request;
        MPI_Ibcast((char *)data + done, (int)size_min(piece_bytes, bytes - done), MPI_BYTE,
                   (int)root, comm->channel->all, &request);
        sleep_until_done(request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

bool comm_agree(const struct comm *comm, bool ok, struct error *error)
{
    if (comm->channel->broken)
        return ok ? FAILURE(error, "%s", "") : false;
    const size_t nobody = 2 * comm->ranks;
    uint64_t first_failed = ok ? nobody : comm->rank + (error->message[0] ? 0 : comm->ranks);
    comm_min(comm, &first_failed, 1);
    if (first_failed == nobody)
        return true;
    broadcast_from(comm, first_failed % comm->ranks, error, sizeof *error);
    comm->channel->broken = comm->channel != &world;
    return false;
}

bool comm_has_failed(const struct comm *group)
{
    return group->channel->broken;
}

void comm_broadcast(const struct comm *comm, void *data, size_t bytes)
{
    broadcast_from(comm, 0, data, bytes);
}

void comm_sum(const struct comm *comm, uint64_t *values, size_t count)
{
    reduce(comm, values, count, sizeof *values, MPI_UINT64_T, MPI_SUM);
}

void comm_sum_to_first(const struct comm *comm, float *values, size_t count)
{
    MPI_Reduce(comm->rank == 0 ? MPI_IN_PLACE : values, values, (int)count, MPI_FLOAT, MPI_SUM, 0,
               comm->channel->all);
}

void comm_sum_doubles(const struct comm *comm, double *values, size_t count)
{
    reduce(comm, values, count, sizeof *values, MPI_DOUBLE, MPI_SUM);
}

void comm_min(const struct comm *comm, uint64_t *values, size_t count)
{
    reduce(comm, values, count, sizeof *values, MPI_UINT64_T, MPI_MIN);
}

void comm_max_doubles(const struct comm *comm, double *values, size_t count)
{
    reduce(comm, values, count, sizeof *values, MPI_DOUBLE, MPI_MAX);
}

void comm_sum_on_node(const struct comm *comm, uint64_t *values, size_t count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, comm->channel->node);
}

struct comm_place comm_place_among_alike(const struct comm *comm, uint64_t key)
{
    struct comm_place place = {0};
    for (size_t rank = 0; rank < comm->node_ranks; rank++) {
        uint64_t theirs = key;
        MPI_Bcast(&theirs, 1, MPI_UINT64_T, (int)rank, comm->channel->node);
        place.rank += theirs == key && rank < comm->node_rank;
        place.ranks += theirs == key;
    }
    return place;
}

static struct range part_of(const size_t *bytes, size_t rank)
{
    size_t begin = 0;
    for (size_t earlier = 0; earlier < rank; earlier++)
        begin += bytes[earlier];
    return (struct range){begin, begin + bytes[rank]};
}

void comm_exchange(const struct comm *comm, const void *sent, const size_t *sent_bytes,
                   void *received, const size_t *received_bytes)
{
    for (size_t shift = 0; shift < comm->ranks; shift++) {
        const size_t to = (comm->rank + shift) % comm->ranks;
        const size_t from = (comm->rank + comm->ranks - shift) % comm->ranks;
        struct range out = part_of(sent_bytes, to), in = part_of(received_bytes, from);
        traffic_count(TRAFFIC_SENT, shift > 0 ? range_length(out) : 0);
        while (range_length(out) + range_length(in) > 0) {
            const size_t out_bytes = size_min(range_length(out), piece_bytes);
            const size_t in_bytes = size_min(range_length(in), piece_bytes);
            MPI_Sendrecv((const char *)sent + out.begin, (int)out_bytes, MPI_BYTE,
                         out_bytes ? (int)to : MPI_PROC_NULL, 0, (char *)received + in.begin,
                         (int)in_bytes, MPI_BYTE, in_bytes ? (int)from : MPI_PROC_NULL, 0,
                         comm->channel->all, MPI_STATUS_IGNORE);
            out.begin += out_bytes;
            in.begin += in_bytes;
        }
    }
}
