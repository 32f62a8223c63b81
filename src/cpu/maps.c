#include "cpu/maps.h"

#include "cpu/attenuate.h"

/* Long rows are cut up, so that an extent of one row still has work for every thread. */
enum { RUN_COLUMNS = 8192 };

typedef void run_function(const void *map, size_t plane, size_t row, struct range columns);

/* The local copy tells the compiler that no store changes the parameters. */
#define MAP_RUN(name)                                                                              \
    static void run_##name(const void *parameters, size_t plane, size_t row, struct range columns) \
    {                                                                                              \
        const struct name##_map map = *(const struct name##_map *)parameters;                      \
        for (size_t column = columns.begin; column < columns.end; column++)                        \
            name##_at(&map, plane, row, column);                                                   \
    }
POINTWISE_MAPS(MAP_RUN)

static void run_attenuate(const void *map, size_t view, size_t row, struct range columns)
{
    cpu_attenuate(map, view, row, columns);
}

#define MAP_RUN_ENTRY(name) run_##name,
static run_function *const RUNS[] = {MAPS(MAP_RUN_ENTRY)};

void cpu_map(enum map_kind kind, const void *map, struct extent extent, size_t threads)
{
    run_function *const function = RUNS[kind];
    const size_t runs = size_divide_up(extent.columns, RUN_COLUMNS);
    const struct range columns = {0, extent.columns};
#pragma omp parallel for collapse(3) schedule(static) num_threads((int)threads)
    for (size_t plane = 0; plane < extent.planes; plane++)
        for (size_t row = 0; row < extent.rows; row++)
            for (size_t run = 0; run < runs; run++)
                function(map, plane, row, range_piece(columns, run, RUN_COLUMNS));
}
