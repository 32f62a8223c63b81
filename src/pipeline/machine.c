#include "pipeline/machine.h"

#include "base/host.h"
#include "cpu/backend.h"
#include "gpu/backend.h"
#include "gpu/sizing.h"

#include <omp.h>
#include <sched.h>
#include <unistd.h>

/* By default the ranks leave half of a node's memory to the page cache and to others. */
enum { MEMORY_SHARES = 2 };

enum { USUAL_NODE_RANKS = 4 };

/* For the driver, cuFFT and kernels loaded later, and for the contexts of ranks that share a GPU
 * and have not started yet. */
#define GPU_RESERVED_BYTES (768 * MIB)

static uint64_t least(const struct comm *comm, uint64_t value)
{
    comm_min(comm, &value, 1);
    return value;
}

static cpu_set_t own_cores(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    sched_getaffinity(0, sizeof cores, &cores);
    return cores;
}

size_t machine_threads(const struct comm *comm, const struct machine_settings *settings)
{
    const cpu_set_t cores = own_cores();
    uint64_t users[CPU_SETSIZE];
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        users[core] = CPU_ISSET(core, &cores) != 0;
    comm_sum_on_node(comm, users, CPU_SETSIZE);

    double share = 0;
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores))
            share += 1 / (double)users[core];
    const size_t fair = size_min(size_max((size_t)lround(share), 1), (size_t)omp_get_max_threads());
    return least(comm, settings->threads ? settings->threads : fair);
}

static bool bound_to_one_core(const struct comm *comm)
{
    const cpu_set_t cores = own_cores();
    return !least(comm, CPU_COUNT(&cores) > 1 || sysconf(_SC_NPROCESSORS_ONLN) == 1);
}

/* Ranks on unlike devices would round unlike, and the slowest would set the pace. */
static bool choose_device(struct machine *machine, const struct comm *comm, enum device *device,
                          struct error *error)
{
    if (*device != DEVICE_AUTO)
        return true;
    uint64_t with_gpu = gpu_present(&machine->no_gpu);
    comm_sum(comm, &with_gpu, 1);
    *device = with_gpu ? DEVICE_CUDA : DEVICE_CPU;
    return with_gpu == 0 || with_gpu == comm->ranks ||
           BAD_INPUT(
               error,
               "only %zu of %zu ranks see a GPU; start them on GPU nodes, or give --device cpu",
               (size_t)with_gpu, comm->ranks);
}

/* A launcher may show each rank other GPUs, so only their UUIDs tell which are the same. Ranks that
 * see the same ones take them in turn. */
static struct backend *open_backend(const struct comm *comm, enum device device,
                                    struct backend_request request, struct error *error)
{
    if (device == DEVICE_CPU)
        return cpu_backend_create(&request, error);
    request.node_rank = comm_place_among_alike(comm, gpu_first_identity()).rank;
    return gpu_backend_create(&request, error);
}

size_t machine_gpu_share(const struct comm *comm, const struct backend *backend)
{
    const size_t sharers = comm_place_among_alike(comm, backend->identity).ranks;
    const size_t share = backend->free_bytes / sharers;
    return share - size_min(share, GPU_RESERVED_BYTES);
}

bool machine_open(struct machine *machine, const struct comm *comm,
                  const struct machine_settings *settings, struct error *error)
{
    *machine = (struct machine){.ranks = comm->ranks};
    machine->threads = machine_threads(comm, settings);
    machine->bound_to_one_core = bound_to_one_core(comm);
    enum device device = settings->device;
    if (!choose_device(machine, comm, &device, error))
        return false;

    const struct backend_request request = {
        .precision = settings->precision, .kernel = settings->kernel, .threads = machine->threads};
    machine->backend = open_backend(comm, device, request, error);
    if (!comm_agree(comm, machine->backend, error))
        return false;
    const size_t fair_memory = host_available_bytes() / MEMORY_SHARES / comm->node_ranks;
    machine->host_bytes = least(comm, settings->memory ? settings->memory : fair_memory);
    machine->gpu_bytes =
        least(comm, size_min(settings->gpu_memory ? settings->gpu_memory : SIZE_MAX,
                             machine_gpu_share(comm, machine->backend)));
    machine->node_ranks = least(comm, comm->node_ranks);
    machine->precision = settings->precision ? settings->precision : machine->backend->precision;
    machine->transport = settings->transport;
    /* It enters the plan, which all ranks must share. */
    machine->backend->cache_bytes = least(comm, machine->backend->cache_bytes);
    return true;
}

bool machine_imagine(struct machine *machine, const struct machine_settings *settings,
                     struct error *error)
{
    const bool gpus = settings->device == DEVICE_CUDA ||
                      (settings->device == DEVICE_AUTO && settings->gpu_memory);
    if (gpus && !settings->gpu_memory)
        return BAD_INPUT(error, "--ranks with --device cuda needs --gpu-memory");
    const size_t node_ranks = settings->node_ranks ? settings->node_ranks : USUAL_NODE_RANKS;
    const size_t usual_memory = gpus ? settings->gpu_memory : machine->host_bytes;
    machine_close(machine);
    *machine = (struct machine){.ranks = settings->ranks,
                                .node_ranks = size_min(node_ranks, settings->ranks),
                                .threads = machine->threads,
                                .transport = settings->transport,
                                .host_bytes = settings->memory ? settings->memory : usual_memory,
                                .gpu_bytes = gpus ? settings->gpu_memory : 0};
    const struct backend_request request = {.precision = settings->precision,
                                            .threads = machine->threads};
    machine->backend =
        gpus ? gpu_imagine(settings->precision, error) : cpu_backend_create(&request, error);
    if (machine->backend)
        machine->precision =
            settings->precision ? settings->precision : machine->backend->precision;
    return machine->backend;
}

void machine_close(struct machine *machine)
{
    if (machine->backend)
        machine->backend->ops->destroy(machine->backend);
    machine->backend = NULL;
}
