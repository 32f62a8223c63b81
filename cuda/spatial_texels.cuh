// Bilinear interpolation in packed images, in either precision.
//
// A Pair of weights blends two neighbours along a line, and those on the next line. A Step towards
// that line makes a Term of the blend. Terms are added to floats four at a time.
#pragma once

#include "packed.cuh"
#include "spatial.h"

constexpr int TERMS = 4;

// A position's whole part and fraction, without the slow conversion instructions.
struct Split {
    unsigned whole; // from -2^22 to 2^22, in two's complement
    float fraction;

    __device__ explicit Split(float position)
    {
        constexpr float NO_FRACTION = 3 << 22;
        const float floored = __fadd_rd(position, NO_FRACTION);
        whole = __float_as_uint(floored) - __float_as_uint(NO_FRACTION);
        fraction = position - (floored - NO_FRACTION);
    }
};

// A texel is two halves: the change to the next line, and the value. Two loads make a sample.
struct HalfTexels {
    using Texel = __half2;
    using Blend = __half2;
    using Step = __half2;
    using Term = __half2;
    struct Pair {
        __half2 first, second; // each in both halves
    };

    static constexpr int SIDES = 1; // of a fold

    // The halves with the bits 0 to 2048 are evenly spaced, so 11 bits of a fraction are a Step as
    // they stand. Such steps, and so their terms, are too small by GAIN.
    static constexpr int STEP_BITS = 11;
    static constexpr float GAIN = 8192;
    // Added to a position, so that dropping the other bits rounds it.
    static constexpr float ROUNDING = 0.5f / (1 << STEP_BITS);

    // One bit is spare, for the changes.
    static __device__ float scale(const images &images)
    {
        return ldexpf(0.5f, scale_exponent(*images.peak));
    }

    // value(side, lines) is so many lines on from the texel.
    template <class Value> static __device__ Texel texel(Value value, int side = 0)
    {
        return __floats2half2_rn(value(side, 1) - value(side, 0), value(side, 0));
    }

    static __device__ Pair pair(float fraction, float weight)
    {
        return {__float2half2_rn(weight - weight * fraction), __float2half2_rn(weight * fraction)};
    }

    static __device__ Step step(float fraction)
    {
        return __floats2half2_rn(fraction, 1);
    }

    // From 32 bits of fraction.
    static __device__ Step small_step(uint32_t fraction)
    {
        return halves(__funnelshift_r(fraction, SMALL_ONE >> STEP_BITS, 32 - STEP_BITS));
    }

    // From a position between 128 and 256, which has 16 bits of fraction.
    static __device__ Step small_step(float position)
    {
        const uint32_t shifted = __float_as_uint(position) >> (16 - STEP_BITS);
        uint32_t step; // masked and joined in one instruction
        asm("lop3.b32 %0, %1, %2, %3, 0xea;"
            : "=r"(step)
            : "r"(shifted), "n"((1 << STEP_BITS) - 1), "r"(SMALL_ONE));
        return halves(step);
    }

    static __device__ Pair pair(Step small, float weight)
    {
        const __half2 both =
            __hfma2(__low2half2(small), __floats2half2_rn(-GAIN * weight, GAIN * weight),
                    __floats2half2_rn(weight, 0));
        return {__low2half2(both), __high2half2(both)};
    }

    static __device__ Blend blend(const Texel *at, int, Pair pair, int = 0)
    {
        return __hfma2(at[1], pair.second, at[0] * pair.first);
    }

    static __device__ Term term(Blend blend, Step step)
    {
        return blend * step;
    }

    static __device__ Term times(Term term, float factor)
    {
        return term * __float2half2_rn(factor);
    }

    static __device__ float value(Term term)
    {
        return __low2float(term) + __high2float(term);
    }

    // A tensor-core product with a matrix that holds only a step and zeros hands each thread the
    // values of its own four blends, in place of 16 other instructions. It takes the whole warp.
    class Adder
    {
      public:
        __device__ Adder()
        {
            const int lane = threadIdx.x % WARP, column = lane / 4, own_column = lane % 4 * 2;
            for (int i = 0; i < 2; i++)
                masks[i] = kept(column == own_column + i ? ~0u : 0);
        }

        // All lanes have the same step.
        __device__ void add(float (&sums)[TERMS], const Blend (&blends)[TERMS], Step step) const
        {
#if __CUDA_ARCH__ >= 800
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7},"
                " {%8,%9}, {%0,%1,%2,%3};"
                : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                : "r"(bits(blends[0])), "r"(bits(blends[2])), "r"(bits(blends[1])),
                  "r"(bits(blends[3])), "r"(bits(step) & masks[0]), "r"(bits(step) & masks[1]));
#else
            for (int i = 0; i < TERMS; i++)
                sums[i] += value(term(blends[i], step));
#endif
        }

        __device__ void add(float (&sums)[TERMS], const Term (&terms)[TERMS]) const
        {
            add(sums, terms, halves(BOTH_ONE));
        }

      private:
        uint32_t masks[2];
    };

  protected:
    static constexpr uint32_t SMALL_ONE = 1 << STEP_BITS << 16, BOTH_ONE = 0x3c003c00;

    static __device__ __half2 halves(uint32_t bits)
    {
        return reinterpret_cast<const __half2 &>(bits);
    }

    static __device__ uint32_t bits(__half2 halves)
    {
        return reinterpret_cast<const uint32_t &>(halves);
    }
};

// The two sides of a fold share their position, their weights and their loads.
struct FoldedTexels : HalfTexels {
    using Texel = uint64_t;
    static constexpr int SIDES = 2;

    template <class Value> static __device__ Texel texel(Value value)
    {
        return Texel(bits(HalfTexels::texel(value, 1))) << 32 | bits(HalfTexels::texel(value, 0));
    }

    static __device__ Blend blend(const Texel *at, int pitch, Pair pair, int side)
    {
        __half2 own[2];
        for (int i = 0; i < 2; i++) {
            Texel both = at[i];
            asm("" : "+l"(both)); // or each side gets a load of its own
            own[i] = halves(both >> 32 * side);
        }
        return HalfTexels::blend(own, pitch, pair);
    }
};

struct FloatTexels {
    using Texel = float;
    using Blend = float2; // on a line and on the next
    using Step = float;
    using Term = float;
    using Pair = float2;

    static constexpr int SIDES = 1;
    static constexpr float GAIN = 1, ROUNDING = 0;

    static __device__ float scale(const images &)
    {
        return 1;
    }

    template <class Value> static __device__ Texel texel(Value value)
    {
        return value(0, 0);
    }

    static __device__ Pair pair(float fraction, float weight)
    {
        return {weight - weight * fraction, weight * fraction};
    }

    static __device__ Step step(float fraction)
    {
        return fraction;
    }

    // Shifts the fraction in behind the sign and exponent of 1.
    static __device__ Step small_step(uint32_t fraction)
    {
        return __uint_as_float(__funnelshift_r(fraction, 127, 9)) - 1;
    }

    static __device__ Step small_step(float position)
    {
        return Split(position).fraction;
    }

    static __device__ Blend blend(const Texel *at, int pitch, Pair pair, int = 0)
    {
        const Texel *next = at + pitch;
        return {at[0] * pair.x + at[1] * pair.y, next[0] * pair.x + next[1] * pair.y};
    }

    static __device__ Term term(Blend blend, Step step)
    {
        return blend.x + step * (blend.y - blend.x);
    }

    static __device__ Term times(Term term, float factor)
    {
        return term * factor;
    }

    static __device__ float value(Term term)
    {
        return term;
    }

    struct Adder {
        __device__ void add(float (&sums)[TERMS], const Blend (&blends)[TERMS], Step step) const
        {
            for (int i = 0; i < TERMS; i++)
                sums[i] += term(blends[i], step);
        }

        __device__ void add(float (&sums)[TERMS], const Term (&terms)[TERMS]) const
        {
            for (int i = 0; i < TERMS; i++)
                sums[i] += terms[i];
        }
    };
};

template <class Texels> __device__ typename Texels::Texel *image_at(const images &images, int index)
{
    static_assert(sizeof(typename Texels::Texel) == Texels::SIDES * TEXEL_BYTES);
    return static_cast<typename Texels::Texel *>(images.texels) +
           size_t(index) * images.height * images.pitch;
}

// Keeps the compiler from merging a pointer's sum into every address made from it, in 64 bits.
template <class Texel> __device__ const Texel *settled(const Texel *pointer)
{
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

// A sample that starts outside moves to the zeros at the far edge. Negative indices wrap round.
inline __device__ unsigned clamp_line(const images &images, unsigned line)
{
    return min(line, unsigned(images.height - 2));
}

inline __device__ unsigned clamp_position(const images &images, unsigned position)
{
    return min(position, unsigned(images.pitch - CHUNK_TEXELS));
}

// The middle one of an odd count is its own mirror image.
inline __device__ bool is_new(int side, int index, int count)
{
    return side == 0 || 2 * index != count - 1;
}

// Nothing competes for the result, but an atomic addition does not wait for a load.
inline __device__ void add_without_waiting(float *result, float value)
{
    if (value != 0)
        atomicAdd(result, value);
}

// Calls launch(HalfTexels()) or launch(FloatTexels()).
template <class Launch> cudaError_t launch_for(const images &images, Launch launch)
{
    if (images.peak)
        launch(HalfTexels());
    else
        launch(FloatTexels());
    return cudaGetLastError();
}

// The same, for a kernel that also takes FoldedTexels.
template <class Launch> cudaError_t launch_for_any(const images &images, Launch launch)
{
    if (!images.folded)
        return launch_for(images, launch);
    launch(FoldedTexels());
    return cudaGetLastError();
}
