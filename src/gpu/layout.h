/* The sizes of what the kernels pack, which a plan must know even in a build without CUDA. The
 * layouts themselves are described in cuda/packed.cuh and cuda/spatial.h. */
#pragma once

#include "formula/formula.h"

enum {
    PLANE_SLICES = 64,
    MAX_PLANES = 2,
    MAX_STACK_SLICES = MAX_PLANES * PLANE_SLICES,
    MAX_BLOCK_VIEWS = 16,
    TURN_COUNTERS = 1 << 15,
    ROW_BYTES = PLANE_SLICES * sizeof(uint16_t),
    DENSE_ROWS = 16, /* the samples in one product */
    SPARSE_ROWS = 32,
    BUNDLE_SLICES = 4,

    TEXEL_BYTES = 4,
    CHUNK_TEXELS = 4,   /* are copied at once */
    LAUNCH_VIEWS = 256, /* the most that one launch of a spatial kernel takes */
};

/* The greater of these sets a slice's scale. */
struct slice_peaks {
    float guessed[MAX_STACK_SLICES], beyond_guess[MAX_STACK_SLICES];
};

FORMULA int packed_planes(int slices, bool single)
{
    return single || slices > PLANE_SLICES ? MAX_PLANES : 1;
}

FORMULA int packed_rows(int samples)
{
    return samples + SPARSE_ROWS;
}

FORMULA int bundle_slices(int slices)
{
    return slices == 1 ? 1 : BUNDLE_SLICES;
}

FORMULA int line_bundles(int samples)
{
    return samples + 3;
}

FORMULA size_t half_line_bytes(int slices, int samples, bool single)
{
    return (size_t)packed_planes(slices, single) * (size_t)packed_rows(samples) * ROW_BYTES;
}

FORMULA size_t bundled_line_bytes(int slices, int samples, bool single)
{
    (void)single;
    const int bundles = (slices - 1) / bundle_slices(slices) + 1;
    return (size_t)(bundles * bundle_slices(slices)) * sizeof(float) *
           (size_t)line_bundles(samples);
}

static inline int texel_bytes(bool folded)
{
    return folded ? 2 * TEXEL_BYTES : TEXEL_BYTES;
}

static inline int images_height(size_t lines)
{
    return (int)lines + 3;
}

/* The last chunk of a line is all zeros. */
static inline int images_pitch(size_t length)
{
    return ((int)length / CHUNK_TEXELS + 2) * CHUNK_TEXELS;
}
