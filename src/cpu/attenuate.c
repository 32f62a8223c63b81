#include "cpu/attenuate.h"

/* Leaves NaN for a pixel that needs more than its own reading. With nothing to call, the readout
 * stays in registers, and the loop is four times as fast. */
static inline __attribute__((always_inline)) void read_good(struct readout readout,
                                                            enum sample_type type, struct site site,
                                                            size_t end, float *restrict values)
{
    readout.type = type;
    for (; site.column < end; site.column++) {
        const struct reading reading = read_pixel(&readout, site);
        values[site.column] = reading.state == READING_GOOD ? reading.value : NAN;
    }
}

static bool is_unbinned(const struct attenuate_map *map)
{
    return map->bin == 1 && map->row_bin == 1;
}

void cpu_attenuate(const struct attenuate_map *map, size_t view, size_t row, struct range columns)
{
    const struct readout readout = map->readout;
    const struct site first = bin_corner(map, view, row, columns.begin);
    const bool unbinned = is_unbinned(map);
    float *values = bin_result(map, view, row, 0);
    if (unbinned && readout.type == SAMPLE_UINT16)
        read_good(readout, SAMPLE_UINT16, first, columns.end, values);
    else if (unbinned)
        read_good(readout, readout.type, first, columns.end, values);
    for (size_t column = columns.begin; column < columns.end; column++)
        if (unbinned && !isnan(values[column]))
            values[column] = 0 + attenuation_of(&readout, values[column]); /* as a sum starts */
        else
            attenuate_at(map, view, row, column);
}

/* Few pixels are still, or darker than both neighbours, and only those need watching. */
INLINED_FORMULA void watch_run(const struct inspect_map *map, enum sample_type type, size_t view,
                               size_t row, struct range columns)
{
    struct readout readout = map->plain.readout;
    readout.type = type;
    struct site site = bin_corner(&map->plain, view, row, columns.begin);
    float *values = bin_result(&map->plain, view, row, 0), left = INFINITY;
    read_good(readout, type, site, columns.end, values);
    for (; site.column < columns.end; site.column++) {
        const float value = values[site.column];
        const float right = site.column + 1 < columns.end ? values[site.column + 1] : INFINITY;
        if (isnan(value) || (value < FADED_SHARE * left && value < FADED_SHARE * right) ||
            is_still(&readout, site))
            inspect_at(map, view, row, site.column);
        else
            values[site.column] = 0 + attenuation_of(&readout, value);
        left = value;
    }
}

void cpu_inspect(const struct inspect_map *map, size_t view, size_t row, struct range columns)
{
    const struct inspect_map copy = *map; /* which no store can change */
    const enum sample_type type = map->plain.readout.type;
    if (!is_unbinned(&map->plain) || map->zinger > 0 || map->bins_transmission)
        for (size_t column = columns.begin; column < columns.end; column++)
            inspect_at(&copy, view, row, column);
    else if (type == SAMPLE_UINT16)
        watch_run(map, SAMPLE_UINT16, view, row, columns);
    else
        watch_run(map, type, view, row, columns);
}
