/* The correlation is that of slopes, which do not depend on what air reads, and is normalised
 * within the overlap, so that air does not match air. A mirror turns it into a convolution. */
#include "correct/center_mirror.h"

#include "base/memory.h"
#include "base/sizes.h"
#include "base/workers.h"
#include "cpu/spectrum.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double SLOPE_PIXELS = 2;  /* over which the slope of white noise is correlated */
static const double MAX_SAMPLES = 100; /* more pixels of one sample are no further evidence */
static const double FAINT = 1e-4;      /* of a row's energy: an overlap with less is empty */
static const double MAX_CORRELATION = 0.99;

struct workspace {
    struct spectrum spectrum, finer; /* the second interpolates between whole shifts */
    float complex *front, *product;
    float *line, *sum, *energy;
    double *energy_before;
};

struct scoring {
    const struct excerpt *excerpt;
    const struct blend *blend;
    struct workspace workspaces[MAX_EXCERPT_ROWS];
    float *correlations; /* [row][kind][trial] */
};

static bool workspace_create(struct workspace *space, size_t columns, struct error *error)
{
    const size_t length = spectrum_length(2 * columns);
    space->front = memory_alloc(length / 2 + 1, sizeof *space->front, error);
    space->product = memory_alloc(length / 2 + 1, sizeof *space->product, error);
    space->line = memory_alloc(columns + 4, sizeof *space->line, error);
    space->sum = memory_alloc(columns, sizeof *space->sum, error);
    space->energy = memory_alloc(columns, sizeof *space->energy, error);
    space->energy_before = memory_alloc(columns + 1, sizeof *space->energy_before, error);
    return space->front && space->product && space->line && space->sum && space->energy &&
           space->energy_before && spectrum_create(&space->spectrum, length, error) &&
           spectrum_create(&space->finer, length * TRIALS_PER_PIXEL / 2, error);
}

static void workspace_destroy(struct workspace *space)
{
    spectrum_destroy(&space->spectrum);
    spectrum_destroy(&space->finer);
    free(space->front);
    free(space->product);
    free(space->line);
    free(space->sum);
    free(space->energy);
    free(space->energy_before);
}

/* Leaves the spectrum of the slope of one side, and adds the slope to the sums. */
static void transform_side(const struct scoring *scoring, struct workspace *space, size_t row,
                           size_t seam_index, enum side side)
{
    const size_t columns = scoring->excerpt->columns;
    float *padded = space->line, *line = padded + 2;
    excerpt_blend(scoring->excerpt, scoring->blend, row, seam_index, side, line);
    padded[0] = padded[1] = line[0];
    line[columns] = line[columns + 1] = line[columns - 1];
    for (size_t i = 0; i < columns; i++) {
        const float slope = padded[i + 4] - padded[i] + 2 * (padded[i + 3] - padded[i + 1]);
        space->spectrum.samples[i] = slope;
        space->sum[i] += slope;
        space->energy[i] += slope * slope;
    }
    spectrum_forward(&space->spectrum, columns);
}

/* The columns whose mirror images are on the detector. */
static struct range overlap(size_t trial, size_t columns)
{
    const size_t low = 2 * trial / TRIALS_PER_PIXEL;
    const size_t high = size_divide_up(2 * trial, TRIALS_PER_PIXEL);
    return (struct range){low < columns ? 0 : low - columns + 1, size_min(columns, high + 1)};
}

/* From the product and the energy in the workspace. */
static void correlate(struct workspace *space, size_t columns, double least_energy,
                      float *correlations)
{
    struct spectrum *finer = &space->finer;
    memset(finer->bins, 0, finer->bin_count * sizeof *finer->bins);
    memcpy(finer->bins, space->product, space->spectrum.bin_count * sizeof *finer->bins);
    spectrum_inverse(finer);
    for (size_t i = 0; i < columns; i++)
        space->energy_before[i + 1] = space->energy_before[i] + fabsf(space->energy[i]);

    /* A mirror changes the sign of a slope. */
    const double scale = -SIDES / (double)space->spectrum.length;
    for (size_t trial = 0; trial < mirror_trials(columns); trial++) {
        const struct range both = overlap(trial, columns);
        const double energy = space->energy_before[both.end] - space->energy_before[both.begin];
        correlations[trial] = (float)(scale * finer->samples[trial] / (energy + least_energy));
    }
}

static void remove_still_part(struct workspace *space, size_t columns, size_t seams)
{
    const float sides = (float)(SIDES * seams);
    for (size_t i = 0; i < columns; i++) {
        space->spectrum.samples[i] = space->sum[i] / sides;
        space->energy[i] -= space->sum[i] * space->sum[i] / sides;
    }
    spectrum_forward(&space->spectrum, columns);
    for (size_t k = 0; k < space->spectrum.bin_count; k++)
        space->product[k] -= (float)seams * space->spectrum.bins[k] * space->spectrum.bins[k];
}

static bool correlate_row(void *context, size_t row, size_t worker, struct error *error)
{
    (void)error;
    struct scoring *scoring = context;
    struct workspace *space = &scoring->workspaces[worker];
    const size_t columns = scoring->excerpt->columns, seams = scoring->excerpt->seams.count;
    const size_t bins = space->spectrum.bin_count, trials = mirror_trials(columns);
    memset(space->product, 0, bins * sizeof *space->product);
    memset(space->sum, 0, columns * sizeof *space->sum);
    memset(space->energy, 0, columns * sizeof *space->energy);
    for (size_t seam = 0; seam < seams; seam++) {
        transform_side(scoring, space, row, seam, SIDE_FRONT);
        memcpy(space->front, space->spectrum.bins, bins * sizeof *space->front);
        transform_side(scoring, space, row, seam, SIDE_BACK);
        for (size_t k = 0; k < bins; k++)
            space->product[k] += space->front[k] * space->spectrum.bins[k];
    }
    double least_energy = FLT_EPSILON * FLT_EPSILON * (double)(columns * seams) / FAINT;
    for (size_t i = 0; i < columns; i++)
        least_energy += FAINT * space->energy[i];

    float *correlations = scoring->correlations + row * MIRRORED_KINDS * trials;
    correlate(space, columns, least_energy, correlations + MIRRORED_WHOLE * trials);
    remove_still_part(space, columns, seams);
    correlate(space, columns, least_energy, correlations + MIRRORED_MOVING * trials);
    return true;
}

/* Each row gives Fisher's z of its correlation, so rows of air give next to nothing. */
static struct evidence weigh_rows(const struct scoring *scoring, enum mirrored kind, size_t trial)
{
    const struct excerpt *excerpt = scoring->excerpt;
    const size_t trials = mirror_trials(excerpt->columns);
    /* A fixed pattern is the same in every seam, so more seams add nothing sure to the whole. */
    const double pairs = kind == MIRRORED_WHOLE ? 1 : (double)excerpt->seams.count - 0.5;
    const double samples =
        pairs * (double)range_length(overlap(trial, excerpt->columns)) / SLOPE_PIXELS;
    const double deviation = sqrt(1 / samples + 1 / MAX_SAMPLES);
    const double by_chance = tanh(CHANCE * deviation);
    double score = 0, weighted = 0;
    for (size_t row = 0; row < excerpt->rows; row++) {
        const double correlation =
            scoring->correlations[(row * MIRRORED_KINDS + kind) * trials + trial];
        if (correlation * MAX_CORRELATION <= by_chance)
            continue;
        const double excess = atanh(fmin(correlation, 1) * MAX_CORRELATION) / deviation - CHANCE;
        score += excess * excess;
        weighted += excess * excess * correlation;
    }
    return (struct evidence){(float)score, (float)(weighted / (score + DBL_MIN))};
}

bool mirror_score(const struct excerpt *excerpt, const struct blend *blend, size_t threads,
                  struct evidence *evidence, struct error *error)
{
    const size_t workers = size_min(threads, excerpt->rows);
    const size_t trials = mirror_trials(excerpt->columns);
    struct scoring scoring = {.excerpt = excerpt, .blend = blend};
    scoring.correlations =
        memory_alloc(excerpt->rows * MIRRORED_KINDS * trials, sizeof(float), error);
    bool ok = scoring.correlations != NULL;
    for (size_t i = 0; ok && i < workers; i++)
        ok = workspace_create(&scoring.workspaces[i], excerpt->columns, error);
    ok = ok && workers_run(workers, excerpt->rows, correlate_row, &scoring, error);
    for (enum mirrored kind = 0; ok && kind < MIRRORED_KINDS; kind++)
        for (size_t trial = 0; trial < trials; trial++)
            evidence[kind * trials + trial] = weigh_rows(&scoring, kind, trial);
    for (size_t i = 0; i < workers; i++)
        workspace_destroy(&scoring.workspaces[i]);
    free(scoring.correlations);
    return ok;
}
