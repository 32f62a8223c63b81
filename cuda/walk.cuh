// A walk is the geometry of a planar kernel. It gives each block 2 x 2 tiles of outputs, as 32 runs
// of 8, and tells it their weights. Every thread of the block constructs it. It has:
//
//   blocks(job)                 how many blocks there are across and down
//   output(run, place)          what a thread keeps to work out an output's weights
//   target(run, place)          where that output goes
//   turn(threads)               a Turn for this warp, if so many threads of a block store sums
//   needs(tile)                 false if no line can add to the tile
//   line(index, tile, shadow)   a Line for one tile, and the tile's shadow on it
//
// A Line counts samples from the start of the shadow, so floats hold its positions well. It has:
//
//   shifted(samples)            the same, counted from so many samples on
//   profile(job, output)        the weights of an output: a Hat, or something with its functions
#pragma once

#include "packed.cuh"

constexpr int RUN = 8, TILE_RUNS = 8, TILES = 4, BLOCK_RUNS = TILES * TILE_RUNS;

inline int device_attribute(cudaDeviceAttr attribute)
{
    int device = 0, value = 0;
    cudaGetDevice(&device);
    cudaDeviceGetAttribute(&value, attribute, device);
    return value;
}

// One instruction, right to a float's last digit but one.
inline __device__ float inverse(float value)
{
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(value));
    return result;
}

struct Span {
    int begin, end;
};

struct Shadow {
    Span span;   // the samples that a tile touches
    float reach; // no output takes a sample this far from its middle
};

// Adding this leaves a float's whole part in its low bits, faster than a conversion would.
constexpr float WHOLE = 0x1.8p23F;
constexpr float FAR = 1 << 21; // beyond the ends of any line

inline __device__ int floor_within_far(float value)
{
    return __float_as_int(__fadd_rd(fminf(fmaxf(value, -FAR), FAR), WHOLE)) - __float_as_int(WHOLE);
}

inline __device__ int clamped(int value, int most)
{
    return min(max(value, 0), most);
}

// Of outputs whose middles lie between two positions, which count from `origin`.
inline __device__ Shadow shadow_between(float low, float high, float reach, int origin, int samples)
{
    return {{clamped(origin + floor_within_far(low - reach) + 1, samples),
             clamped(origin - floor_within_far(-high - reach), samples)},
            reach};
}

// Weights that fall off to both sides of a position. A top above 1 is cut off.
struct Hat {
    float position, steepness = 1, top = 1, factor = 1;

    // Of sample first + step. Calls with the same `first` share some work.
    __device__ float weight(float first, float step) const
    {
        return factor * __saturatef(fmaf(-fabsf(position - first - step), steepness, top));
    }

    __device__ float middle() const
    {
        return position;
    }
};

// The warps of a part that share a counter. Between them they have the same outputs in every part.
struct Turn {
    size_t counter;
    unsigned warps;

    static __device__ Turn of_one_warp()
    {
        const size_t block = size_t(blockIdx.y) * gridDim.x + blockIdx.x;
        return {(block * blockDim.x + threadIdx.x) / WARP, 1};
    }
};

// Too few outputs would leave most of the GPU idle. So the lines may be cut into parts, along the
// grid's z, whose warps store their sums in turn. Earlier parts start first, so no wait is endless.
class Part
{
  public:
    static int count(const planar_job &job, size_t blocks, int threads, int blocks_an_sm)
    {
        constexpr int FEWEST_LINES = 64;
        const int wanted = blocks_an_sm * device_attribute(cudaDevAttrMultiProcessorCount);
        const int patch_lines = job.rays.patches.lines;
        const int fewest = patch_lines > 0 ? divide_up(job.input.lines, patch_lines) : 1;
        if (blocks >= size_t(min(wanted, TURN_COUNTERS / (threads / WARP))))
            return fewest;
        return max(min(divide_up(wanted, blocks), divide_up(job.input.lines, FEWEST_LINES)),
                   fewest);
    }

    static __device__ Span lines(const planar_job &job)
    {
        const int share = divide_up(job.input.lines, gridDim.z);
        return {int(blockIdx.z) * share, min(int(blockIdx.z + 1) * share, job.input.lines)};
    }

    // Called by whole warps.
    template <class Store>
    static __device__ void in_turn(const planar_job &job, Turn turn, Store store)
    {
        unsigned *finished = job.turns + turn.counter;
        if (blockIdx.z > 0) {
            while (*static_cast<volatile unsigned *>(finished) < blockIdx.z * turn.warps)
                __nanosleep(100);
            __threadfence();
        }
        store();
        if (gridDim.z > 1) {
            __threadfence();
            __syncwarp();
            if (threadIdx.x % WARP == 0)
                atomicInc(finished, gridDim.z * turn.warps - 1); // the last one leaves zero
        }
    }
};

// An output's place in the result.
class Target
{
  public:
    __device__ Target(const planar_job &job, bool exists, int x, int y, float factor)
        : job(job), start(job.result + y * job.result_row_pitch + x), exists(exists),
          adds(job.add || blockIdx.z > 0), factor(factor)
    {
    }

    // Brings what is to be added to into L2, in every so many slices.
    __device__ void prefetch(int first, int step) const
    {
        if (exists && adds && factor != 0)
            for (int slice = first; slice < job.input.slices; slice += step)
                asm volatile(
                    "prefetch.global.L2 [%0];" ::"l"(start + slice * job.result_slice_pitch));
    }

    // Stores sum(i) in slice first + step(i), if the stack has it. The steps rise. The choices are
    // made outside the loops, because a branch between two stores lets only one be in flight.
    template <int COUNT, class Step, class Sum>
    __device__ void store(int first, Step step, Sum sum) const
    {
        const int slices = job.input.slices - first;
        const auto write_all = [&](auto write, bool checked) {
            float *place = start + first * job.result_slice_pitch;
#pragma unroll
            for (int i = 0; i < COUNT && (!checked || step(i) < slices); i++) {
                write(place, factor == 0 ? 0 : sum(i) * factor);
                place += (step(i + 1) - step(i)) * job.result_slice_pitch;
            }
        };
        const auto write_those_there = [&](auto write) {
            step(COUNT - 1) < slices ? write_all(write, false) : write_all(write, true);
        };
        // No other thread adds here now, but a reduction does not wait for the old value.
        if (exists && !adds)
            write_those_there([](float *place, float value) { *place = value; });
        else if (exists && factor != 0)
            write_those_there([](float *place, float value) {
                asm volatile("red.global.add.f32 [%0], %1;" ::"l"(place), "f"(value));
            });
    }

  private:
    const planar_job &job;
    float *start;
    bool exists, adds;
    float factor;
};

// Blocks go down short columns, so that those in flight form a square and share L2. If most are in
// flight at once they go row by row, so that a row is done before its next part's turn.
inline __device__ int2 block_place(int2 blocks)
{
    constexpr int IN_FLIGHT = 256, BAND = 12;
    const int band = gridDim.x <= IN_FLIGHT ? 1 : BAND;
    const int top = blockIdx.x / (band * blocks.x) * band, index = blockIdx.x % (band * blocks.x);
    const int height = min(band, blocks.y - top);
    return {index / height, top + index % height};
}
