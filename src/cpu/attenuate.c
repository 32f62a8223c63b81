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
    const bool unbinned = map->bin == 1 && map->row_bin == 1;
    float *values = bin_result(map, view, row, 0);
    if (unbinned && readout.type == SAMPLE_UINT16)
        read_type(map, SAMPLE_UINT16, first, columns.end, values);
    else if (unbinned && readout.type == SAMPLE_FLOAT32)
        read_type(map, SAMPLE_FLOAT32, first, columns.end, values);
    else if (unbinned)
        read_type(map, readout.type, first, columns.end, values);
    for (size_t column = columns.begin; column < columns.end; column++)
        if (unbinned && !isnan(values[column]))
            values[column] = attenuation_of(&readout, values[column]);
        else
            attenuate_at(map, view, row, column);
}
