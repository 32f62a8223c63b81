/* These run on any number of ranks; tests/system/test_launch.py starts them on several. */
#include "base/sizes.h"
#include "harness.h"
#include "pipeline/machine.h"

static size_t share_of(uint64_t identity)
{
    const struct backend gpu = {.identity = identity, .free_bytes = 60 * GIB};
    return machine_gpu_share(harness_comm(), &gpu) + 768 * MIB;
}

TEST(sharers_of_a_gpu_divide_its_memory)
{
    const size_t rank = harness_comm()->node_rank, ranks = harness_comm()->node_ranks;
    CU_ASSERT_EQUAL(share_of(rank), 60 * GIB);
    CU_ASSERT_EQUAL(share_of(7), 60 * GIB / ranks);
    CU_ASSERT_EQUAL(share_of(rank == 0), rank == 0 ? 60 * GIB : 60 * GIB / (ranks - 1));
}

/* As when Slurm deals the ranks to two sockets in turn, and shows each the GPUs of its socket. */
TEST(sharers_of_a_list_of_gpus_take_them_in_turn)
{
    const size_t rank = harness_comm()->node_rank;
    CU_ASSERT_EQUAL(comm_place_among_alike(harness_comm(), rank % 2).rank, rank / 2);
}
