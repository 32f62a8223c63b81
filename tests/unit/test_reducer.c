/* These run on any number of ranks; tests/system/test_transports.py starts them on several. */
#include "base/clock.h"
#include "base/sizes.h"
#include "comm/transport.h"
#include "config.h"
#include "cpu/backend.h"
#include "gpu/backend.h"
#include "harness.h"
#include "pipeline/machine.h"

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SMALL_BUFFER = 4000, COUNT = 2503, GUARD = 2 };

struct setup {
    struct backend *backend;
    enum transport transport;
};

static struct error error;

static struct backend *open_backend(enum device device)
{
    const struct comm *world = harness_comm();
    const struct backend_request request = {
        .threads = machine_threads(world, &(struct machine_settings){0}),
        .node_rank = world->node_rank};
    return device == DEVICE_CPU ? cpu_backend_create(&request, &error)
                                : gpu_backend_create(&request, &error);
}

/* NCCL lets ranks share a GPU only if each has its own NCCL_HOSTID. */
static void on_device(enum device device, void (*check)(struct setup))
{
    struct backend *backend = open_backend(device);
    REQUIRE(backend);
    for (enum transport transport = TRANSPORT_MPI; transport <= TRANSPORT_PEER; transport++)
        check((struct setup){backend, transport});
#ifdef HAVE_NCCL
    if (device == DEVICE_CUDA && (harness_comm()->ranks == 1 || getenv("NCCL_HOSTID")))
        check((struct setup){backend, TRANSPORT_NCCL});
#endif
    backend->ops->destroy(backend);
}

static void on_each_transport(void (*check)(struct setup))
{
    on_device(DEVICE_CPU, check);
    if (harness_has_gpu())
        on_device(DEVICE_CUDA, check);
}

static struct reducer *create_small(struct setup setup, const struct comm *group, size_t node)
{
    return reducer_create_with(group, setup.backend, setup.transport,
                               (struct reducer_layout){SMALL_BUFFER, node}, &error);
}

/* Sums `count` of the values on the device, and leaves the first and the last ones out. */
static bool sum_within(struct reducer *reducer, void *values, size_t count, enum sum_type type)
{
    struct backend *backend = reducer->backend;
    const size_t size = sum_type_size(type), bytes = (count + GUARD) * size;
    char *memory = backend_upload(backend, values, bytes, &error);
    const bool ok = memory && reducer_sum(reducer, memory + size, count, type, &error) &&
                    backend->ops->copy(backend, values, memory, bytes, &error);
    backend_release(backend, memory);
    return ok;
}

static void check_floats(struct reducer *reducer, size_t count)
{
    const struct comm *group = reducer->group;
    float values[COUNT + GUARD], first_ranks[COUNT + GUARD];
    for (size_t i = 0; i < count + GUARD; i++)
        values[i] = noise_value(i * group->ranks + group->rank) / 3;
    const float before = values[0], after = values[count + 1];
    REQUIRE(sum_within(reducer, values, count, SUM_FLOAT));
    CU_ASSERT(values[0] == before && values[count + 1] == after);

    size_t wrong = 0;
    for (size_t i = 1; i <= count; i++) {
        double sum = 0;
        for (size_t rank = 0; rank < group->ranks; rank++)
            sum += noise_value(i * group->ranks + rank) / 3;
        wrong += !(fabs(values[i] - sum) < 1e-6);
    }
    CU_ASSERT_EQUAL(wrong, 0);
    memcpy(first_ranks, values, sizeof values);
    comm_broadcast(group, first_ranks, sizeof first_ranks);
    CU_ASSERT(memcmp(values + 1, first_ranks + 1, count * sizeof *values) == 0);
}

/* The step fills all 64 bits, so the sums carry and wrap. */
static void check_integers(struct reducer *reducer, size_t count)
{
    const uint64_t step = 0x9e3779b97f4a7c15U, rank = reducer->group->rank + 1,
                   ranks = reducer->group->ranks;
    uint64_t values[COUNT + GUARD];
    for (size_t i = 0; i < count + GUARD; i++)
        values[i] = (i + 1) * step * rank;
    REQUIRE(sum_within(reducer, values, count, SUM_UINT64));
    size_t wrong = 0;
    for (size_t i = 0; i < count + GUARD; i++)
        wrong +=
            values[i] != (i + 1) * step * (i > 0 && i <= count ? ranks * (ranks + 1) / 2 : rank);
    CU_ASSERT_EQUAL(wrong, 0);
}

static void check_and_destroy(struct reducer *reducer)
{
    REQUIRE(reducer);
    const size_t counts[] = {COUNT, 0, 1, SMALL_BUFFER / sizeof(float)};
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        check_floats(reducer, counts[i]);
        check_integers(reducer, counts[i]);
    }
    reducer_destroy(reducer);
}

/* Ranks 1 and 4 form one group, and the others another. */
static void check_groups(struct setup setup)
{
    struct comm group;
    REQUIRE(comm_split(harness_comm(), harness_comm()->rank % 3 == 1, &group, &error));
    check_and_destroy(create_small(setup, &group, 0));
    comm_free(&group);
}

TEST(reducer_sums_in_groups)
{
    on_each_transport(check_groups);
}

/* Five ranks lie on nodes as 5; as 3 and 2, in turn; and as 2, 2 and 1. */
static void check_nodes(struct setup setup)
{
    const struct comm *world = harness_comm();
    const size_t nodes[] = {0, world->rank % 2, world->rank / 2};
    for (size_t i = 0; i < (setup.transport == TRANSPORT_PEER ? LENGTH_OF(nodes) : 1); i++)
        check_and_destroy(create_small(setup, world, nodes[i]));
}

TEST(reducer_sums_in_pieces_and_over_nodes)
{
    on_each_transport(check_nodes);
}

static bool time_sum(struct reducer *reducer, float *values, size_t count, double *seconds)
{
    struct backend *backend = reducer->backend;
    const bool ready = map_noise(backend, &(struct noise_map){values, count},
                                 (struct extent){1, 1, count}, &error) &&
                       backend->ops->finish(backend, &error);
    if (!comm_agree(reducer->group, ready, &error))
        return false;
    const double start = clock_seconds();
    const bool ok = reducer_sum(reducer, values, count, SUM_FLOAT, &error);
    *seconds = fmin(*seconds, clock_seconds() - start);
    return ok;
}

/* Prints the rates for docs/transports.md. Above 8192 MiB, an int cannot count the values. */
static void check_large(struct setup setup)
{
    const struct comm *world = harness_comm();
    struct backend *backend = setup.backend;
    const char *size = getenv("RAYSUM_SUM_MIB");
    const size_t bytes = size ? strtoul(size, NULL, 10) * MIB : reducer_bytes() + MIB;
    const size_t count = bytes / sizeof(float), samples = 100,
                 repeats = size && bytes < GIB ? 4 : 1;
    float *values = backend_alloc(backend, count, sizeof *values, &error);
    struct reducer *reducer = reducer_create(world, backend, setup.transport, &error);
    REQUIRE(values && reducer);
    double seconds = INFINITY;
    for (size_t repeat = 0; repeat < repeats; repeat++)
        REQUIRE(time_sum(reducer, values, count, &seconds));
    for (size_t sample = 0; sample <= samples; sample++) {
        const size_t i = (count - 1) * sample / samples;
        float sum;
        REQUIRE(backend->ops->copy(backend, &sum, values + i, sizeof sum, &error));
        ASSERT_BELOW(fabs(sum / (double)world->ranks - noise_value(i)), 1e-6);
    }
    if (size && world->rank == 0)
        printf("# %s, %s: %.2f GB/s\n", backend->name, transport_names[setup.transport],
               (double)bytes / seconds / 1e9);
    reducer_destroy(reducer);
    backend_release(backend, values);
}

TEST(reducer_sums_a_large_array)
{
    on_each_transport(check_large);
}

static void *sum_on_thread(void *reducer)
{
    check_and_destroy(reducer);
    return NULL;
}

static void check_threads(struct setup setup)
{
    const struct comm *world = harness_comm();
    struct comm group;
    REQUIRE(comm_split(world, 0, &group, &error));
    struct reducer *reducer = reducer_create(&group, setup.backend, setup.transport, &error);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, sum_on_thread, reducer) == 0);
    size_t wrong = 0;
    for (size_t round = 0; round < 20; round++) {
        uint64_t value = round;
        comm_sum(world, &value, 1);
        wrong += value != round * world->ranks;
    }
    pthread_join(thread, NULL);
    CU_ASSERT_EQUAL(wrong, 0);
    comm_free(&group);
}

TEST(reducer_sums_while_the_main_thread_talks)
{
    on_each_transport(check_threads);
}

/* More terms than the GPU takes at once. Only in their given order do the large ones cancel
 * without taking the small ones along. */
static void check_addition(struct setup setup)
{
    struct backend *backend = setup.backend;
    const float numbers[] = {1, 2, 3, 4, 5, 6, 7, 1e20F, -1e20F, 10, 11, NAN};
    const void *terms[LENGTH_OF(numbers) - 1];
    float *memory = backend_upload(backend, numbers, sizeof numbers, &error), sum;
    REQUIRE(memory);
    for (size_t i = 0; i < LENGTH_OF(terms); i++)
        terms[i] = memory + i;
    const struct addition addition = {memory + LENGTH_OF(terms), terms, LENGTH_OF(terms), 1,
                                      SUM_FLOAT};
    REQUIRE(backend->sharing->add(backend, &addition, &error) &&
            backend->ops->copy(backend, &sum, addition.sums, sizeof sum, &error));
    CU_ASSERT_EQUAL(sum, 21);
    backend_release(backend, memory);
}

TEST(reducer_adds_many_terms_in_order)
{
    on_each_transport(check_addition);
}

/* A device whose calls fail on the last rank, once `calls_left` is spent. */
static struct {
    const struct backend_ops *ops;
    const struct sharing_ops *sharing;
    size_t calls_left;
    bool failed;
} faulty;

static bool survive(struct error *cause)
{
    if (harness_comm()->rank + 1 < harness_comm()->ranks || (!faulty.failed && faulty.calls_left--))
        return true;
    faulty.failed = true;
    return FAILURE(cause, "broken");
}

static void *faulty_alloc(struct backend *backend, enum memory_kind kind, size_t bytes,
                          struct error *cause)
{
    return survive(cause) ? faulty.ops->alloc(backend, kind, bytes, cause) : NULL;
}

static bool faulty_copy(struct backend *backend, void *to, const void *from, size_t bytes,
                        struct error *cause)
{
    return survive(cause) && faulty.ops->copy(backend, to, from, bytes, cause);
}

static bool faulty_add(struct backend *backend, const struct addition *sum, struct error *cause)
{
    return survive(cause) && faulty.sharing->add(backend, sum, cause);
}

static void *faulty_lend_stream(struct backend *backend, struct error *cause)
{
    return survive(cause) ? faulty.sharing->lend_stream(backend, cause) : NULL;
}

static void check_failure_after(struct setup setup, void *values, size_t calls)
{
    const struct comm *world = harness_comm();
    struct comm group;
    REQUIRE(comm_split(world, 0, &group, &error));
    faulty.calls_left = calls;
    faulty.failed = false;
    struct reducer *reducer = create_small(setup, &group, calls % 2 * world->rank % 2);
    const bool ok = reducer && reducer_sum(reducer, values, COUNT, SUM_FLOAT, &error);
    uint64_t failures = faulty.failed;
    comm_sum(world, &failures, 1);
    CU_ASSERT_EQUAL(ok, failures == 0);
    CU_ASSERT(ok || strcmp(error.message, "broken") == 0);
    if (reducer)
        reducer_destroy(reducer);
    comm_free(&group);
}

static void check_failures(struct setup setup)
{
    struct backend *backend = setup.backend;
    void *values = backend_upload(backend, (float[COUNT]){0}, COUNT * sizeof(float), &error);
    REQUIRE(values);
    struct backend_ops ops = *(faulty.ops = backend->ops);
    struct sharing_ops sharing = *(faulty.sharing = backend->sharing);
    ops.alloc = faulty_alloc;
    ops.copy = faulty_copy;
    sharing.add = faulty_add;
    sharing.lend_stream = faulty_lend_stream;
    backend->ops = &ops;
    backend->sharing = &sharing;
    /* Far enough to reach each call of the start and of the first piece. */
    const size_t most = setup.transport == TRANSPORT_NCCL ? 2 : 2 * harness_comm()->ranks + 3;
    for (size_t calls = 0; calls < most; calls++)
        check_failure_after(setup, values, calls);
    backend->ops = faulty.ops;
    backend->sharing = faulty.sharing;
    backend_release(backend, values);
}

TEST(reducer_tells_all_ranks_of_a_failure)
{
    on_each_transport(check_failures);
}

/* These two take the place of the library's: it claims CUDA support, and notes what it is given. */
static const void *last_summed;

int MPIX_Query_cuda_support(void);
int MPIX_Query_cuda_support(void)
{
    return 1;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): they differ between MPIs
int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm communicator)
{
    last_summed = to;
    return PMPI_Allreduce(from, to, count, type, operation, communicator);
}

TEST(reducer_keeps_device_memory_from_mpi)
{
    struct backend *backend = open_backend(DEVICE_CPU);
    struct comm group;
    REQUIRE(backend && comm_split(harness_comm(), 0, &group, &error));
    backend->device = DEVICE_CUDA;
    struct reducer *reducer = create_small((struct setup){backend, TRANSPORT_MPI}, &group, 0);
    float on_device = 1;
    last_summed = NULL;
    REQUIRE(reducer && reducer_sum(reducer, &on_device, 1, SUM_FLOAT, &error));
    CU_ASSERT(on_device == (float)group.ranks);
    CU_ASSERT(last_summed && last_summed != &on_device);
    reducer_destroy(reducer);
    comm_free(&group);
    backend->ops->destroy(backend);
}

static double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

TEST(reducer_sleeps_until_a_late_rank_stops_it)
{
    const double delay = 0.3;
    struct backend *backend = open_backend(DEVICE_CPU);
    struct comm group;
    REQUIRE(backend && comm_split(harness_comm(), 0, &group, &error));
    struct reducer *reducer = reducer_create(&group, backend, TRANSPORT_AUTO, &error);
    REQUIRE(reducer);
    const double start = thread_seconds();
    if (group.rank == 0) {
        nanosleep(&(struct timespec){.tv_nsec = (long)(delay * 1e9)}, NULL);
        comm_agree(&group, FAILURE(&error, "gave up"), &error);
    } else {
        CU_ASSERT_FALSE(reducer_sum(reducer, &(float){1}, 1, SUM_FLOAT, &error));
    }
    CU_ASSERT_STRING_EQUAL(error.message, "gave up");
    ASSERT_BELOW(thread_seconds() - start, delay / 2);
    reducer_destroy(reducer);
    comm_free(&group);
    backend->ops->destroy(backend);
}

/* Opens the wrong memory, as a rank in another container might. */
static const void *open_another(struct backend *backend, const struct shared_name *name,
                                struct error *cause)
{
    (void)name;
    struct shared_name other;
    return backend->sharing->create(backend, sizeof other, &other, cause);
}

static const void *open_damaged(struct backend *backend, const struct shared_name *name,
                                struct error *cause)
{
    (void)name;
    return faulty.sharing->open(backend, &(struct shared_name){{UINT64_MAX}}, cause);
}

static enum transport choose(const struct comm *group, struct backend *backend,
                             enum transport transport)
{
    return reducer_choose(group, backend, &transport, &error) ? transport : TRANSPORT_AUTO;
}

static void check_refusal(struct backend *backend, __typeof__(open_damaged) *open)
{
    struct comm group;
    REQUIRE(comm_split(harness_comm(), 0, &group, &error));
    CU_ASSERT_EQUAL(choose(&group, backend, TRANSPORT_AUTO), TRANSPORT_PEER);
    struct sharing_ops sharing = *(faulty.sharing = backend->sharing);
    sharing.open = group.rank == 1 ? open : sharing.open;
    backend->sharing = &sharing;
    backend->identity = 0; /* all on one GPU, which rules NCCL out */
    CU_ASSERT_EQUAL(choose(&group, backend, TRANSPORT_AUTO), TRANSPORT_MPI);
    CU_ASSERT_EQUAL(choose(&group, backend, TRANSPORT_PEER), TRANSPORT_AUTO);
    CU_ASSERT(error.status == STATUS_BAD_INPUT && strstr(error.message, "--reduce peer cannot"));
    backend->sharing = faulty.sharing;

    /* Neither the group nor the device is the worse for it. */
    CU_ASSERT(map_noise(backend, &(struct noise_map){0}, (struct extent){0}, &error));
    check_and_destroy(reducer_create(&group, backend, TRANSPORT_MPI, &error));
    comm_free(&group);
}

TEST(reducer_falls_back_where_sharing_is_refused)
{
    if (harness_comm()->node_ranks == 1) {
        harness_skip("needs several ranks");
        return;
    }
    struct backend *backend = open_backend(DEVICE_CPU);
    REQUIRE(backend);
    check_refusal(backend, open_another);
    check_refusal(backend, open_damaged);
    CU_ASSERT_EQUAL(choose(harness_comm(), backend, TRANSPORT_NCCL), TRANSPORT_AUTO);
    CU_ASSERT(error.status == STATUS_BAD_INPUT && strstr(error.message, "NCCL"));
    backend->ops->destroy(backend);
    if (!harness_has_gpu())
        return;
    REQUIRE(backend = open_backend(DEVICE_CUDA));
    check_refusal(backend, open_damaged);
    backend->ops->destroy(backend);
}
