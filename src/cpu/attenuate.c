#include "cpu/attenuate.h"

/* With nothing to call and the number type known, the loop is vectorised. */
INLINED_FORMULA void read_ordinary(struct readout readout, enum sample_type type, struct site site,
                                   size_t end, struct zinger_rule zingers, float *restrict values)
{
    readout.type = type;
    for (; site.column < end; site.column++)
        values[site.column] = ordinary_brightness(&readout, site, zingers);
}

void cpu_attenuate(const struct attenuate_map *map, size_t view, size_t row, struct range columns)
{
    const struct readout readout = map->readout;
    const struct site first = bin_corner(map, view, row, columns.begin);
    const bool unbinned = map->bin == 1 && map->row_bin == 1;
    float *values = bin_result(map, view, row, 0);
    if (unbinned && readout.type == SAMPLE_UINT16)
        read_ordinary(readout, SAMPLE_UINT16, first, columns.end, map->zingers, values);
    else if (unbinned)
        read_ordinary(readout, readout.type, first, columns.end, map->zingers, values);
    for (size_t column = columns.begin; column < columns.end; column++)
        if (unbinned && !isnan(values[column]))
            values[column] = attenuation_of(&readout, values[column]);
        else
            attenuate_at(map, view, row, column);
}
