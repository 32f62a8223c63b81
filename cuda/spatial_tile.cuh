// What the back-projecting kernels share. A block owns a tile of voxels, and a thread one column of
// it along z. The block first lists the views that see the tile, each restated around its middle.
#pragma once

#include "spatial_texels.cuh"

constexpr int TILE_THREADS = TILE_SIDE * TILE_SIDE;
static_assert(TILE_THREADS == LAUNCH_VIEWS, "each thread restates one view");

struct __align__(16) LocalMap
{
    float x, y, z, constant;

    __device__ float at(float3 voxel) const
    {
        return fmaf(voxel.z, z, fmaf(voxel.x, x, fmaf(voxel.y, y, constant)));
    }
};

// Voxels count from the tile's middle and pixels from an anchor near its shadow. Positions are
// small here, so floats hold them well.
struct LocalView {
    LocalMap column, row, depth;
    int anchor_column, anchor_row; // in the packed frame
    int index;
    int8_t left, top, chunks, rows; // the window from the anchor, if it is small enough to have one
};

class Tile
{
  public:
    static unsigned count(const back_job &job, int slices)
    {
        return unsigned(divide_up(job.nx, TILE_SIDE)) * divide_up(job.ny, TILE_SIDE) *
               divide_up(job.slices.end - job.slices.begin, slices);
    }

    // A tile that the volume's end cuts short still has a whole number of groups of slices.
    __device__ Tile(const back_job &job, int most_slices, int group) : job(job)
    {
        const unsigned across = divide_up(job.nx, TILE_SIDE), down = divide_up(job.ny, TILE_SIDE);
        corner = make_int3(blockIdx.x % across * TILE_SIDE, blockIdx.x / across % down * TILE_SIDE,
                           job.slices.begin + blockIdx.x / across / down * most_slices);
        slices = min(most_slices, divide_up(job.slices.end - corner.z, group) * group);
        reach = {0.5f * (min(TILE_SIDE, job.nx - corner.x) - 1),
                 0.5f * (min(TILE_SIDE, job.ny - corner.y) - 1), 0.5f * (slices - 1)};
    }

    int slices;

    // The lowest of this thread's voxels. Threads beyond the volume repeat those at its edge.
    __device__ float3 first_voxel() const
    {
        return {fminf(own_x() - reach.x, reach.x), fminf(own_y() - reach.y, reach.y), -reach.z};
    }

    // Keeps the views' order, so that results repeat to the bit. Returns their number.
    template <int CHUNK = CHUNK_TEXELS>
    __device__ int list_views(LocalView (&list)[LAUNCH_VIEWS]) const
    {
        __shared__ int counts[TILE_THREADS / WARP];
        LocalView view;
        const bool sees = threadIdx.x < job.frames.count &&
                          circle_touches(job.circle, corner.x, corner.y, TILE_SIDE) &&
                          restate(threadIdx.x, CHUNK, view);
        const unsigned lanes = __ballot_sync(ALL_LANES, sees);
        counts[threadIdx.x / WARP] = __popc(lanes);
        __syncthreads();
        int place = __popc(lanes & ((1u << threadIdx.x % WARP) - 1)), count = 0;
        for (int warp = 0; warp < TILE_THREADS / WARP; warp++) {
            place += warp < threadIdx.x / WARP ? counts[warp] : 0;
            count += counts[warp];
        }
        if (sees)
            list[place] = view;
        __syncthreads();
        return count;
    }

    // The sides of a fold take turns in the sums.
    template <int SIDES = 1, int GROUPS>
    __device__ void store(const float (&sums)[GROUPS][TERMS], float scale) const
    {
        const int x = corner.x + own_x(), y = corner.y + own_y();
        if (x >= job.nx || y >= job.ny)
            return;
        const bool inside = circle_touches(job.circle, x, y, 1);
        const int count = min(slices, job.slices.end - corner.z);
        const ptrdiff_t slice = ptrdiff_t(job.ny) * job.nx;
#pragma unroll
        for (int side = 0; side < SIDES; side++) {
            float *voxel = job.volume + (side ? job.nz - 1 - corner.z : corner.z) * slice +
                           size_t(y) * job.nx + x;
#pragma unroll
            for (int i = side; i < GROUPS * TERMS; i += SIDES, voxel += side ? -slice : slice) {
                const float value = inside ? sums[i / TERMS][i % TERMS] * scale : 0;
                const bool exists = i / SIDES < count && is_new(side, corner.z + i / SIDES, job.nz);
                if (exists && !job.add)
                    *voxel = value;
                else if (exists)
                    add_without_waiting(voxel, value);
            }
        }
    }

  private:
    const back_job &job;
    int3 corner;
    float3 reach; // from the middle to the last voxel

    // A warp takes 8 x 4 columns, and each half of it 4 x 4, so that their samples lie close
    // together in any view.
    static __device__ int own_x()
    {
        return threadIdx.x / 16 % 4 * 4 + threadIdx.x % 4;
    }

    static __device__ int own_y()
    {
        return threadIdx.x / 64 * 4 + threadIdx.x / 4 % 4;
    }

    __device__ affine from_middle(affine map) const
    {
        map.constant = affine_at(map, corner.x + reach.x, corner.y + reach.y, corner.z + reach.z);
        return map;
    }

    static __device__ LocalMap rounded(affine map)
    {
        return {float(map.x), float(map.y), float(map.z), float(map.constant)};
    }

    // The first and last pixel, from the anchor, at which a sample can start.
    __device__ int2 shadow(const LocalMap &map, const LocalMap &depth) const
    {
        constexpr float SLACK = 1.f / 64; // for rounding
        float low = INFINITY, high = -INFINITY;
        for (int i = 0; i < 8; i++) {
            const float3 voxel = {i & 1 ? reach.x : -reach.x, i & 2 ? reach.y : -reach.y,
                                  i & 4 ? reach.z : -reach.z};
            const float position = __fdividef(map.at(voxel), depth.at(voxel));
            low = fminf(low, position);
            high = fmaxf(high, position);
        }
        return {__float2int_rd(low - SLACK), __float2int_rd(high + SLACK)};
    }

    // Returns false if the view misses the tile.
    __device__ bool restate(int index, int chunk, LocalView &view) const
    {
        const view_matrix &matrix = job.views[index].matrix;
        const affine across = from_middle(matrix.column), down = from_middle(matrix.row),
                     depth = from_middle(matrix.depth);
        const auto nearest = [&](const affine &map, int pixels) {
            return min(max(int(__fdividef(map.constant, depth.constant)), 0), pixels - 1);
        };
        const int column = nearest(across, job.columns), row = nearest(down, job.rows);
        view = {rounded(affine_add(across, -column, depth)),
                rounded(affine_add(down, -row, depth)),
                rounded(depth),
                column + 1,
                row + 1,
                index,
                0,
                0,
                0,
                0};

        const int2 columns = shadow(view.column, view.depth), rows = shadow(view.row, view.depth);
        const int left = columns.x - ((view.anchor_column + columns.x) & (chunk - 1));
        view.left = left;
        view.top = rows.x;
        view.chunks = divide_up(columns.y + 2 - left, chunk);
        view.rows = rows.y + 2 - rows.x;
        return columns.y >= -1 - column && columns.x < job.columns - column && rows.y >= -1 - row &&
               rows.x < job.rows - row;
    }
};

// The depth is positive and far from a float's limits, so one instruction will do.
inline __device__ float inverse_of(float depth)
{
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(depth));
    return inverse;
}
