// Forward projection by Joseph's method, through a run of packed planes.
//
// A warp's rays cross each plane along one line, so their samples are neighbours in memory. A block
// takes the same pixels in successive views, which share the first-level cache.
#include "spatial_texels.cuh"

#include <algorithm>
#include <type_traits>

namespace
{

constexpr int BLOCK_WARPS = 8, BLOCK_VIEWS = 2, THREADS = BLOCK_WARPS * WARP;
constexpr int NEAR_BLOCKS = 16; // with successive views, run together to share the second level
constexpr int UNROLL = 2;       // groups of terms whose loads are in flight together
constexpr int MANY_RAYS = 16;   // of a thread in half precision, which share their line

// A position that moves evenly from plane to plane.
struct Course {
    double start, slope;
};

// The same with 32 bits of fraction.
class Track
{
  public:
    __device__ Track(Course course, int plane, double rounding)
        : position(fixed(course.start + (plane - 1) * course.slope + rounding)),
          step(fixed(course.slope))
    {
    }

    // The first call gives the position in `plane`.
    __device__ uint64_t next()
    {
        position += step;
        asm("" : "+l"(position)); // or the compiler keeps a counter for every sum made from it
        return position;
    }

    __device__ float slope() const
    {
        return int64_t(step) / ONE;
    }

  private:
    static constexpr float ONE = 1ll << 32;
    uint64_t position, step;

    static __device__ uint64_t fixed(double value)
    {
        return __double2ll_rn(value * ONE);
    }
};

// A ray in the job's packed planes: on which line it is, and where along that.
struct Path {
    Course line, along;

    __device__ Path(const forward_job &job, const ray &ray)
    {
        const auto course = [&](bool first) {
            const double slope = first ? ray.slope[0] : ray.slope[1];
            return Course{(first ? ray.start[0] : ray.start[1]) + job.first_plane * slope + 1,
                          slope};
        };
        const bool line_first = job.line_axis == (job.axis + 1) % 3;
        line = course(line_first);
        along = course(!line_first);
    }
};

// The planes in which any of a warp's rays may meet a voxel.
struct Span {
    int begin = INT_MAX, end = 0;

    // Returns false if the path misses the planes.
    __device__ bool include(const Path &path, const images &planes)
    {
        Span own = {0, planes.count};
        own.narrow(path.line, planes.height);
        own.narrow(path.along, planes.pitch);
        if (own.begin < own.end)
            *this = {min(begin, own.begin), max(end, own.end)};
        return own.begin < own.end;
    }

    __device__ void join_in_warp()
    {
        for (int lanes = WARP / 2; lanes > 0; lanes /= 2)
            *this = {min(begin, __shfl_xor_sync(ALL_LANES, begin, lanes)),
                     max(end, __shfl_xor_sync(ALL_LANES, end, lanes))};
    }

    // The margins lie among the zeros, and allow for rounding.
    __device__ void narrow(Course course, int side)
    {
        const float enter = __fdividef(-0.25f - float(course.start), float(course.slope));
        const float leave = __fdividef(side - 1.75f - float(course.start), float(course.slope));
        begin = max(begin, __float2int_rd(fminf(enter, leave)));
        end = min(end, __float2int_ru(fmaxf(enter, leave)));
    }
};

// Follows a path's line through the planes.
template <class Texels> class Lines
{
  public:
    struct Line {
        const typename Texels::Texel *texels;
        typename Texels::Step step;
        const images &planes;
        float one;

        __device__ typename Texels::Blend blend(uint64_t position, int side = 0) const
        {
            return Texels::blend(texels + clamp_position(planes, position >> 32), planes.pitch,
                                 Texels::pair(Texels::small_step(uint32_t(position)), one), side);
        }
    };

    __device__ Lines(const images &planes, const Path &path, int first)
        : planes(planes), track(path.line, first, Texels::ROUNDING),
          size(planes.height * planes.pitch), start(first * size), one(kept(1.f))
    {
    }

    __device__ Line next()
    {
        const uint64_t position = track.next();
        const unsigned offset = start + clamp_line(planes, position >> 32) * planes.pitch;
        start += size;
        return {settled(image_at<Texels>(planes, 0) + offset),
                Texels::small_step(uint32_t(position)), planes, one};
    }

    __device__ float slope() const
    {
        return track.slope();
    }

  private:
    const images &planes;
    Track track;
    unsigned size, start; // of the plane, in texels
    float one;            // a plain 1 would cost an instruction at each use
};

// How many pixels the detector has in the lanes' direction, and across it.
__host__ __device__ int2 lane_extent(const forward_job &job)
{
    return job.lanes == LANES_ALONG_ROW ? int2{job.columns, job.rows} : int2{job.rows, job.columns};
}

// A warp's view, and its place across the lanes' direction.
struct Place {
    int view = (blockIdx.y * NEAR_BLOCKS + blockIdx.x % NEAR_BLOCKS) * blockDim.z + threadIdx.z;
    int across = blockIdx.x / NEAR_BLOCKS * blockDim.y + threadIdx.y;

    __device__ bool exists(const forward_job &job) const
    {
        return view < job.view_count && across < lane_extent(job).y;
    }
};

template <class Texels> __device__ float result_scale(const forward_job &job)
{
    return job.scale / Texels::scale(job.planes) * Texels::GAIN;
}

__device__ float *pixel_at(const forward_job &job, const forward_view &view, int column, int row)
{
    return job.projections + (size_t(view.frame) * job.rows + row) * job.columns + column;
}

// The whole warp must call this.
template <class Texels>
__device__ float sum_along(const images &planes, const Path &path, Span span)
{
    Lines<Texels> lines(planes, path, span.begin);
    Track along(path.along, span.begin, Texels::ROUNDING);
    const auto next_term = [&] {
        const auto line = lines.next();
        return Texels::term(line.blend(along.next()), line.step);
    };
    const typename Texels::Adder adder{};
    float sums[TERMS] = {};
    int left = span.end - span.begin;
#pragma unroll 1
    for (; left >= UNROLL * TERMS; left -= UNROLL * TERMS) {
        typename Texels::Term terms[UNROLL][TERMS];
        for (auto &four : terms)
            for (auto &term : four)
                term = next_term();
        for (const auto &four : terms)
            adder.add(sums, four);
    }
#pragma unroll 2
    for (; left > 0; left--)
        sums[0] += Texels::value(next_term());
    return sums[0] + sums[1] + sums[2] + sums[3];
}

// A thread takes one ray.
template <class Texels>
__global__ __launch_bounds__(THREADS,
                             4) void forward_general(const __grid_constant__ forward_job job)
{
    const Place place;
    if (!place.exists(job))
        return;
    const forward_view &view = job.views[place.view];
    const int2 extent = lane_extent(job);
    // Lanes that the shear takes past an edge come in at the other, so each pixel is taken once.
    const int sheared = (place.across + __float2int_rn(view.shear * threadIdx.x)) % extent.y;
    const int across = sheared < 0 ? sheared + extent.y : sheared;
    const int along = blockIdx.z * WARP + threadIdx.x;
    const int2 pixel = job.lanes == LANES_ALONG_ROW ? int2{along, across} : int2{across, along};

    const ray ray = ray_through(view.matrix, false, pixel.x, pixel.y);
    const Path path(job, ray);
    const float step_length = ray.step_length;
    Span span;
    const bool meets = along < extent.x && ray.major == job.axis && span.include(path, job.planes);
    span.join_in_warp();
    if (span.begin >= span.end)
        return;
    const float sum = sum_along<Texels>(job.planes, path, span);
    if (meets)
        add_without_waiting(pixel_at(job, view, pixel.x, pixel.y),
                            sum * step_length * result_scale<Texels>(job));
}

// In an upright view, all rays of a detector column cross a plane on one line along z, evenly
// spaced by the depth there. Returns that spacing.
__device__ Course row_spacing(const forward_job &job, const view_matrix &view, const Path &path)
{
    const double per_plane = job.axis == 0 ? view.depth.x : view.depth.y;
    const double per_line = job.axis == 0 ? view.depth.y : view.depth.x;
    const double inverse = 1 / view.row.z;
    return {(view.depth.constant + job.first_plane * per_plane + (path.line.start - 1) * per_line) *
                inverse,
            (per_plane + path.line.slope * per_line) * inverse};
}

// A thread takes several rays of a column, a warp's width apart. The sides of a fold take turns.
template <class Texels, int RAYS>
__global__ __launch_bounds__(THREADS, RAYS > TERMS ? 2 : 3) void forward_upright(
    const __grid_constant__ forward_job job, int first_row)
{
    constexpr int SIDES = Texels::SIDES, ROWS = RAYS / SIDES;
    const Place place;
    if (!place.exists(job))
        return;
    const forward_view &view = job.views[place.view];
    const ray top_ray = ray_through(view.matrix, false, place.across, 0);
    if (top_ray.major != job.axis)
        return;
    const Path top(job, top_ray);
    const Course spacing = row_spacing(job, view.matrix, top);
    const auto row = [&](int i) {
        return first_row + int((blockIdx.z * ROWS + i) * WARP + threadIdx.x);
    };
    const auto path = [&](int i) {
        Path path = top;
        path.along.start += row(i) * spacing.start;
        path.along.slope += row(i) * spacing.slope;
        return path;
    };
    Span span;
#pragma unroll
    for (int i = 0; i < ROWS; i++)
        if (row(i) < job.own_rows.end)
            span.include(path(i), job.planes);
    span.join_in_warp();
    if (span.begin >= span.end)
        return;

    Lines<Texels> lines(job.planes, top, span.begin);
    Track first(path(0).along, span.begin, Texels::ROUNDING);
    Track apart({WARP * spacing.start, WARP * spacing.slope}, span.begin, 0);
    const typename Texels::Adder adder{};
    float sums[RAYS / TERMS][TERMS] = {};
    constexpr int PLANES_AT_ONCE = divide_up(UNROLL * TERMS, RAYS);
#pragma unroll PLANES_AT_ONCE
    for (int left = span.end - span.begin; left > 0; left--) {
        const auto line = lines.next();
        const uint64_t gap = apart.next();
        uint64_t position = first.next();
        for (auto &four : sums) {
            typename Texels::Blend blends[TERMS];
            for (int i = 0; i < TERMS; position += gap)
                for (int side = 0; side < SIDES; side++)
                    blends[i++] = line.blend(position, side);
            adder.add(four, blends, line.step);
        }
    }

    const float scale = result_scale<Texels>(job), sideways = lines.slope();
#pragma unroll
    for (int i = 0; i < RAYS; i++) {
        const int own = row(i / SIDES), side = i % SIDES;
        const float rise = first.slope() + i / SIDES * apart.slope();
        if (own < job.own_rows.end && is_new(side, own, job.rows))
            add_without_waiting(pixel_at(job, view, place.across, side ? job.rows - 1 - own : own),
                                sums[i / TERMS][i % TERMS] *
                                    sqrtf(1 + sideways * sideways + rise * rise) * scale);
    }
}

} // namespace

cudaError_t launch_forward_rays(const forward_job *job, cudaStream_t stream)
{
    const int2 extent = lane_extent(*job);
    const int views = std::min(job->view_count, BLOCK_VIEWS);
    const dim3 threads(WARP, BLOCK_WARPS / views, views);
    const auto blocks = [&](int pixels, int rays) {
        return dim3(divide_up(extent.y, threads.y) * NEAR_BLOCKS,
                    divide_up(job->view_count, views * NEAR_BLOCKS),
                    divide_up(pixels, rays * WARP));
    };
    if (job->lanes != LANES_UPRIGHT)
        return launch_for(job->planes, [&](auto texels) {
            forward_general<decltype(texels)><<<blocks(extent.x, 1), threads, 0, stream>>>(*job);
        });
    return launch_for_any(job->planes, [&](auto texels) {
        using Texels = decltype(texels);
        constexpr int RAYS = std::is_same_v<Texels, FloatTexels> ? TERMS : MANY_RAYS;
        constexpr int MANY = RAYS / Texels::SIDES, FEW = TERMS / Texels::SIDES; // rows of a thread
        const int begin = job->own_rows.begin, rows = job->own_rows.end - begin;
        const int rest = job->level ? rows % (MANY * WARP) : rows, most = rows - rest;
        if (most > 0)
            forward_upright<Texels, RAYS><<<blocks(most, MANY), threads, 0, stream>>>(*job, begin);
        if (rest > 0)
            forward_upright<Texels, TERMS>
                <<<blocks(rest, FEW), threads, 0, stream>>>(*job, begin + most);
    });
}
