// The stages in shared memory through which packed lines reach the tensor cores.
//
// Four warps take turns at batches of 8 lines. A warp fetches the window of each line that the
// block's tiles touch, and lists each tile's products: ROWS rows of a window and their weights. A
// batch that does not fit a stage goes in pieces, so no geometry is too wide.
#pragma once

#include "walk.cuh"

#include <climits>

constexpr int STAGES = 3, FILLING_WARPS = 4, BATCH = WARP / TILES;
constexpr int MAX_STAGE_ROWS = 280; // of each plane
constexpr int MAX_PRODUCTS = MAX_STAGE_ROWS / DENSE_ROWS + BATCH;
constexpr int FINISHED = -1; // as a count of products

struct RingPlace {
    int stage, round;

    __device__ RingPlace next() const
    {
        return stage + 1 < STAGES ? RingPlace{stage + 1, round} : RingPlace{0, round + 1};
    }
};

template <class Line> struct __align__(16) Product
{
    Line line;
    uint32_t place; // in shared memory, in chunks: plane pitch << 16 | first row
};

template <class Gate, class Line> struct Ring {
    struct {
        Product<Line> products[TILES][MAX_PRODUCTS];
        int counts[TILES];
        Gate gate;
    } stages[STAGES];
    RingPlace next_filling;
};

// The block's numbered barriers. __syncthreads has number 0, and an engine may use the later ones.
constexpr int SUMMING_BARRIER = 1, FIRST_BATON = 2,
              FIRST_FREE_BARRIER = FIRST_BATON + FILLING_WARPS;

template <int THREADS> __device__ void barrier_wait(int number)
{
    __syncwarp();
    asm volatile("bar.sync %0, %1;" ::"r"(number), "n"(THREADS) : "memory");
}

template <int THREADS> __device__ void barrier_arrive(int number)
{
    __syncwarp();
    asm volatile("bar.arrive %0, %1;" ::"r"(number), "n"(THREADS) : "memory");
}

// Rows of one plane, on their way to an address in shared memory.
struct Copy {
    const uint4 *from;
    uint32_t to;
    int bytes;
};

// Lanes stand for a line of the batch and a tile. Sums over the earlier lines, for the same tile.
inline __device__ int sum_before(int value, int &total)
{
    int sum = value;
    for (int lanes = TILES; lanes < WARP; lanes *= 2)
        if (const int earlier = __shfl_up_sync(ALL_LANES, sum, lanes); threadIdx.x % WARP >= lanes)
            sum += earlier;
    total = __shfl_sync(ALL_LANES, sum, WARP - TILES + threadIdx.x % TILES);
    return sum - value;
}

inline __device__ int whole_swizzles(int rows)
{
    return (rows + SWIZZLE_ROWS - 1) & -SWIZZLE_ROWS;
}

// The windows of a batch, laid end to end, as one lane sees them.
template <int ROWS> struct Batch {
    int products, first_row; // of this lane's tile
    Span window;             // the rows of this lane's line
    int row_of_sample_0;     // a whole number of swizzles, so that the packed order holds
    int rows;                // of the whole batch

    __device__ Batch(Span span, int samples)
    {
        products = products_for(span.end - span.begin);
        // Past a line's end there are weights, which must meet the zeros that follow it.
        if (span.end == samples)
            span.end = span.begin + products * ROWS;
        window = products > 0 ? span : Span{INT_MAX, 0};
        for (int lanes = 1; lanes < TILES; lanes *= 2)
            window = {min(window.begin, __shfl_xor_sync(ALL_LANES, window.begin, lanes)),
                      max(window.end, __shfl_xor_sync(ALL_LANES, window.end, lanes))};
        window.begin = min(window.begin, window.end);

        const int base = window.begin & -SWIZZLE_ROWS;
        row_of_sample_0 = sum_before(whole_swizzles(window.end - base), rows) - base;
        first_row = row_of_sample_0 + span.begin;
        window = {row_of_sample_0 + window.begin, row_of_sample_0 + window.end};
    }

    static __device__ int products_for(int rows)
    {
        return unsigned(max(rows + ROWS - 1, 0)) / ROWS;
    }

    __device__ int products_before(int row) const
    {
        return min(products_for(row - first_row), products);
    }
};

// One of the filling warps. They plan their batches at the same time, but claim stages in the order
// of the lines, by passing a baton.
template <class Ring, int ROWS> class Filler
{
  public:
    // `rows` is the address of the first stage's first row.
    __device__ Filler(const planar_job &job, Ring &ring, uint32_t rows, int planes, int stage_rows)
        : job(job), ring(ring), rows(rows), planes(planes), stage_rows(stage_rows)
    {
    }

    template <class Walk> __device__ void run(const Walk &walk) const
    {
        const bool needed = walk.needs(tile());
        const Span part = Part::lines(job);
        const int end = __any_sync(ALL_LANES, needed) ? max(part.end, part.begin) : part.begin;
        int first = part.begin + warp() * BATCH;
        for (; first < end; first += FILLING_WARPS * BATCH) {
            const int line = first + threadIdx.x % WARP / TILES;
            Shadow shadow;
            const auto weights = walk.line(min(line, end - 1), tile(), shadow);
            const Batch<ROWS> batch(needed && line < end ? shadow.span : Span{0, 0},
                                    job.input.samples);
            fill(take_baton(first == part.begin), batch, line, weights);
        }
        if (first < end + BATCH)
            finish(take_baton(first == part.begin));
    }

  private:
    static __device__ int warp()
    {
        return threadIdx.x / WARP % FILLING_WARPS;
    }

    static __device__ int tile()
    {
        return threadIdx.x % TILES;
    }

    __device__ RingPlace take_baton(bool is_first) const
    {
        if (is_first)
            return {0, 0};
        barrier_wait<2 * WARP>(FIRST_BATON + warp());
        return ring.next_filling;
    }

    __device__ void pass_baton(RingPlace place) const
    {
        __syncwarp();
        if (threadIdx.x % WARP == 0)
            ring.next_filling = place;
        barrier_arrive<2 * WARP>(FIRST_BATON + (warp() + 1) % FILLING_WARPS);
    }

    // A product belongs to the piece in which it starts, and may run on past its end.
    template <class Line>
    __device__ void fill(RingPlace place, const Batch<ROWS> &batch, int line,
                         const Line &weights) const
    {
        if (batch.rows == 0)
            pass_baton(place);
        const int room = stage_rows - ROWS;
        const int piece = batch.rows <= room ? room : min(whole_swizzles(batch.rows >> 1), room);
        for (int begin = 0; begin < batch.rows; begin += piece, place = place.next()) {
            auto &stage = ring.stages[place.stage];
            const uint32_t address = rows + place.stage * planes * stage_rows * ROW_BYTES;
            const int first = batch.products_before(begin);
            const int last = batch.products_before(begin + piece);
            int count;
            auto *product = stage.products[tile()] + sum_before(last - first, count);

            stage.gate.wait_emptied(place);
            if (begin + piece >= batch.rows)
                pass_baton(place.next());
            if (threadIdx.x % WARP < TILES)
                stage.counts[tile()] = count;
#pragma unroll 1
            for (int i = first; i < last; i++, product++) {
                const int row = batch.first_row + i * ROWS - begin;
                product->line = weights.shifted(i * ROWS);
                product->place =
                    (stage_rows * ROW_CHUNKS << 16) + address / sizeof(uint4) + row * ROW_CHUNKS;
            }
            stage.gate.fill(place, own_copy(batch, line, {begin, begin + piece}, address));
        }
    }

    // The first lanes of a line copy a plane each.
    __device__ Copy own_copy(const Batch<ROWS> &batch, int line, Span piece, uint32_t address) const
    {
        const int plane = tile(), from = max(batch.window.begin, piece.begin);
        const int to = min(batch.window.end, piece.end + ROWS);
        return {packed_lines(job).row(line, plane, from - batch.row_of_sample_0),
                address + (plane * stage_rows + from - piece.begin) * ROW_BYTES,
                plane < planes && from < min(to, piece.end) ? (to - from) * ROW_BYTES : 0};
    }

    __device__ void finish(RingPlace place) const
    {
        auto &stage = ring.stages[place.stage];
        stage.gate.wait_emptied(place);
        if (threadIdx.x % WARP < TILES)
            stage.counts[tile()] = FINISHED;
        stage.gate.fill(place, {});
    }

    const planar_job &job;
    Ring &ring;
    uint32_t rows;
    int planes, stage_rows;
};

// Tells the compiler that all lanes have the same value, and keeps it from deriving it anew.
template <class Value> __device__ Value uniform(Value value)
{
    return __shfl_sync(ALL_LANES, value, 0);
}

// Run by a tile's warps. Calls add(products, count) for every filling of a stage.
template <class Ring, class Add> __device__ void drain_ring(Ring &shared, int tile, Add add)
{
    Ring &ring = *static_cast<Ring *>(__cvta_shared_to_generic(uniform(shared_address(&shared))));
    for (RingPlace place = {0, 0};; place = place.next()) {
        auto &stage = ring.stages[place.stage];
        stage.gate.wait_filled(place);
        const int count = uniform(stage.counts[tile]);
        if (count == FINISHED)
            return;
        add(stage.products[tile], count);
        stage.gate.release(place);
    }
}
