// The walk of forward projection. A run is 8 neighbouring rays of a view, and a tile joins runs of
// up to 8 views that look alike. A line is a row or a column of the slices.
//
// The same columns of two views drift apart along the lines, and a tile must span them all. With
// patches, a block has a short part of the lines, and takes from each view the rays that cross the
// part's middle line at the same place.
#pragma once

#include "walk.cuh"

// Where a ray crosses line i: start + i slope, each as the sum of two floats. The start's first
// part is a whole number, so that samples can be taken from it without rounding.
struct __align__(16) RayPath
{
    float start, slope, start_rest, slope_rest;

    __device__ float at(float line, float first_sample) const
    {
        return fmaf(line, slope, start - first_sample) + fmaf(line, slope_rest, start_rest);
    }
};

struct RayLine {
    float line, first_sample;

    __device__ RayLine shifted(int samples) const
    {
        return {line, first_sample + samples};
    }

    __device__ Hat profile(const planar_job &, const RayPath &path) const
    {
        return {path.at(line, first_sample)};
    }
};

inline __device__ int over_power_of_two(int value, int power)
{
    return value >> (__ffs(power) - 1);
}

class RayWalk
{
  public:
    using Line = RayLine;
    using Output = RayPath;

    // Two straight edges between which the rays of a run stay.
    struct __align__(16) Corridor
    {
        float low, low_slope, high, high_slope;
    };

    struct Shared {
        RayPath paths[BLOCK_RUNS][RUN];
        float step_lengths[BLOCK_RUNS][RUN]; // zero for rays that are not this job's
        int2 pixels[BLOCK_RUNS][RUN];        // the column and the view
        Corridor corridors[TILE_RUNS][TILES];
    };

    static __host__ __device__ int2 blocks(const planar_job &job)
    {
        static_assert(BLOCK_RAYS == BLOCK_RUNS * RUN && MAX_BLOCK_VIEWS == 2 * TILE_RUNS);
        const int views = job.rays.block_views;
        return {has_patches(job) ? job.rays.patches.across
                                 : divide_up(job.width, BLOCK_RAYS / views),
                job.height / views};
    }

    __device__ RayWalk(const planar_job &job, Shared &shared)
        : job(job), shared(shared), block(block_place(blocks(job)))
    {
        for (int i = threadIdx.x; i < BLOCK_RUNS * RUN; i += blockDim.x)
            trace(i / RUN, i % RUN);
        __syncthreads();
    }

    __device__ Output output(int run, int place) const
    {
        return shared.paths[run][place];
    }

    __device__ Target target(int run, int place) const
    {
        const int2 at = shared.pixels[run][place];
        const float step_length = shared.step_lengths[run][place];
        return Target(job, step_length > 0, at.x, at.y, step_length * job.scale);
    }

    // From patch to patch a ray changes blocks, but only among those that have its view.
    __device__ Turn turn(int threads) const
    {
        if (!has_patches(job))
            return Turn::of_one_warp();
        return {size_t(block.y), job.rays.patches.across * gridDim.y * (threads / WARP)};
    }

    __device__ bool needs(int) const
    {
        return true;
    }

    __device__ Line line(int index, int tile, Shadow &shadow) const
    {
        float low = FAR, high = -FAR;
#pragma unroll 4
        for (int run = 0; run < TILE_RUNS; run++) {
            const Corridor corridor = shared.corridors[run][tile];
            low = fminf(low, fmaf(index, corridor.low_slope, corridor.low));
            high = fmaxf(high, fmaf(index, corridor.high_slope, corridor.high));
        }
        const float reach = 1 + ROUNDING * (job.input.lines + job.input.samples);
        shadow = shadow_between(low, high, reach, 0, job.input.samples);
        return {float(index), float(shadow.span.begin)};
    }

  private:
    static constexpr float ROUNDING = 1e-6F;

    static __host__ __device__ bool has_patches(const planar_job &job)
    {
        return job.rays.patches.lines > 0;
    }

    // The column of a view's nth ray in this block's patch, or -1 if it has fewer. The patch is as
    // wide as the densest of the block's views allows. Called by whole warps.
    __device__ int patch_column(int view, int nth) const
    {
        const int views = job.rays.block_views, major = job.rays.major;
        const int other = job.rays.order[block.y * views + (threadIdx.x & (views - 1))];
        const affine &others = job.views[max(other, 0)].column;
        double densest = other == NO_VIEW ? 0 : fabs(major ? others.x : others.y);
        for (int lanes = 1; lanes < views; lanes *= 2)
            densest = fmax(densest, __shfl_xor_sync(ALL_LANES, densest, lanes));

        const affine &column = job.views[max(view, 0)].column;
        const Span part = Part::lines(job);
        const double middle = job.rays.first_line + (part.begin + part.end - 1) / 2.0;
        const double a_sample = major ? column.x : column.y, a_line = major ? column.y : column.x;
        const double origin =
            column.constant + middle * a_line - PATCH_MARGIN(job.rays.patches.lines) * a_sample;
        const double a_patch = PATCH_RAYS(views) * a_sample / densest;
        // Neighbours work out their common edge alike, so each ray has one block.
        const double left = ceil(fma(double(block.x), a_patch, origin));
        const double right = ceil(fma(block.x + 1.0, a_patch, origin));
        // A tile's rays are rotated, so that all runs but one store to a single sector.
        const int tile_rays = over_power_of_two(2 * TILE_RUNS * RUN, views), edge = int(left);
        const int shift = (a_patch > 0 ? -edge : edge) & (RUN - 1);
        nth = (nth & -tile_rays) | ((nth + shift) & (tile_rays - 1));
        const double found = a_patch > 0 ? left + nth : left - 1 - nth;
        return nth < fabs(right - left) && found >= 0 && found < job.width ? int(found) : -1;
    }

    // Tiles lie 2 x 2, or side by side if the block has one view.
    __device__ int2 pixel(int run, int place) const
    {
        const int views = job.rays.block_views, tile_views = divide_up(views, 2);
        const int across = over_power_of_two(BLOCK_RUNS, views);
        const int run_across = over_power_of_two(run, tile_views) & (across - 1);
        const int slot =
            over_power_of_two(run, tile_views * across) * tile_views + (run & (tile_views - 1));
        const int view = job.rays.order[block.y * views + slot], nth = run_across * RUN + place;
        return {has_patches(job) ? patch_column(view, nth) : block.x * across * RUN + nth, view};
    }

    // Called by whole warps.
    __device__ void trace(int run, int place)
    {
        const int2 at = pixel(run, place);
        const int major = job.rays.major;
        const ray ray = ray_through(job.views[max(at.y, 0)], true, at.x, 0);
        const double slope = major ? ray.slope[1] : ray.slope[0];
        const double start = (major ? ray.start[1] : ray.start[0]) + job.rays.first_line * slope;
        const bool owned = at.x >= 0 && at.x < job.width && at.y != NO_VIEW && ray.major == major;
        const bool near = owned && fabs(start) < FAR;

        RayPath path = {-FAR, 0, 0, 0};
        if (near)
            path = {float(rint(start)), float(slope), float(start - rint(start)),
                    float(slope - float(slope))};
        shared.paths[run][place] = path;
        shared.pixels[run][place] = at;
        shared.step_lengths[run][place] = owned ? float(ray.step_length) : 0;

        const float lines = job.input.lines, first = path.at(0, 0), last = path.at(lines, 0);
        const float low = run_least(first, near), high = -run_least(-first, near);
        const Corridor corridor = {low, (run_least(last, near) - low) / lines, high,
                                   (-run_least(-last, near) - high) / lines};
        if (place == 0)
            shared.corridors[run % TILE_RUNS][run / TILE_RUNS] = corridor;
    }

    static __device__ float run_least(float value, bool counts)
    {
        value = counts ? value : FAR;
        for (int lanes = 1; lanes < RUN; lanes *= 2)
            value = fminf(value, __shfl_xor_sync(ALL_LANES, value, lanes));
        return value;
    }

    const planar_job &job;
    Shared &shared;
    int2 block;
};
