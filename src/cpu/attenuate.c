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

void cpu_attenuate(const struct attenuate_map *map, size_t view, size_t row, struct range columns)
{
    const struct readout readout = map->readout;
    const struct site first = bin_corner(map, view, row, columns.begin);
    const bool unbinned = map->bin == 1 && map->row_bin == 1;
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
