// The engine for Hopper: a warpgroup does a product in one instruction, and the copy engine fills
// the stages.
#include "hopper.cuh"
#include "planar_tensor.cuh"

namespace
{

// For outputs that take two neighbouring samples, by linear interpolation. Of every four samples a
// sparse product takes two, so it covers twice as many in the same time. A thread has two outputs,
// by two such fours.
struct SparseWeights {
    static constexpr int ROWS = SPARSE_ROWS;
    uint32_t rounded[4], choices;

    // Samples count as the bits of WHOLE plus their number. The tables have a byte for each case.
    class Lane
    {
      public:
        // threadIdx.y is zero, but a plain constant would be loaded anew for each use.
        __device__ Lane()
            : places(kept(0xccee9944 + threadIdx.y)), shifts(kept(0x10101000 + threadIdx.y))
        {
            last = kept(__float_as_uint(WHOLE) + threadIdx.x % 4 * 4 + 3);
        }

        // The places of the two samples, alike in every four: (0, 1), (1, 2), (2, 3) or (0, 3).
        __device__ uint32_t choices(uint32_t lower) const
        {
            uint32_t repeated;
            asm("prmt.b32.rc8 %0, %1, 0, %2;" : "=r"(repeated) : "r"(places), "r"(lower));
            return repeated;
        }

        // Of the halves 0, lower weight, upper weight, 0, the two that this lane's four gets. The
        // cases are how far the lower sample is before the four's last, up to 5 for all others.
        __device__ uint32_t share(uint64_t halves, uint32_t lower, int step) const
        {
            uint32_t bits;
            asm("prmt.b32 %0, %1, 0x3020, %2;"
                : "=r"(bits)
                : "r"(shifts), "r"(min(last + step - lower, 5U)));
            return halves >> bits;
        }

      private:
        uint32_t places, shifts, last;
    };

    template <class Line, class Output>
    __device__ void build(const planar_job &job, Lane lane, const Line &line,
                          const Output (&outputs)[2])
    {
        uint32_t lowers[2];
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const float position = line.profile(job, outputs[i]).middle();
            const float shifted = __fadd_rd(position, WHOLE);
            const float fraction = position - (shifted - WHOLE);
            const uint64_t halves = uint64_t(split_pair(fraction, 0).rounded) << 32 |
                                    split_pair(0, 1 - fraction).rounded;
            lowers[i] = __float_as_uint(shifted);
            rounded[i] = lane.share(halves, lowers[i], 0);
            rounded[i + 2] = lane.share(halves, lowers[i], ROWS / 2);
        }
        choices = __byte_perm(lane.choices(lowers[0]), lane.choices(lowers[1]), 0x5410);
    }
};

template <Planes PLANES> __device__ void pin_weights(DenseWeights &weights)
{
    for (int i = 0; i < 4; i++) {
        pin(weights.rounded[i]);
        if constexpr (PLANES == Planes::Remainders)
            pin(weights.remainders[i]);
    }
}

template <Planes> __device__ void pin_weights(SparseWeights &weights)
{
    for (uint32_t &pair : weights.rounded)
        pin(pair);
    pin(weights.choices);
}

template <Planes PLANES>
__device__ void add_product(Sums<PLANES> &sums, const DenseWeights &weights, uint64_t matrix)
{
    if constexpr (PLANES == Planes::Remainders) {
        multiply_add(sums.values[0], weights.rounded, matrix);
        multiply_add(sums.values[1], weights.rounded, matrix + (uint32_t(matrix) >> 16));
        multiply_add(sums.values[1], weights.remainders, matrix);
    } else {
        multiply_add(sums.values, weights.rounded, matrix);
    }
}

template <Planes PLANES>
__device__ void add_product(Sums<PLANES> &sums, const SparseWeights &weights, uint64_t matrix)
{
    multiply_add_sparse(sums.values, weights.rounded, weights.choices, matrix);
}

template <class ProductWeights> struct Hopper {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
    static constexpr bool BUILT = true;
#else
    static constexpr bool BUILT = false;
#endif
    static constexpr bool STARTS_EARLY = true;
    using Weights = ProductWeights;

    struct Gate {
        Barrier filled, emptied;

        // Called by every thread, with each gate once and otherwise with null.
        static __device__ void open(Gate *gate)
        {
            if (gate) {
                gate->filled.init(WARP);
                gate->emptied.init(SUMMING_THREADS / WARP);
            }
            publish();
        }

        // Lets the copy engine and the tensor cores see this thread's writes.
        static __device__ void publish()
        {
            fence_async_proxy();
        }

        __device__ void wait_emptied(RingPlace place)
        {
            emptied.wait(place.round & 1);
        }

        __device__ void fill(RingPlace, Copy copy)
        {
            filled.arrive_expecting(copy.bytes);
            if (copy.bytes > 0)
                copy_bulk(copy.to, copy.from, copy.bytes, filled);
        }

        __device__ void wait_filled(RingPlace place)
        {
            filled.wait(place.round & 1);
        }

        __device__ void release(RingPlace)
        {
            emptied.arrive_for_warp();
        }
    };

    static __device__ void start_filling()
    {
        give_up_registers<32>();
        let_next_kernel_start();
        // If this kernel started early, it must still end after the one ahead.
        if (blockIdx.x + 1 == gridDim.x && blockIdx.z + 1 == gridDim.z)
            wait_for_kernel_ahead();
    }

    static __device__ void start_summing()
    {
        take_registers<112>();
    }

    template <int COUNT, Planes PLANES, class Product, class Build>
    static __device__ void add_together(Sums<PLANES> &sums, const Product *products, Build build)
    {
        Weights weights[COUNT];
        uint64_t matrices[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const Product product = products[i];
            build(weights[i], product.line);
            matrices[i] = matrix_descriptor(product.place);
            pin_weights<PLANES>(weights[i]);
        }
        products_begin();
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            add_product(sums, weights[i], matrices[i]);
        products_commit();
        products_wait();
    }

    template <Planes PLANES, class Product, class Build>
    static __device__ void add(Sums<PLANES> &sums, const Product *products, int count, Build build)
    {
        constexpr int AT_ONCE = PLANES == Planes::Remainders ? 2 : 4; // as registers allow
#pragma unroll 1
        for (; count >= AT_ONCE; count -= AT_ONCE, products += AT_ONCE)
            add_together<AT_ONCE>(sums, products, build);
        if (AT_ONCE > 2 && count & 2)
            add_together<2>(sums, products, build);
        if (count & 1)
            add_together<1>(sums, products + count - 1, build);
        for (auto &plane : sums.values)
            for (float &sum : plane)
                pin(sum);
    }
};

using Kernel = TensorKernel<Hopper<DenseWeights>>;

cudaError_t pack_and_launch(const planar_job *job, cudaStream_t stream)
{
    if (!job->rays.sparse)
        return launch_its_walk<Kernel>(*job, stream);
    launch_walk<TensorKernel<Hopper<SparseWeights>>, RayWalk>(*job, stream);
    return cudaGetLastError();
}

} // namespace

const planar_kernel planar_wgmma = {"wgmma", Kernel::runs_here, true,
                                    true,    half_line_bytes,   pack_and_launch};
