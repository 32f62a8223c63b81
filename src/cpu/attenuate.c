#include "cpu/attenuate.h"

/* With nothing to call, and constants for all that it branches on, the loop is vectorised. */
INLINED_FORMULA void read_ordinary(struct readout readout, enum sample_type type, enum values kind,
                                   bool has_series, struct site site, size_t end,
                                   struct zinger_rule zingers, float *restrict values)
{
    readout.type = type;
    readout.values = kind;
    readout.has_series = has_series;
    for (size_t column = site.column; column < end; column++)
        values[column - site.column] =
            ordinary_brightness(&readout, (struct site){site.view, site.row, column}, zingers);
}

INLINED_FORMULA void read_type(const struct attenuate_map *map, enum sample_type type,
                               struct site site, size_t end, float *values)
{
    const struct readout readout = map->readout;
    if (readout.values == VALUES_ATTENUATION)
        read_ordinary(readout, type, VALUES_ATTENUATION, false, site, end, map->zingers, values);
    else if (readout.has_series)
        read_ordinary(readout, type, VALUES_COUNTS, true, site, end, map->zingers, values);
    else
        read_ordinary(readout, type, VALUES_COUNTS, false, site, end, map->zingers, values);
}

/* Fills values[0] on. */
static void read_run(const struct attenuate_map *map, struct site site, size_t end, float *values)
{
    if (map->readout.type == SAMPLE_UINT16)
        read_type(map, SAMPLE_UINT16, site, end, values);
    else if (map->readout.type == SAMPLE_FLOAT32)
        read_type(map, SAMPLE_FLOAT32, site, end, values);
    else
        read_type(map, map->readout.type, site, end, values);
}

/* Adds the terms of one raw row to the sums of its bins. */
static void add_row(const struct attenuate_map *map, struct site site, size_t end, float *sums)
{
    enum { RUN = 1024 };
    float values[RUN] = {0};
    for (size_t in_bin = 0; site.column < end; site.column += RUN) {
        const size_t count = size_min(RUN, end - site.column);
        read_run(map, site, site.column + count, values);
        for (size_t i = 0; i < count; i++) {
            *sums += bin_term(map, values[i]);
            if (++in_bin == map->bin) {
                in_bin = 0;
                sums++;
            }
        }
    }
}

void cpu_attenuate(const struct attenuate_map *shared, size_t view, size_t row,
                   struct range columns)
{
    const struct attenuate_map map = *shared; /* which no store can change */
    const struct site corner = bin_corner(&map, view, row, columns.begin);
    float *results = bin_result(&map, view, row, columns.begin);
    const size_t count = range_length(columns);
    if (map.bin == 1) {
        read_run(&map, corner, columns.end, results);
        for (size_t i = 0; i < count; i++)
            results[i] = attenuation_of(&map.readout, results[i]);
        return;
    }
    memset(results, 0, count * sizeof *results);
    for (size_t i = 0; i < map.row_bin; i++)
        add_row(&map, site_moved(corner, 0, (ptrdiff_t)i, 0), columns.end * map.bin, results);
    for (size_t i = 0; i < count; i++)
        results[i] = bin_attenuation(&map, results[i]);
}
