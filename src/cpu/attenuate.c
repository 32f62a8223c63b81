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
        values[column] =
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

void cpu_attenuate(const struct attenuate_map *map, size_t view, size_t row, struct range columns)
{
    const struct readout readout = map->readout;
    const struct site first = bin_corner(map, view, row, columns.begin);
    float *values = bin_result(map, view, row, 0);
    if (map->bin > 1) {
        const struct attenuate_map copy = *map; /* which no store can change */
        for (size_t column = columns.begin; column < columns.end; column++)
            attenuate_at(&copy, view, row, column);
        return;
    }
    if (readout.type == SAMPLE_UINT16)
        read_type(map, SAMPLE_UINT16, first, columns.end, values);
    else if (readout.type == SAMPLE_FLOAT32)
        read_type(map, SAMPLE_FLOAT32, first, columns.end, values);
    else
        read_type(map, readout.type, first, columns.end, values);
    for (size_t column = columns.begin; column < columns.end; column++)
        values[column] = attenuation_of(&readout, values[column]);
}
