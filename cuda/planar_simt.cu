// Planar projection without tensor cores: for thin stacks, and for any GPU. A warp takes a
// tile in a bundle of slices, and finds the samples that its outputs share in the cache.
#include "walks.cuh"

namespace
{

constexpr int THREADS = TILES * WARP, OUTPUTS = TILE_RUNS * RUN / WARP; // of a thread

template <class Line> struct __align__(16) PlacedLine
{
    Line line;
    Shadow shadow;
};

// Sums one output. In half precision it rounds the weights as the tensor kernels do, so that a
// slice comes out alike in stacks of any depth.
template <int SLICES> class Sum
{
  public:
    Bundle<SLICES> total = {};

    template <class Profile>
    __device__ void add_two(const planar_job &job, const Profile &profile, int first_sample,
                            const Bundle<SLICES> *line)
    {
        const float shifted = __fadd_rd(profile.middle(), WHOLE), below = shifted - WHOLE;
        const unsigned index =
            __float_as_uint(shifted) + (first_sample + 1 - __float_as_uint(WHOLE));
        const Bundle<SLICES> *samples = line + min(index, job.input.samples + 1U);
        add(job, profile.weight(below, 0), samples[0]);
        add(job, profile.weight(below, 1), samples[1]);
    }

    // The same number of samples for the whole tile, all within its shadow.
    template <class Profile>
    __device__ void add_all(const planar_job &job, const Profile &profile, Shadow shadow,
                            const Bundle<SLICES> *line)
    {
        const int width = shadow.span.end - shadow.span.begin;
        const int count = min(-floor_within_far(-2 * shadow.reach), width);
        const int first =
            clamped(floor_within_far(profile.middle() - shadow.reach) + 1, width - count);
        const Bundle<SLICES> *samples = line + (shadow.span.begin + first + 1);
        constexpr int USUAL = 3;
#pragma unroll
        for (int i = 0; i < USUAL; i++)
            if (i < count)
                add(job, profile.weight(first, i), samples[i]);
#pragma unroll 1
        for (int i = USUAL; i < count; i++)
            add(job, profile.weight(first, i), samples[i]);
    }

  private:
    __device__ void add(const planar_job &job, float weight, Bundle<SLICES> sample)
    {
        // Dekker's split: the first sum has no room for the weight's last digits.
        const float splitter = job.single ? 0 : 1 << DIGITS_PAST_HALF;
        const float rounded = fmaf(weight, -splitter, fmaf(weight, splitter, weight));
#pragma unroll
        for (int i = 0; i < SLICES; i++)
            total.slices[i] = fmaf(rounded, sample.slices[i], total.slices[i]);
    }
};

template <class Walk, int SLICES, bool WIDE>
__global__ __launch_bounds__(THREADS) void project(const __grid_constant__ planar_job job)
{
    __shared__ typename Walk::Shared shared;
    __shared__ PlacedLine<typename Walk::Line> lines[TILES][WARP];
    const Walk walk(job, shared);
    const int tile = threadIdx.x / WARP, lane = threadIdx.x % WARP, place = lane % RUN;
    const auto run = [&](int i) { return tile * TILE_RUNS + (i * WARP + lane) / RUN; };
    const typename Walk::Output outputs[OUTPUTS] = {walk.output(run(0), place),
                                                    walk.output(run(1), place)};
    Sum<SLICES> sums[OUTPUTS];

    const Span part = walk.needs(tile) ? Part::lines(job) : Span{0, 0};
    for (int base = part.begin; base < part.end; base += WARP) {
        const int count = min(WARP, part.end - base);
        Shadow shadow;
        const auto line = walk.line(base + min(lane, count - 1), tile, shadow);
        if (!__any_sync(ALL_LANES, shadow.span.begin < shadow.span.end))
            continue;
        lines[tile][lane] = {line, shadow};
        __syncwarp();
        const Bundle<SLICES> *samples = bundled_line<SLICES>(job, blockIdx.y, base);
#pragma unroll 4
        for (int index = 0; index < count; index++, samples += line_bundles(job.input.samples)) {
            const auto placed = lines[tile][index];
            // Hides how the pointer came about, so that an address takes one instruction.
            asm("" : "+l"(samples));
            __builtin_assume(__isGlobal(samples));
#pragma unroll
            for (int i = 0; i < OUTPUTS; i++) {
                const auto profile = placed.line.profile(job, outputs[i]);
                if constexpr (WIDE)
                    sums[i].add_all(job, profile, placed.shadow, samples);
                else
                    sums[i].add_two(job, profile, placed.shadow.span.begin, samples);
            }
        }
        __syncwarp();
    }

    Part::in_turn(job, walk.turn(THREADS), [&] {
#pragma unroll
        for (int i = 0; i < OUTPUTS; i++)
            walk.target(run(i), place)
                .template store<SLICES>(
                    blockIdx.y * SLICES, [](int slice) { return slice; },
                    [&](int slice) { return sums[i].total.slices[slice]; });
    });
}

struct Launcher {
    template <class Walk> static void launch(const planar_job &job, int blocks, cudaStream_t stream)
    {
        const int slices = bundle_slices(job.input.slices);
        const auto kernel =
            job.voxels.wide
                ? (slices == 1 ? project<Walk, 1, true> : project<Walk, BUNDLE_SLICES, true>)
                : (slices == 1 ? project<Walk, 1, false> : project<Walk, BUNDLE_SLICES, false>);
        constexpr int BLOCKS_AN_SM = 24;
        dim3 grid(blocks, divide_up(job.input.slices, slices));
        grid.z = Part::count(job, size_t(blocks) * grid.y, THREADS, BLOCKS_AN_SM);
        kernel<<<grid, THREADS, 0, stream>>>(job);
    }
};

cudaError_t pack_and_launch(const planar_job *job, cudaStream_t stream)
{
    pack_bundles(*job, stream);
    return launch_its_walk<Launcher>(*job, stream);
}

bool runs_here()
{
    return true;
}

} // namespace

const planar_kernel planar_simt = {"simt", runs_here,          false,
                                   false,  bundled_line_bytes, pack_and_launch};
