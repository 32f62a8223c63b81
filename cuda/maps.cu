// Turns each formula of formula/maps.h into a kernel.
#include "kernels.h"

namespace
{

constexpr unsigned THREADS = 256, COLUMNS_A_THREAD = 8, RUN_COLUMNS = THREADS * COLUMNS_A_THREAD;
constexpr size_t MAX_GRID_X = 0x7fffffff;

// Copies of the longest formula would overflow the instruction cache, and halve its speed.
template <class Map> constexpr unsigned LOOP_COPIES = COLUMNS_A_THREAD;
template <> constexpr unsigned LOOP_COPIES<repair_map> = 1;

// A block takes a run of one row, so that what a formula derives from the row is worked out once.
template <class Map, void formula(const Map *, size_t, size_t, size_t)>
__global__ __launch_bounds__(THREADS) void apply(const __grid_constant__ Map map, extent extent,
                                                 size_t first_run, size_t runs_a_row)
{
    const size_t run = first_run + blockIdx.x, line = run / runs_a_row;
    const size_t plane = line / extent.rows, row = line % extent.rows;
    const size_t first = run % runs_a_row * RUN_COLUMNS + threadIdx.x;
    constexpr unsigned COPIES = LOOP_COPIES<Map>;
#pragma unroll COPIES
    for (unsigned i = 0; i < COLUMNS_A_THREAD; i++) {
        const size_t column = first + i * THREADS;
        // Only a return lets the later columns count on what the first has worked out.
        if (column >= extent.columns)
            return;
        formula(&map, plane, row, column);
    }
}

template <class Map, void formula(const Map *, size_t, size_t, size_t)>
cudaError_t launch(const void *map, extent extent, cudaStream_t stream)
{
    const size_t runs_a_row = (extent.columns + RUN_COLUMNS - 1) / RUN_COLUMNS;
    const size_t runs = extent.planes * extent.rows * runs_a_row;
    for (size_t first = 0; first < runs; first += MAX_GRID_X) {
        const auto blocks = unsigned(runs - first < MAX_GRID_X ? runs - first : MAX_GRID_X);
        apply<Map, formula><<<blocks, THREADS, 0, stream>>>(*static_cast<const Map *>(map), extent,
                                                            first, runs_a_row);
    }
    return cudaGetLastError();
}

} // namespace

cudaError_t launch_map(map_kind kind, const void *map, extent extent, cudaStream_t stream)
{
#define MAP_LAUNCHER(name) launch<name##_map, name##_at>,
    static constexpr decltype(&launch<noise_map, noise_at>) LAUNCHERS[] = {MAPS(MAP_LAUNCHER)};
    return LAUNCHERS[kind](map, extent, stream);
}

cudaError_t kernels_probe(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, apply<noise_map, noise_at>);
}
