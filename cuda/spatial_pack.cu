// Turns frames, or planes along any axis of a volume, into packed images.
#include "spatial_texels.cuh"

#include <algorithm>

namespace
{

constexpr int THREADS = 256, WARPS = THREADS / WARP, PEAK_VALUES = 16;

__global__ __launch_bounds__(THREADS) void find_peak(const float *__restrict__ values, size_t count,
                                                     float *result)
{
    float peak = 0;
#pragma unroll 8
    for (size_t i = size_t(blockIdx.x) * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS)
        peak = fmaxf(peak, fabsf(values[i]));
    for (int lanes = WARP / 2; lanes > 0; lanes /= 2)
        peak = fmaxf(peak, __shfl_xor_sync(ALL_LANES, peak, lanes));
    // Floats that are not negative order as their bits do.
    if (threadIdx.x % WARP == 0)
        atomicMax(reinterpret_cast<int *>(result), __float_as_int(peak));
}

__device__ float density(const back_view &view, float column, float row)
{
    float square = 0;
    for (int i = 0; i < 3; i++) {
        const float along =
            view.direction[0][i] + column * view.direction[1][i] + row * view.direction[2][i];
        square += along * along;
    }
    return square * rsqrtf(square);
}

template <bool DENSITIES>
__device__ float read(const image_source &source, int image, int side, int line, int position)
{
    if (unsigned(line) >= source.lines || unsigned(position) >= source.length)
        return 0;
    if (side && source.whole_lines)
        line = source.whole_lines - 1 - line;
    if (side && source.whole_length)
        position = source.whole_length - 1 - position;
    const float value = __ldg(source.values + image * source.image_stride +
                              line * source.line_stride + position * source.stride);
    return DENSITIES ? value * density(source.densities[image], position, line) : value;
}

// A block packs a square of positions by lines, or by images if those are neighbours in the source.
struct Squares {
    bool by_images;
    int across, along, layers;

    Squares(const image_source &source, const images &images)
        : by_images(source.image_stride == 1 && source.stride != 1),
          across(divide_up(by_images ? images.count : images.height, WARP)),
          along(divide_up(images.pitch, WARP)), layers(by_images ? images.height : images.count)
    {
    }
};

template <class Texels, bool DENSITIES>
__global__ __launch_bounds__(THREADS) void pack(image_source source, images images, Squares squares)
{
    __shared__ typename Texels::Texel square[WARP][WARP + 1];
    const int first_across = blockIdx.x % squares.across * WARP;
    const int first_position = blockIdx.x / squares.across % squares.along * WARP;
    const int layer = blockIdx.x / squares.across / squares.along;
    const auto image_of = [&](int i) { return squares.by_images ? first_across + i : layer; };
    const auto line_of = [&](int i) { return squares.by_images ? layer : first_across + i; };
    const int lane = threadIdx.x % WARP, first = threadIdx.x / WARP * (WARP / WARPS);
    const float scale = Texels::scale(images);

    // Lanes read neighbours, whichever side of the square those lie on.
#pragma unroll
    for (int k = 0; k < WARP / WARPS; k++) {
        const int i = source.stride == 1 ? first + k : lane;
        const int j = source.stride == 1 ? lane : first + k;
        const int image = min(image_of(i), images.count - 1), position = first_position + j - 1;
        square[i][j] = Texels::texel([&](int side, int lines) {
            return scale * read<DENSITIES>(source, image, side, line_of(i) - 1 + lines, position);
        });
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < WARP / WARPS; k++) {
        const int i = first + k, position = first_position + lane;
        if (image_of(i) < images.count && line_of(i) < images.height && position < images.pitch)
            image_at<Texels>(images, image_of(i))[line_of(i) * images.pitch + position] =
                square[i][lane];
    }
}

} // namespace

cudaError_t launch_find_peak(const float *values, size_t count, float *peak, cudaStream_t stream)
{
    constexpr size_t MOST_BLOCKS = 2048;
    if (const cudaError_t status = cudaMemsetAsync(peak, 0, sizeof *peak, stream))
        return status;
    const size_t blocks = std::min(count / (THREADS * PEAK_VALUES) + 1, MOST_BLOCKS);
    find_peak<<<blocks, THREADS, 0, stream>>>(values, count, peak);
    return cudaGetLastError();
}

cudaError_t launch_pack_images(const image_source *source, const images *images,
                               cudaStream_t stream)
{
    const Squares squares(*source, *images);
    return launch_for_any(*images, [&](auto texels) {
        using Texels = decltype(texels);
        const auto kernel = source->densities ? pack<Texels, true> : pack<Texels, false>;
        kernel<<<squares.across * squares.along * squares.layers, THREADS, 0, stream>>>(
            *source, *images, squares);
    });
}
