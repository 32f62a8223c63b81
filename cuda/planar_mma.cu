// The engine for any GPU from Turing on. Each warp multiplies its own 16 outputs, 8 samples at a
// time, and skips those on which they have no weight.
#include "planar_tensor.cuh"

#include <cuda_pipeline.h>

namespace
{

// Each lane gives the address of one row of four 8 x 8 matrices.
__device__ void load_matrices(uint32_t (&matrices)[4], uint32_t address)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(matrices[0]), "=r"(matrices[1]), "=r"(matrices[2]), "=r"(matrices[3])
                 : "r"(address)
                 : "memory");
}

// sums (16 outputs x 8 slices) += weights (16 x 8) x matrix (8 samples x 8 slices)
__device__ void multiply_add(float *sums, const uint32_t *weights, uint32_t matrix)
{
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6},"
        " {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(weights[0]), "r"(weights[1]), "r"(matrix));
}

// Adds the first or second 8 rows of a product.
template <Planes PLANES>
__device__ void add_half(Sums<PLANES> &sums, const DenseWeights &weights, int half, uint32_t place)
{
    const int lane = threadIdx.x % WARP, plane_pitch = place >> 16;
    const int row = uint16_t(place) / ROW_CHUNKS + half * 8 + lane % 8;
    const uint32_t *rounded = weights.rounded + 2 * half;
#pragma unroll
    for (int chunk = 0; chunk < ROW_CHUNKS; chunk += 4)
#pragma unroll
        for (int plane = 0; plane < plane_count(PLANES); plane++) {
            uint32_t matrices[4];
            load_matrices(matrices, sizeof(uint4) * (plane * plane_pitch + row * ROW_CHUNKS +
                                                     swizzled_chunk(row, chunk + lane / 8)));
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int sum = (chunk + i) * 4;
                multiply_add(&sums.values[plane][sum], rounded, matrices[i]);
                if constexpr (PLANES == Planes::Remainders)
                    if (plane == 0)
                        multiply_add(&sums.values[1][sum], weights.remainders + 2 * half,
                                     matrices[i]);
            }
        }
}

// The whole warp does one lane's copy.
__device__ void copy_together(const Copy &copy, int lane)
{
    const auto *from =
        reinterpret_cast<const uint4 *>(__shfl_sync(ALL_LANES, uintptr_t(copy.from), lane));
    auto *to =
        static_cast<uint4 *>(__cvta_shared_to_generic(__shfl_sync(ALL_LANES, copy.to, lane)));
    const int chunks = __shfl_sync(ALL_LANES, copy.bytes, lane) / sizeof *to;
#pragma unroll 4
    for (int chunk = threadIdx.x % WARP; chunk < chunks; chunk += WARP)
        __pipeline_memcpy_async(to + chunk, from + chunk, sizeof *to);
}

struct Turing {
#if __CUDA_ARCH__ >= 750
    static constexpr bool BUILT = true;
#else
    static constexpr bool BUILT = false;
#endif

    static constexpr bool STARTS_EARLY = false;
    using Weights = DenseWeights;

    // A stage has two of the block's numbered barriers.
    struct Gate {
        static constexpr int FILLED = FIRST_FREE_BARRIER, EMPTIED = FILLED + STAGES;
        static constexpr int THREADS = SUMMING_THREADS + WARP;

        static __device__ void open(Gate *)
        {
        }

        static __device__ void publish()
        {
        }

        __device__ void wait_emptied(RingPlace place)
        {
            barrier_wait<THREADS>(EMPTIED + place.stage);
        }

        __device__ void fill(RingPlace place, Copy copy)
        {
            for (auto lanes = __ballot_sync(ALL_LANES, copy.bytes > 0); lanes; lanes &= lanes - 1)
                copy_together(copy, __ffs(lanes) - 1);
            __pipeline_commit();
            __pipeline_wait_prior(0);
            barrier_arrive<THREADS>(FILLED + place.stage);
        }

        __device__ void wait_filled(RingPlace place)
        {
            barrier_wait<THREADS>(FILLED + place.stage);
        }

        __device__ void release(RingPlace place)
        {
            barrier_arrive<THREADS>(EMPTIED + place.stage);
        }
    };

    static __device__ void start_filling()
    {
    }

    static __device__ void start_summing()
    {
    }

    template <Planes PLANES, class Product, class Build>
    static __device__ void add(Sums<PLANES> &sums, const Product *products, int count, Build build)
    {
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            const Product product = products[i];
            Weights weights;
            build(weights, product.line);
#pragma unroll
            for (int half = 0; half < 2; half++)
                if (__any_sync(ALL_LANES,
                               weights.rounded[2 * half] | weights.rounded[2 * half + 1]))
                    add_half(sums, weights, half, product.place);
        }
    }
};

using Kernel = TensorKernel<Turing>;

cudaError_t pack_and_launch(const planar_job *job, cudaStream_t stream)
{
    return launch_its_walk<Kernel>(*job, stream);
}

} // namespace

const planar_kernel planar_mma = {"mma", Kernel::runs_here, true,
                                  false, half_line_bytes,   pack_and_launch};
