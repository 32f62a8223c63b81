/* A formula is an inline function that compiles as C for the CPU and as CUDA C++ for the GPU. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A rare or large formula is outlined, so that it does not slow the loop that calls it. An
 * inlined one is compiled anew for each caller's constants. */
#ifdef __CUDACC__
#define FORMULA static inline __host__ __device__
#define INLINED_FORMULA static __forceinline__ __host__ __device__
#define OUTLINED_FORMULA static __noinline__ __attribute__((unused)) __host__ __device__
#else
#define FORMULA static inline
#define INLINED_FORMULA static inline __attribute__((always_inline))
#define OUTLINED_FORMULA static __attribute__((noinline, unused))
#endif

#if defined __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#elif defined __CUDACC__
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Adds to a counter that other threads share. */
FORMULA void formula_add(uint64_t *counter, uint64_t amount)
{
#ifdef __CUDA_ARCH__
    atomicAdd((unsigned long long *)counter, amount);
#else
    __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}
