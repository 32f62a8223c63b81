// Thin wrappers of Hopper's barriers, copy engine and warpgroup products.
#pragma once

#include "packed.cuh"

// A barrier in shared memory that counts arrivals and copied bytes. Its phases alternate in parity.
class Barrier
{
  public:
    __device__ void init(int arrivals)
    {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals));
    }

    // The lanes meet, and count as one arrival.
    __device__ void arrive_for_warp()
    {
        asm volatile("{ .reg .pred elected;\n"
                     "  elect.sync _|elected, 0xffffffff;\n"
                     "  @elected mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(address())
                     : "memory");
    }

    __device__ void arrive_expecting(int bytes)
    {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                     "r"(bytes)
                     : "memory");
    }

    __device__ void wait(int parity)
    {
        uint32_t done;
        do
            asm volatile("{ .reg .pred done;\n"
                         "  mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2;\n"
                         "  selp.u32 %0, 1, 0, done; }"
                         : "=r"(done)
                         : "r"(address()), "r"(parity)
                         : "memory");
        while (!done);
    }

    __device__ uint32_t address() const
    {
        return shared_address(&state);
    }

  private:
    uint64_t state;
};

// Makes ordinary writes to shared memory visible to the copy engine and the tensor cores.
inline __device__ void fence_async_proxy()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// From global to shared memory. The bytes count toward the barrier as they arrive.
inline __device__ void copy_bulk(uint32_t to, const void *from, int bytes, const Barrier &arrival)
{
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(arrival.address())
                 : "memory");
}

template <int REGISTERS> __device__ void give_up_registers()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS> __device__ void take_registers()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// If it was launched to start early, and once every block has come here.
inline __device__ void let_next_kernel_start()
{
    asm volatile("griddepcontrol.launch_dependents;");
}

inline __device__ void wait_for_kernel_ahead()
{
    asm volatile("griddepcontrol.wait;" ::: "memory");
}

// Describes a product's rows of each plane in shared memory, under the 128-byte swizzle. The
// swizzle goes by address, so the matrix may start on any row. `place` is plane pitch << 16 |
// start, in units of 16 bytes.
inline __device__ uint64_t matrix_descriptor(uint32_t place)
{
    constexpr uint64_t SWIZZLE_128 = 1, EIGHT_ROWS = 8 * ROW_BYTES / 16;
    return SWIZZLE_128 << 62 | EIGHT_ROWS << 32 | place;
}

inline __device__ void products_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

inline __device__ void products_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

inline __device__ void products_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
}

// Keeps the compiler from moving a register's uses across the asynchronous products.
inline __device__ void pin(float &value)
{
    asm volatile("" : "+f"(value)::"memory");
}

inline __device__ void pin(uint32_t &value)
{
    asm volatile("" : "+r"(value)::"memory");
}

// clang-format off
#define SUMS_4(s, i) "+f"(s[i]), "+f"(s[i + 1]), "+f"(s[i + 2]), "+f"(s[i + 3])
#define SUMS_16(s, i) SUMS_4(s, i), SUMS_4(s, i + 4), SUMS_4(s, i + 8), SUMS_4(s, i + 12)
#define SUMS_32(s) SUMS_16(s, 0), SUMS_16(s, 16)
#define WEIGHTS(w) "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
#define FIRST_32 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15," \
                 "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define SECOND_32 "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47," \
                  "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"

// sums (64 voxels x 64 slices) += weights (64 x 16) x matrix (16 columns x 64 slices)
inline __device__ void multiply_add(float (&sums)[32], const uint32_t (&weights)[4], uint64_t matrix)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {" FIRST_32 "},"
                 " {%32,%33,%34,%35}, %36, 1, 1, 1, 1;"
                 : SUMS_32(sums) : WEIGHTS(weights), "l"(matrix));
}

inline __device__ void multiply_add(float (&sums)[1][32], const uint32_t (&weights)[4], uint64_t matrix)
{
    multiply_add(sums[0], weights, matrix);
}

// The same for two planes at once.
inline __device__ void multiply_add(float (&sums)[2][32], const uint32_t (&weights)[4], uint64_t matrix)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" FIRST_32 "," SECOND_32 "},"
                 " {%64,%65,%66,%67}, %68, 1, 1, 1, 1;"
                 : SUMS_32(sums[0]), SUMS_32(sums[1]) : WEIGHTS(weights), "l"(matrix));
}

// The same over 32 columns. Each 4 bits of `choices` name the two of four that have weights.
inline __device__ void multiply_add_sparse(float (&sums)[1][32], const uint32_t (&weights)[4],
                                           uint32_t choices, uint64_t matrix)
{
    asm volatile("wgmma.mma_async.sp.sync.aligned.m64n64k32.f32.f16.f16 {" FIRST_32 "},"
                 " {%32,%33,%34,%35}, %36, %37, 0, 1, 1, 1, 1;"
                 : SUMS_32(sums[0]) : WEIGHTS(weights), "l"(matrix), "r"(choices));
}

inline __device__ void multiply_add_sparse(float (&sums)[2][32], const uint32_t (&weights)[4],
                                           uint32_t choices, uint64_t matrix)
{
    asm volatile("wgmma.mma_async.sp.sync.aligned.m64n128k32.f32.f16.f16 {" FIRST_32 "," SECOND_32 "},"
                 " {%64,%65,%66,%67}, %68, %69, 0, 1, 1, 1, 1;"
                 : SUMS_32(sums[0]), SUMS_32(sums[1]) : WEIGHTS(weights), "l"(matrix), "r"(choices));
}
// clang-format on
