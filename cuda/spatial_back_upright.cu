// Back projection where a voxel's depth does not depend on z.
//
// Up a column of voxels the weight stays the same, and the row changes in even steps. So does the
// detector column, if the detector is rolled. The block copies the windows of a few views into
// shared memory while it works on those before.
#include "spatial_tile.cuh"

#include <algorithm>
#include <cuda_pipeline.h>

namespace
{

constexpr int BLOCKS_AT_ONCE = 2;                        // on a multiprocessor
constexpr int FETCH_THREADS = TILE_THREADS / MOST_BATCH; // copy one window

// From 128 to 256, the third byte of a float is its whole part less 128.
constexpr float BIAS = 128;
static_assert(MAX_WINDOW_SIDE < BIAS);

__device__ unsigned add_whole_part(unsigned address, float biased, unsigned stride)
{
    return __dp2a_hi(stride, __float_as_uint(biased), address);
}

template <class Texels>
__device__ void fetch_window(const images &frames, const LocalView &view, int pitch,
                             typename Texels::Texel *window)
{
    const auto *frame = image_at<Texels>(frames, view.index);
    const int left = view.anchor_column + view.left, top = view.anchor_row + view.top;
    constexpr int CHUNK = CHUNK_TEXELS / Texels::SIDES; // texels that are copied at once
    constexpr int FETCH_CHUNKS = 8 * Texels::SIDES;     // of a row, by neighbouring threads
    const int chunks = view.chunks, rows = view.rows, thread = threadIdx.x % FETCH_THREADS;
#pragma unroll 1
    for (int chunk = thread % FETCH_CHUNKS; chunk < chunks; chunk += FETCH_CHUNKS) {
        const auto *from = settled(frame + clamp_position(frames, left + chunk * CHUNK));
#pragma unroll 2
        for (int row = thread / FETCH_CHUNKS; row < rows; row += FETCH_THREADS / FETCH_CHUNKS)
            __pipeline_memcpy_async(window + row * pitch + chunk * CHUNK,
                                    from + clamp_line(frames, top + row) * frames.pitch,
                                    CHUNK_TEXELS * TEXEL_BYTES);
    }
    __pipeline_commit();
}

// Gives helix_weight for a group of slices, with one loop over the turns for them all.
class HelixShares
{
  public:
    __device__ HelixShares(const back_job &job, const LocalView &view, float first_row,
                           float row_step, float inverse_depth)
    {
        const float per_row = inverse_of(job.helix.half_height);
        const turns turns = job.views[view.index].turns;
        const bool rises = job.helix.rows_a_turn > 0;
        first = (view.anchor_row - 1 - job.helix.middle_row + first_row) * per_row;
        per_slice = row_step * per_row;
        per_turn = fabsf(job.helix.rows_a_turn) * inverse_depth * per_row;
        turns_above = rises ? turns.after : turns.before;
        turns_below = rises ? turns.before : turns.after;
    }

    // Returns false if the whole warp's shares are zero.
    __device__ bool compute(int z, float (&shares)[SLICE_GROUP]) const
    {
        const float start = first + z * per_slice, end = start + (SLICE_GROUP - 1) * per_slice;
        const float low = fminf(start, end), high = fmaxf(start, end);
        if (!__any_sync(ALL_LANES, low < 1 && high > -1))
            return false;
        float sums[SLICE_GROUP];
        for (int i = 0; i < SLICE_GROUP; i++) {
            shares[i] = helix_window(start + i * per_slice);
            sums[i] = shares[i] + HELIX_LEAST_SUM;
        }
        // First the turns that see the group above this view, and then those that see it below.
#pragma unroll 1
        for (float above = 1, below = 1;;) {
            float turn;
            if (above <= turns_above && low + above * per_turn < 1)
                turn = above++;
            else if (below <= turns_below && high - below * per_turn > -1)
                turn = -below++;
            else
                break;
            for (int i = 0; i < SLICE_GROUP; i++)
                sums[i] += helix_window(start + turn * per_turn + i * per_slice);
        }
        for (int i = 0; i < SLICE_GROUP; i++)
            shares[i] *= inverse_of(sums[i]);
        return true;
    }

  private:
    float first, per_slice, per_turn; // heights on the detector
    float turns_above, turns_below;
};

// A thread's column of voxels.
template <class Texels, bool HELICAL, bool ROLLED> class Column
{
  public:
    float sums[UPRIGHT_SLICES / TERMS][TERMS] = {};

    __device__ Column(const back_job &job, const upright_plan &plan, const Tile &tile)
        : job(job), plan(plan), first(tile.first_voxel()), slices(tile.slices),
          pitch_bytes(kept(plan.pitch * BYTES))
    {
    }

    // Weights are relative to the largest, to suit halves.
    __device__ void add_view(const LocalView &view, const typename Texels::Texel *window)
    {
        const float inverse = inverse_of(view.depth.at(first)),
                    nearness = plan.least_depth * inverse;
        const float weight = nearness * nearness;
        const float first_column = view.column.at(first) * inverse,
                    column_step = view.column.z * inverse;
        const float first_row = view.row.at(first) * inverse, row_step = view.row.z * inverse;
        const float biased_column = first_column + (BIAS + Texels::ROUNDING - view.left);
        const float biased_row = first_row + (BIAS + Texels::ROUNDING - view.top);
        const unsigned corner = __cvta_generic_to_shared(window);
        const Split steady(first_column);
        const auto sample = [&](int i) {
            const int z = i / Texels::SIDES, side = i % Texels::SIDES;
            const float column = fmaf(z, column_step, biased_column),
                        row = fmaf(z, row_step, biased_row);
            const unsigned top = ROLLED ? add_whole_part(corner, column, BYTES)
                                        : corner + (steady.whole - view.left) * BYTES;
            const auto pair = ROLLED ? Texels::pair(Texels::small_step(column), weight)
                                     : Texels::pair(steady.fraction, weight);
            const auto *at = static_cast<const typename Texels::Texel *>(
                __cvta_shared_to_generic(add_whole_part(top, row, pitch_bytes)));
            return Texels::term(Texels::blend(at, plan.pitch, pair, side), Texels::small_step(row));
        };

        const HelixShares helix(job, view, first_row, row_step, inverse);
#pragma unroll
        for (int z = 0; z < UPRIGHT_SLICES; z += SLICE_GROUP) {
            if (z > 0 && z % (SLICE_GROUP * Texels::SIDES) == 0 && z >= slices * Texels::SIDES)
                break;
            float shares[SLICE_GROUP];
            if (HELICAL && !helix.compute(z, shares))
                continue;
#pragma unroll
            for (int part = 0; part < SLICE_GROUP; part += TERMS) {
                typename Texels::Term terms[TERMS];
                for (int i = 0; i < TERMS; i++)
                    terms[i] = HELICAL ? Texels::times(sample(z + part + i), shares[part + i])
                                       : sample(z + part + i);
                adder.add(sums[(z + part) / TERMS], terms);
            }
        }
    }

  private:
    static constexpr int BYTES = sizeof(typename Texels::Texel);
    const back_job &job;
    const upright_plan &plan;
    float3 first;
    int slices;
    uint32_t pitch_bytes;
    typename Texels::Adder adder;
};

template <class Texels, bool HELICAL, bool ROLLED>
__global__ __launch_bounds__(TILE_THREADS,
                             BLOCKS_AT_ONCE) void back_upright(const __grid_constant__ back_job job,
                                                               const upright_plan plan)
{
    extern __shared__ __align__(16) char windows[];
    __shared__ LocalView views[LAUNCH_VIEWS];
    const Tile tile(job, plan.slices, SLICE_GROUP);
    const int count = tile.list_views<CHUNK_TEXELS / Texels::SIDES>(views);
    const auto window = [&](int stage, int i) {
        return reinterpret_cast<typename Texels::Texel *>(windows) +
               (stage * plan.batch + i) * plan.rows * plan.pitch;
    };
    // Teams of threads take windows by turns, so that the others skip the setting up.
    const auto fetch = [&](int begin, int stage) {
        const int i = (threadIdx.x / FETCH_THREADS - begin) % MOST_BATCH;
        if (i < plan.batch && begin + i < count)
            fetch_window<Texels>(job.frames, views[begin + i], plan.pitch, window(stage, i));
    };

    Column<Texels, HELICAL, ROLLED> column(job, plan, tile);
    fetch(0, 0);
    for (int begin = 0, stage = 0; begin < count; begin += plan.batch, stage ^= 1) {
        __pipeline_wait_prior(0);
        __syncthreads();
        fetch(begin + plan.batch, stage ^ 1);
#pragma unroll 1
        for (int i = 0; i < min(plan.batch, count - begin); i++)
            column.add_view(views[begin + i], window(stage, i));
    }
    tile.store<Texels::SIDES>(column.sums, job.scale / Texels::scale(job.frames) * Texels::GAIN /
                                               (plan.least_depth * plan.least_depth));
}

template <class Texels> auto kernel_for(const back_job &job, const upright_plan &plan)
{
    if constexpr (Texels::SIDES == 1) {
        if (job.weights == BACK_HELICAL)
            return plan.rolled ? &back_upright<Texels, true, true>
                               : &back_upright<Texels, true, false>;
        if (plan.rolled)
            return &back_upright<Texels, false, true>;
    }
    return &back_upright<Texels, false, false>;
}

} // namespace

// Two blocks share a multiprocessor, unless that leaves less than one block has on Turing.
size_t upright_batch_bytes(size_t multiprocessor_bytes)
{
    constexpr size_t TURING_BYTES = 64 << 10;
    constexpr size_t OTHER_BYTES = LAUNCH_VIEWS * sizeof(LocalView) + (2 << 10);
    return (std::max(multiprocessor_bytes / BLOCKS_AT_ONCE, TURING_BYTES) - OTHER_BYTES) / 2;
}

cudaError_t launch_back_upright(const back_job *job, const upright_plan *plan, cudaStream_t stream)
{
    const int bytes = 2 * plan->batch * plan->rows * plan->pitch * texel_bytes(job->frames.folded);
    return launch_for_any(job->frames, [&](auto texels) {
        using Texels = decltype(texels);
        const auto kernel = kernel_for<Texels>(*job, *plan);
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
        kernel<<<Tile::count(*job, plan->slices), TILE_THREADS, bytes, stream>>>(*job, *plan);
    });
}
