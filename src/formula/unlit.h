/* Finds where a flat is only noise about the dark, as behind a slit. That leaves every other pixel
 * or so a span by chance, and dividing by it would show metal. */
#pragma once

#include "formula/formula.h"

/* Makes such a row, or such ends of one, dead. Extent: 1, 1, rows. */
struct deaden_map {
    size_t columns;
    float *span;
};

/* The largest span that three unequal pixels in a run reach. Neither a hot pixel raises that, nor
 * the one large number with which some detectors fill their gaps. */
FORMULA float beam_level(const float *span, size_t columns)
{
    float level = 0;
    for (size_t i = 2; i < columns; i++)
        if (span[i - 2] > level && span[i - 1] > level && span[i] > level &&
            span[i - 2] != span[i - 1] && span[i - 1] != span[i])
            level = fminf(fminf(span[i - 2], span[i - 1]), span[i]);
    return level;
}

/* From one end of a row inwards. A faint end is noise if some of it is dead, and else the flank of
 * the beam, as far as that is not negligible. */
FORMULA void deaden_end(float *end, ptrdiff_t step, ptrdiff_t columns, float level)
{
    const float faint = 0.01F * level, negligible = 5e-4F * level;
    const ptrdiff_t columns_a_dead = 12;
    ptrdiff_t length = 0, dead = 0;
    for (; length < columns && !(end[length * step] >= faint); length++)
        dead += isnan(end[length * step]) != 0;
    const bool is_noise = dead * columns_a_dead >= length;
    for (ptrdiff_t i = 0; i < length && (is_noise || !(end[i * step] > negligible)); i++)
        end[i * step] = NAN;
}

FORMULA bool is_all_noise(const float *span, size_t columns)
{
    const size_t beyond_chance = 32, fewest_breaks = 6, columns_a_break = 8;
    size_t run = 0, breaks = 0;
    for (size_t column = 0; column < columns; column++) {
        breaks += run > 0 && isnan(span[column]);
        run = isnan(span[column]) ? 0 : run + 1;
        if (run == beyond_chance)
            return false;
    }
    return breaks >= fewest_breaks && breaks * columns_a_break >= columns;
}

FORMULA void deaden_at(const struct deaden_map *map, size_t plane, size_t unused, size_t row)
{
    (void)plane, (void)unused;
    const size_t columns = map->columns;
    float *span = map->span + row * columns;
    const float level = beam_level(span, columns);
    deaden_end(span, 1, (ptrdiff_t)columns, level);
    deaden_end(span + columns - 1, -1, (ptrdiff_t)columns, level);
    if (is_all_noise(span, columns))
        for (size_t column = 0; column < columns; column++)
            span[column] = NAN;
}
