/* Finds where a flat is only noise about the dark, as behind a slit or in a cluster of dead pixels.
 * That leaves every other pixel or so a span by chance, and dividing by it would show metal. */
#pragma once

#include "formula/calibrate.h"

enum { PIECE_COLUMNS = 32 };

struct piece_of_row {
    /* The largest span that three unequal pixels in a run reach. Neither a hot pixel raises that,
     * nor the one large number with which some detectors fill their gaps. */
    float level;
    float least; /* span, or 0 if a pixel is dead */
};

FORMULA size_t pieces_of_row(size_t columns)
{
    return (columns + PIECE_COLUMNS - 1) / PIECE_COLUMNS;
}

/* Spares the one thread that takes a row from going through all of it. Extent: 1, rows, pieces. */
struct skim_map {
    size_t columns;
    float *span;
    struct piece_of_row *pieces;
};

FORMULA void skim_at(const struct skim_map *map, size_t plane, size_t row, size_t index)
{
    (void)plane;
    const float *span = map->span + row * map->columns;
    struct piece_of_row piece = {0, INFINITY};
    for (size_t i = index * PIECE_COLUMNS; i < (index + 1) * PIECE_COLUMNS && i < map->columns;
         i++) {
        piece.least = span[i] >= piece.least ? piece.least : fmaxf(span[i], 0);
        if (i >= 2 && span[i - 2] > piece.level && span[i - 1] > piece.level &&
            span[i] > piece.level && span[i - 2] != span[i - 1] && span[i - 1] != span[i])
            piece.level = fminf(fminf(span[i - 2], span[i - 1]), span[i]);
    }
    map->pieces[row * pieces_of_row(map->columns) + index] = piece;
}

/* Makes such a row, or such runs in one, dead. Extent: 1, 1, rows. */
struct deaden_map {
    struct skim_map skim;
};

/* A faint run is noise if some of it is dead or, where it is too short to show that, if it ends
 * abruptly. Any other is the flank of the beam, as far as that is not negligible. */
FORMULA void deaden_run(float *run, size_t length, float beside, float level)
{
    const size_t columns_a_dead = 12;
    const float negligible = 5e-4F * level;
    const float abrupt = length < columns_a_dead ? FAINTEST_SPAN * beside : 0;
    size_t dead = 0;
    for (size_t i = 0; i < length; i++)
        dead += isnan(run[i]) != 0;
    for (size_t i = 0; i < length; i++)
        if (dead * columns_a_dead >= length || run[i] <= negligible || run[i] < abrupt)
            run[i] = NAN;
}

FORMULA void deaden_faint_runs(float *span, size_t columns, const struct piece_of_row *pieces)
{
    float level = 0;
    for (size_t i = 0; i < pieces_of_row(columns); i++)
        level = fmaxf(level, pieces[i].level);
    const float faint = 0.01F * level;
    for (size_t first = 0; first < columns;) {
        if (pieces[first / PIECE_COLUMNS].least >= faint) {
            first += PIECE_COLUMNS - first % PIECE_COLUMNS;
            continue;
        }
        size_t end = first;
        while (end < columns && !(span[end] >= faint))
            end++;
        if (end > first)
            deaden_run(span + first, end - first,
                       first > 0 && end < columns ? fminf(span[first - 1], span[end]) : 0, level);
        first = end + 1;
    }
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
    const size_t columns = map->skim.columns;
    float *span = map->skim.span + row * columns;
    deaden_faint_runs(span, columns, map->skim.pieces + row * pieces_of_row(columns));
    if (is_all_noise(span, columns))
        for (size_t column = 0; column < columns; column++)
            span[column] = NAN;
}
