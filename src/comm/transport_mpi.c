/* Sums with MPI_Allreduce, a piece at a time. MPI only ever gets host memory: one that claims CUDA
 * support may have it switched off, and Open MPI would sum through the host anyway. */
#include "base/sizes.h"
#include "base/workers.h"
#include "comm/comm_mpi.h"
#include "comm/transport.h"

/* One piece is summed while the other buffer is emptied and filled. The rest of the reducer's
 * memory is left to MPI, which takes room for a piece too. */
enum { RING_BUFFERS = 2, PIECES_IN_MEMORY = 4 };

struct mpi_reducer {
    struct reducer base;
    size_t piece_bytes;
    char *ring; /* NULL on the CPU */
};

struct pass {
    const struct mpi_reducer *reducer;
    char *values;
    struct range bytes;
    enum sum_type type;
    size_t pieces, piece; /* the one being summed */
    bool ok;
    struct error *error;
};

static bool open_mpi(struct reducer *base, struct reducer_layout layout, struct error *error)
{
    struct mpi_reducer *reducer = (struct mpi_reducer *)base;
    reducer->piece_bytes = size_round_up(layout.buffer_bytes / PIECES_IN_MEMORY, sizeof(uint64_t));
    if (base->backend->device == DEVICE_CPU)
        return true;
    reducer->ring = base->backend->ops->alloc(base->backend, MEMORY_STAGING,
                                              RING_BUFFERS * reducer->piece_bytes, error);
    return reducer->ring;
}

static struct range bytes_of(const struct pass *pass, size_t piece)
{
    return range_piece(pass->bytes, piece, pass->reducer->piece_bytes);
}

static char *buffer_of(const struct pass *pass, size_t piece)
{
    return pass->reducer->ring + piece % RING_BUFFERS * pass->reducer->piece_bytes;
}

/* This spins, but only once every rank has come, so that each has work to do. */
static void sum_piece(const struct pass *pass, void *values)
{
    const size_t count = range_length(bytes_of(pass, pass->piece)) / sum_type_size(pass->type);
    MPI_Allreduce(MPI_IN_PLACE, values, (int)count,
                  pass->type == SUM_FLOAT    ? MPI_FLOAT
                  : pass->type == SUM_DOUBLE ? MPI_DOUBLE
                                             : MPI_UINT64_T,
                  MPI_SUM, comm_communicator(pass->reducer->base.group));
}

static void copy(struct pass *pass, void *to, const void *from, size_t piece)
{
    struct backend *backend = pass->reducer->base.backend;
    pass->ok = pass->ok && backend->ops->copy(backend, to, from,
                                              range_length(bytes_of(pass, piece)), pass->error);
}

static void fetch(struct pass *pass, size_t piece)
{
    copy(pass, buffer_of(pass, piece), pass->values + bytes_of(pass, piece).begin, piece);
}

static void put_back(struct pass *pass, size_t piece)
{
    copy(pass, pass->values + bytes_of(pass, piece).begin, buffer_of(pass, piece), piece);
}

/* A failed copy is only noted, since the other ranks need ours in every sum. */
static bool sum_or_copy(void *context, size_t item, size_t worker, struct error *error)
{
    (void)worker, (void)error;
    struct pass *pass = context;
    if (item == 0) {
        sum_piece(pass, buffer_of(pass, pass->piece));
        return true;
    }
    if (pass->piece > 0)
        put_back(pass, pass->piece - 1);
    if (pass->piece + 1 < pass->pieces)
        fetch(pass, pass->piece + 1);
    return true;
}

static void sum_staged(struct pass *pass)
{
    fetch(pass, 0);
    for (; pass->piece < pass->pieces; pass->piece++) {
        if (!workers_run(size_min(pass->pieces, 2), 2, sum_or_copy, pass, pass->error)) {
            pass->ok = false; /* it could not start */
            sum_piece(pass, buffer_of(pass, pass->piece));
        }
    }
    put_back(pass, pass->pieces - 1);
}

static void sum_in_place(struct pass *pass)
{
    for (; pass->piece < pass->pieces; pass->piece++)
        sum_piece(pass, pass->values + bytes_of(pass, pass->piece).begin);
}

static bool sum(struct reducer *base, char *values, size_t count, enum sum_type type,
                struct error *error)
{
    const struct mpi_reducer *reducer = (struct mpi_reducer *)base;
    const struct range bytes = {0, count * sum_type_size(type)};
    struct pass pass = {.reducer = reducer,
                        .values = values,
                        .bytes = bytes,
                        .type = type,
                        .pieces = size_divide_up(bytes.end, reducer->piece_bytes),
                        .ok = true,
                        .error = error};
    if (!reducer->ring)
        sum_in_place(&pass);
    else if (count > 0)
        sum_staged(&pass);
    return pass.ok;
}

static void close_mpi(struct reducer *base)
{
    const struct mpi_reducer *reducer = (struct mpi_reducer *)base;
    if (reducer->ring)
        base->backend->ops->release(base->backend, MEMORY_STAGING, reducer->ring);
}

const struct transport_ops mpi_transport = {sizeof(struct mpi_reducer), open_mpi, sum, close_mpi};
