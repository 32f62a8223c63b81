/* Chooses the rows from which to find the centre, reads them, and clears them of defects. */
#include "correct/center_stages.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/workers.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const size_t READ_BYTES = 20 * MIB; /* for one call of the source */
enum { SURVEY_BINS = 128 };                /* across a row */
static const double LEAST_NOISE = 0.01;    /* that a row is taken to have, in attenuation */

static size_t rows_that_fit(const struct center_source *source, size_t views)
{
    return size_min(source->rows,
                    size_max(1, READ_BYTES / (views * source->columns * sizeof(float))));
}

double excerpt_line_noise(const float *line, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 2; i < count; i++)
        sum += fabsf(line[i] - 2 * line[i - 1] + line[i - 2]);
    return sum / (double)count;
}

struct candidate {
    size_t row;
    double structure, noise;
    bool chosen;
};

static struct candidate measure_row(size_t row, const float *line, size_t columns)
{
    const size_t width = size_max(4, columns / SURVEY_BINS);
    double power = 0, previous = 0;
    for (size_t start = 0; start + width <= columns; start += width) {
        double sum = 0;
        for (size_t i = start; i < start + width; i++)
            sum += line[i];
        power += start ? (sum - previous) * (sum - previous) : 0;
        previous = sum;
    }
    return (struct candidate){
        .row = row, .structure = sqrt(power), .noise = excerpt_line_noise(line, columns)};
}

/* Structure counts against noise, which is strong in rows outside the beam. A faint, smooth
 * background must not win where there is no noise at all. */
static double interest(const struct candidate *candidate)
{
    return candidate->structure / (candidate->noise + LEAST_NOISE);
}

static void choose_best(struct candidate *candidates, struct range range)
{
    struct candidate *best = NULL;
    for (size_t i = range.begin; i < range.end; i++)
        if (!candidates[i].chosen && (!best || interest(&candidates[i]) > interest(best)))
            best = &candidates[i];
    if (best)
        best->chosen = true;
}

/* Half are the best of their band of the height. Half are the best of all, for a flat sample. */
static void choose_rows(struct candidate *candidates, size_t count, size_t *rows, size_t wanted)
{
    const struct range all = {0, count};
    const size_t bands = wanted / 2;
    for (size_t i = 0; i < wanted; i++)
        choose_best(candidates, i < bands ? range_share(all, i, bands) : all);
    for (size_t i = 0; i < count; i++)
        if (candidates[i].chosen)
            *rows++ = candidates[i].row;
}

/* Looks at one view, in all its rows if they fit. */
static bool survey(const struct center_source *source, size_t view, size_t *rows, size_t wanted,
                   struct error *error)
{
    const size_t count = rows_that_fit(source, 1), columns = source->columns;
    size_t *surveyed = memory_alloc(count, sizeof *surveyed, error);
    struct candidate *candidates = memory_alloc(count, sizeof *candidates, error);
    float *frame = memory_alloc_aligned(count * columns * sizeof *frame, error);
    bool ok = surveyed && candidates && frame;
    for (size_t i = 0; ok && i < count; i++)
        surveyed[i] = (2 * i + 1) * source->rows / (2 * count);
    ok = ok && source->read(source->context, (struct index_list){&view, 1},
                            (struct index_list){surveyed, count}, frame, error);
    if (ok) {
        for (size_t i = 0; i < count; i++)
            candidates[i] = measure_row(surveyed[i], frame + i * columns, columns);
        choose_rows(candidates, count, rows, wanted);
    }
    free(surveyed);
    free(candidates);
    free(frame);
    return ok;
}

static bool clean_row(void *context, size_t row, size_t worker, struct error *error)
{
    (void)worker;
    const struct excerpt *excerpt = context;
    for (size_t slot = 0; slot < excerpt->seams.view_count; slot++) {
        float *line = excerpt_line(excerpt, slot, row);
        for (size_t i = 0; i < excerpt->columns; i++)
            line[i] = (float)(line[i] * excerpt->scale);
    }
    return defects_remove(excerpt, row, error);
}

static float largest_magnitude(const float *values, size_t count)
{
    float largest = FLT_MIN;
#pragma omp simd reduction(max : largest)
    for (size_t i = 0; i < count; i++)
        largest = fabsf(values[i]) > largest ? fabsf(values[i]) : largest;
    return largest;
}

bool excerpt_read(struct excerpt *excerpt, const struct center_source *source, size_t threads,
                  struct error *error)
{
    const struct seams *seams = &excerpt->seams;
    excerpt->columns = source->columns;
    excerpt->rows = size_min(MAX_EXCERPT_ROWS, rows_that_fit(source, seams->view_count));
    size_t rows[MAX_EXCERPT_ROWS];
    for (size_t i = 0; i < excerpt->rows; i++)
        rows[i] = i;
    if (excerpt->rows < source->rows &&
        !survey(source, seams->views[seams->items[0].views[0].slot], rows, excerpt->rows, error))
        return false;

    const size_t count = seams->view_count * excerpt->rows * excerpt->columns;
    excerpt->values = memory_alloc_aligned(count * sizeof *excerpt->values, error);
    excerpt->means = memory_alloc(excerpt->rows * excerpt->columns, sizeof(float), error);
    excerpt->stripes = memory_alloc(excerpt->rows * excerpt->columns, sizeof(float), error);
    if (!excerpt->values || !excerpt->means || !excerpt->stripes ||
        !source->read(source->context, (struct index_list){seams->views, seams->view_count},
                      (struct index_list){rows, excerpt->rows}, excerpt->values, error))
        return false;
    excerpt->scale = 1.0 / largest_magnitude(excerpt->values, count);
    return workers_run(threads, excerpt->rows, clean_row, excerpt, error);
}

void excerpt_destroy(struct excerpt *excerpt)
{
    free(excerpt->values);
    free(excerpt->means);
    free(excerpt->stripes);
}

void excerpt_blend(const struct excerpt *excerpt, const struct blend *blend, size_t row,
                   size_t seam_index, enum side side, float *line)
{
    const struct seam *seam = &excerpt->seams.items[seam_index];
    memset(line, 0, excerpt->columns * sizeof *line);
    for (size_t v = 0; v < seam->count; v++) {
        if (seam->views[v].side != side)
            continue;
        const float *view = excerpt_line(excerpt, seam->views[v].slot, row);
        const float weight = blend->weights[seam_index][v], first = view[0];
        for (size_t i = 0; i < excerpt->columns; i++)
            line[i] += weight * (view[i] - first);
    }
}
