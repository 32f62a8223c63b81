// What the packing and the planar kernels agree on. Packing puts the slices innermost.
#pragma once

#include "planar.h"

#include <cfloat>
#include <cuda_fp16.h>

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

constexpr __host__ __device__ int divide_up(int count, int divisor)
{
    return (count + divisor - 1) / divisor;
}

constexpr __host__ __device__ int round_up(int count, int multiple)
{
    return divide_up(count, multiple) * multiple;
}

inline __device__ uint32_t shared_address(const void *pointer)
{
    return uint32_t(__cvta_generic_to_shared(pointer));
}

// Hides where a value comes from, so that the compiler does not rebuild it at each use. It takes
// the whole warp.
template <class Value> __device__ Value kept(Value value)
{
    return __shfl_sync(ALL_LANES, value, threadIdx.x % WARP);
}

// For tensor cores: halves[line][plane][sample][PLANE_SLICES], where a second plane holds either 64
// more slices or, in single precision, what rounding took from the first. A sample of a plane is a
// row, whose chunks are swizzled as shared memory wants them. Zeros follow each line.
constexpr int ROW_CHUNKS = ROW_BYTES / sizeof(uint4);
constexpr int SWIZZLE_ROWS = 8;

inline __device__ int swizzled_chunk(int row, int chunk)
{
    return chunk ^ unsigned(row) % SWIZZLE_ROWS;
}

struct PackedLines {
    void *start;
    int planes, samples;

    __device__ uint4 *row(int line, int plane, int sample) const
    {
        const size_t planes_before = line * planes + plane;
        return static_cast<uint4 *>(start) +
               (planes_before * packed_rows(samples) + sample) * ROW_CHUNKS;
    }
};

inline __device__ PackedLines packed_lines(const planar_job &job)
{
    return {job.packed, packed_planes(job.input.slices, job.single), job.input.samples};
}

inline __device__ float slice_peak(const planar_job &job, int slice)
{
    return fmaxf(job.peaks->guessed[slice], job.peaks->beyond_guess[slice]);
}

// A slice is stored times 2^exponent, which puts its peak at half the top of a half's range. That
// leaves room for a ray's step length.
constexpr int TOP_EXPONENT = 15;
constexpr float SCALED_TOP = 1 << TOP_EXPONENT;

inline __device__ int scale_exponent(float peak)
{
    constexpr int LARGEST = 126;
    int exponent;
    frexpf(fmaxf(peak, FLT_MIN), &exponent);
    return min(TOP_EXPONENT - exponent, LARGEST);
}

// Two floats as halves in one register, and what that rounding took from them.
struct SplitPair {
    uint32_t rounded, remainder;
};

inline __device__ SplitPair split_pair(float first, float second)
{
    const __half2 rounded = __floats2half2_rn(first, second);
    const __half2 remainder =
        __floats2half2_rn(first - __low2float(rounded), second - __high2float(rounded));
    return {reinterpret_cast<const uint32_t &>(rounded),
            reinterpret_cast<const uint32_t &>(remainder)};
}

void pack_halves(const planar_job &job, cudaStream_t stream);

// For ordinary cores: Bundle[slice / SLICES][line][sample + 1], with one zero before each line and
// two after it. In half precision the floats keep only the digits that a half would.
template <int SLICES> struct alignas(SLICES * sizeof(float)) Bundle {
    float slices[SLICES];
};

constexpr int DIGITS_PAST_HALF = 13;

template <int SLICES>
__device__ Bundle<SLICES> *bundled_line(const planar_job &job, int bundle, int line)
{
    return static_cast<Bundle<SLICES> *>(job.packed) +
           (size_t(bundle) * job.input.lines + line) * line_bundles(job.input.samples);
}

void pack_bundles(const planar_job &job, cudaStream_t stream);
