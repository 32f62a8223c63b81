// Planar projection on tensor cores. Four warps build a tile's 64 x ROWS weights in registers, and
// multiply them by ROWS samples x 128 slices in shared memory. An engine has what differs between
// generations of GPU:
//
//   BUILT                          whether this architecture has its instructions
//   STARTS_EARLY                   whether a kernel can start before the one ahead of it ends
//   Weights                        a thread's part of a product's weights, for so many ROWS
//   Gate                           hands a stage back and forth, and fills it
//   start_filling, start_summing   called by all threads of the two roles
//   add(sums, products, ...)       does a tile's products
#pragma once

#include "planar_ring.cuh"
#include "walks.cuh"

#include <type_traits>

constexpr int TILE_THREADS = 4 * WARP, SUMMING_THREADS = TILES * TILE_THREADS;
constexpr int TENSOR_THREADS = SUMMING_THREADS + FILLING_WARPS * WARP;
constexpr int SWIZZLE_BYTES = SWIZZLE_ROWS * ROW_BYTES;
constexpr int STATIC_BYTES = 13 * 1024; // at most, of shared memory

// How a stack uses its planes.
enum class Planes { One, Two, Remainders };

constexpr __host__ __device__ int plane_count(Planes planes)
{
    return planes == Planes::One ? 1 : 2;
}

// A thread's part of a tile's result: two outputs, by 16 slices of each plane. With remainders the
// small terms have a sum of their own, since tensor cores truncate as they add.
template <Planes PLANES> struct Sums {
    static constexpr int A_PLANE = PLANE_SLICES / 2;
    float values[plane_count(PLANES)][A_PLANE] = {};

    // Of every 8 slices, a thread has a pair.
    __device__ void store(int output, Target target, const float *unscales) const
    {
        constexpr int SLICES = PLANES == Planes::Two ? MAX_STACK_SLICES : PLANE_SLICES;
        const int first = threadIdx.x % 4 * 2;
        const auto step = [](int i) { return i / 2 * 8 + i % 2; };
        target.store<SLICES / 4>(first, step, [&](int i) {
            const int index = step(i) % PLANE_SLICES / 8 * 4 + 2 * output + i % 2;
            float sum = values[step(i) / PLANE_SLICES][index];
            if constexpr (PLANES == Planes::Remainders)
                sum += values[1][index];
            return sum * unscales[first + step(i)];
        });
    }
};

// A thread's part of a product's weights: two outputs, by two pairs of samples.
struct DenseWeights {
    static constexpr int ROWS = DENSE_ROWS;
    uint32_t rounded[4], remainders[4];

    // What a thread keeps from one product to the next.
    struct Lane {
        float first;

        __device__ Lane() : first(threadIdx.x % 4 * 2)
        {
        }
    };

    template <class Line, class Output>
    __device__ void build(const planar_job &job, Lane lane, const Line &line,
                          const Output (&outputs)[2])
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const auto profile = line.profile(job, outputs[i % 2]);
            const int step = i / 2 * ROWS / 2;
            const SplitPair pair =
                split_pair(profile.weight(lane.first, step), profile.weight(lane.first, step + 1));
            rounded[i] = pair.rounded;
            remainders[i] = pair.remainder;
        }
    }
};

// Rows beyond a window get the weight zero, but zero times a stray NaN would be NaN. The filling
// warps plan their first batches meanwhile.
template <class Engine, class Ring>
__device__ void clear_stages(Ring &ring, uint32_t rows, int stage_chunks)
{
    auto *chunks = static_cast<uint4 *>(__cvta_shared_to_generic(rows));
    for (int stage = 0; stage < STAGES; stage++, chunks += stage_chunks) {
#pragma unroll 1
        for (int i = threadIdx.x; i < stage_chunks; i += SUMMING_THREADS)
            chunks[i] = {};
        Engine::Gate::publish();
        ring.stages[stage].gate.release({stage, 0});
    }
}

template <class Engine, Planes PLANES, class Walk, class Ring>
__device__ void sum_tile(const planar_job &job, const Walk &walk, Ring &ring, const float *unscales)
{
    const int run = threadIdx.x / WARP * 2, place = threadIdx.x % WARP / 4;
    const typename Walk::Output outputs[] = {walk.output(run, place), walk.output(run + 1, place)};
    const int tile = uniform(threadIdx.x / TILE_THREADS);
    const typename Engine::Weights::Lane lane;
    Sums<PLANES> sums;
    drain_ring(ring, tile, [&](const auto *products, int count) {
        Engine::add(sums, products, count, [&](auto &weights, const auto &line) {
            weights.build(job, lane, line, outputs);
        });
    });
    const Target targets[] = {walk.target(run, place), walk.target(run + 1, place)};
    Part::in_turn(job, walk.turn(SUMMING_THREADS), [&] {
        sums.store(0, targets[0], unscales);
        sums.store(1, targets[1], unscales);
    });
}

template <class Engine, class Walk, Planes PLANES>
__global__ __launch_bounds__(TENSOR_THREADS, 1) void project(const __grid_constant__ planar_job job,
                                                             int stage_rows)
{
    if constexpr (Engine::BUILT) {
        extern __shared__ uint4 chunks[];
        __shared__ Ring<typename Engine::Gate, typename Walk::Line> ring;
        __shared__ typename Walk::Shared shared;
        __shared__ float unscales[MAX_STACK_SLICES];
        static_assert(sizeof ring + sizeof shared + sizeof unscales < STATIC_BYTES);
        Engine::Gate::open(threadIdx.x < STAGES ? &ring.stages[threadIdx.x].gate : nullptr);
        const Walk walk(job, shared);
        __syncthreads();

        const uint32_t rows = round_up(shared_address(chunks), SWIZZLE_BYTES);
        if (threadIdx.x >= SUMMING_THREADS) {
            Engine::start_filling();
            using OwnFiller = Filler<decltype(ring), Engine::Weights::ROWS>;
            OwnFiller(job, ring, rows, plane_count(PLANES), stage_rows).run(walk);
            // The last stages take about as long as this does.
            const int run = threadIdx.x % BLOCK_RUNS, warp = threadIdx.x / WARP % FILLING_WARPS;
            walk.target(run, 0).prefetch(warp, FILLING_WARPS);
        } else {
            const float peak = slice_peak(job, threadIdx.x % MAX_STACK_SLICES);
            Engine::start_summing();
            clear_stages<Engine>(ring, rows, plane_count(PLANES) * stage_rows * ROW_CHUNKS);
            if (threadIdx.x < MAX_STACK_SLICES)
                unscales[threadIdx.x] = ldexpf(1, -scale_exponent(peak));
            barrier_wait<SUMMING_THREADS>(SUMMING_BARRIER);
            sum_tile<Engine, PLANES>(job, walk, ring, unscales);
        }
    } else {
        __trap();
    }
}

template <class Engine> struct TensorKernel {
    // Built for a GPU that lacks its instructions, a kernel is empty, and has no shared memory.
    static bool runs_here()
    {
        cudaFuncAttributes attributes;
        return cudaFuncGetAttributes(&attributes, project<Engine, RayWalk, Planes::Two>) ==
                   cudaSuccess &&
               attributes.sharedSizeBytes > 0;
    }

    // Packs the input first.
    template <class Walk> static void launch(const planar_job &job, int blocks, cudaStream_t stream)
    {
        if (!job.is_packed)
            pack_halves(job, stream);
        const int planes = packed_planes(job.input.slices, job.single);
        auto kernel =
            planes == 2 ? project<Engine, Walk, Planes::Two> : project<Engine, Walk, Planes::One>;
        if constexpr (std::is_same_v<typename Engine::Weights, DenseWeights>)
            kernel = job.single ? project<Engine, Walk, Planes::Remainders> : kernel;
        const int limit = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
        const int swizzles = (limit - STATIC_BYTES) / SWIZZLE_BYTES - 1;
        const int stage_rows = min(swizzles / (STAGES * planes) * SWIZZLE_ROWS, MAX_STAGE_ROWS);
        const int bytes = STAGES * planes * stage_rows * ROW_BYTES + SWIZZLE_BYTES;
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
        constexpr int WAVES = 6; // even out the blocks' lengths
        const dim3 grid(blocks, 1, Part::count(job, blocks, TENSOR_THREADS, WAVES));
        // A second pass has other rays, so it need not leave the GPU idle while the first ends.
        cudaLaunchAttribute early = {};
        early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        early.val.programmaticStreamSerializationAllowed = 1;
        cudaLaunchConfig_t config = {grid, TENSOR_THREADS, size_t(bytes), stream, &early, 0};
        config.numAttrs = Engine::STARTS_EARLY && job.is_packed;
        cudaLaunchKernelEx(&config, kernel, job, stage_rows);
    }
};
