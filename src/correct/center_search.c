/* Seeks the mirror at each halving of the width, since noise and motion hide fine detail, while a
 * sample may have nothing coarse. The level with the clearest peak decides. */
#include "correct/center_mirror.h"

#include "base/memory.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIN_HALVED_COLUMNS = 16,
    MIN_OVERLAP = 6, /* pixels whose mirror images are on the detector; a third with few seams */
};
static const double SLOPE_FREQUENCY = 0.7; /* typical of a level's slopes, in radians a pixel */
static const double MIN_SCORE = 12;

/* A peak's lead is its score over that of the next peak. Part of a sample often mirrors another
 * part by chance, so a peak needs more lead if it correlates poorly, or if the whole does not back
 * it. */
static const double MIN_LEAD = 2.5;
static const double RIVAL_FLOOR = 3;        /* added to the next peak's score, which may be 0 */
static const double GOOD_CORRELATION = 0.9; /* needs no more than the least lead */
static const double LEAD_PER_CORRELATION = 25;
static const double BACKING = 0.15; /* the whole's score over the moving part's */
static const double UNBACKED_LEADS = 3;

/* The moving part needs less to confirm a peak of the whole than to find one. */
static const struct evidence CONFIRMATION = {.score = 2, .correlation = 0.85F};

/* Peaks further apart than this share of the width are not one centre. */
static const double FAR_APART = 0.1;

/* Of the lines' variance about a peak, the share that makes it a rim. Stripes have a half. */
static const double RIM_SHARE = 0.7;

/* Within one run of columns, an outline falls by this share of the range of values, and by this
 * many mean steps between neighbouring columns, which stripes do not. */
static const float OUTLINE_FALL = 0.3F, OUTLINE_STEPS = 4;
enum { OUTLINE_RUNS = 32, MIN_RADIUS = 4 };

struct peak {
    double center, score, rival, correlation;
    bool confirmed; /* by the moving part */
    bool echoed;    /* by it, at least beyond chance */
    bool backed;    /* by the whole, or by many seams */
};

/* The best peak of each kind, in the order of trust. */
enum finding { FOUND_MOVING, FOUND_CONFIRMED, FOUND_STILL, FINDINGS };

static bool peak_is_clear(struct peak peak)
{
    const double lead =
        MIN_LEAD + LEAD_PER_CORRELATION * fmax(GOOD_CORRELATION - peak.correlation, 0);
    return peak.score >= MIN_SCORE &&
           peak.score >= (peak.backed ? 1 : UNBACKED_LEADS) * lead * (peak.rival + RIVAL_FLOOR);
}

static void keep_clearer(struct peak *best, struct peak peak)
{
    if (peak_is_clear(peak) && peak.score - peak.rival > best->score - best->rival)
        *best = peak;
}

/* A peak reaches down to its foot, and across ripples in its upper half. */
static bool peak_goes_on(struct evidence top, struct evidence last, struct evidence next)
{
    return next.score >= top.score / 2 || next.score < last.score;
}

static double best_rival(const struct evidence *evidence, struct range trials, size_t top)
{
    size_t first = top, last = top;
    while (first > trials.begin &&
           peak_goes_on(evidence[top], evidence[first], evidence[first - 1]))
        first--;
    while (last + 1 < trials.end && peak_goes_on(evidence[top], evidence[last], evidence[last + 1]))
        last++;
    double rival = 0;
    for (size_t trial = trials.begin; trial < trials.end; trial++)
        if (trial < first || trial > last)
            rival = fmax(rival, evidence[trial].score);
    return rival;
}

static struct peak find_peak(const struct evidence *all, enum mirrored kind,
                             const struct excerpt *level)
{
    const size_t count = mirror_trials(level->columns);
    const bool few_seams = level->seams.count < FEW_SEAMS;
    const size_t overlap = size_max(MIN_OVERLAP, few_seams ? level->columns / 3 : 0);
    const size_t margin = (overlap - 1) * TRIALS_PER_PIXEL / 2;
    const struct range trials = {margin, count - margin};
    const struct evidence *evidence = all + kind * count;
    size_t top = trials.begin;
    for (size_t trial = trials.begin; trial < trials.end; trial++)
        top = evidence[trial].score > evidence[top].score ? trial : top;
    if (top == trials.begin || top + 1 == trials.end)
        return (struct peak){0};

    const double before = evidence[top - 1].score, after = evidence[top + 1].score;
    const double score = evidence[top].score;
    const double vertex = (double)top + (after - before) / (2 * (2 * score - before - after));
    const struct evidence moving = all[MIRRORED_MOVING * count + top];
    return (struct peak){
        .center = vertex / TRIALS_PER_PIXEL,
        .score = score,
        .rival = best_rival(evidence, trials, top),
        .correlation = evidence[top].correlation,
        .confirmed =
            moving.score >= CONFIRMATION.score && moving.correlation >= CONFIRMATION.correlation,
        .echoed = moving.score > 0,
        .backed = !few_seams || all[MIRRORED_WHOLE * count + top].score >= BACKING * score,
    };
}

/* A pixel of the level is `factor` of the detector's. */
static bool search_level(const struct excerpt *level, size_t factor, size_t threads,
                         struct peak *findings, struct error *error)
{
    const struct blend blend = seams_blend(&level->seams, SLOPE_FREQUENCY, excerpt_depth(level));
    if (!blend.usable)
        return true;

    struct evidence *evidence =
        memory_alloc(MIRRORED_KINDS * mirror_trials(level->columns), sizeof *evidence, error);
    const bool ok = evidence && mirror_score(level, &blend, threads, evidence, error);
    for (enum mirrored kind = 0; ok && kind < MIRRORED_KINDS; kind++) {
        struct peak peak = find_peak(evidence, kind, level);
        peak.center = (peak.center + 0.5) * (double)factor - 0.5;
        if (kind == MIRRORED_MOVING)
            keep_clearer(&findings[FOUND_MOVING], peak);
        else if (peak.confirmed)
            keep_clearer(&findings[FOUND_CONFIRMED], peak);
        else if (peak.correlation >= GOOD_CORRELATION)
            keep_clearer(&findings[FOUND_STILL], peak);
    }
    free(evidence);
    return ok;
}

/* `to` may be the level's own values, as no pixel is written before its last use. */
static void halve(struct excerpt *level, float *to)
{
    const size_t columns = level->columns, lines = level->seams.view_count * level->rows;
    for (size_t line = 0; line < lines; line++) {
        const float *from = level->values + line * columns;
        float before = from[0];
        for (size_t i = 0; i < columns / 2; i++) {
            const float left = from[2 * i], right = from[2 * i + 1];
            const float after = from[size_min(2 * i + 2, columns - 1)];
            to[line * (columns / 2) + i] = (before + 3 * (left + right) + after) / 8;
            before = right;
        }
    }
    level->columns = columns / 2;
    level->values = to;
}

/* Whether the mean of all lines falls steeply on both sides of the centre, at one distance. A round
 * sample on the axis does. A bad column is too narrow, and an uneven beam too smooth. */
static bool shows_outline(const struct excerpt *excerpt, double center, float *profile)
{
    const size_t columns = excerpt->columns;
    memset(profile, 0, columns * sizeof *profile);
    for (size_t line = 0; line < excerpt->seams.view_count * excerpt->rows; line++)
        for (size_t i = 0; i < columns; i++)
            profile[i] += excerpt->values[line * columns + i];
    float low = profile[0], high = profile[0], steps = 0;
    for (size_t i = 1; i < columns; i++) {
        low = fminf(low, profile[i]), high = fmaxf(high, profile[i]);
        steps += fabsf(profile[i] - profile[i - 1]);
    }
    const float fall = fmaxf(OUTLINE_FALL * (high - low), OUTLINE_STEPS * steps / (float)columns);

    const size_t left = (size_t)center, right = left + 1;
    const size_t run = size_max(2, columns / OUTLINE_RUNS);
    for (size_t x = size_max(MIN_RADIUS, run / 4); x < left && right + x + 1 < columns; x++) {
        const float left_fall = profile[left - x] - profile[left - size_min(x + run, left)];
        const float right_fall =
            profile[right + x] - profile[size_min(right + x + run, columns - 1)];
        if (fminf(left_fall, right_fall) > fall)
            return true;
    }
    return false;
}

/* The rim of a round sample sways as one, so its moving part mirrors itself. It differs from the
 * axis in that one side is higher than the other in all views. */
static bool is_rim(const struct excerpt *excerpt, double center, float *profile)
{
    const size_t lines = excerpt->seams.view_count, twice = (size_t)lround(2 * center);
    const size_t last = size_min(twice, excerpt->columns - 1), first = twice - last;
    double uneven = 0, variance = 0;
    for (size_t row = 0; row < excerpt->rows; row++) {
        memset(profile, 0, excerpt->columns * sizeof *profile);
        for (size_t slot = 0; slot < lines; slot++) {
            const float *line = excerpt_line(excerpt, slot, row);
            double sum = 0;
            for (size_t i = first; i <= last; i++) {
                profile[i] += line[i];
                sum += line[i];
                variance += (double)line[i] * line[i];
            }
            variance -= sum * sum / (double)(last + 1 - first);
        }
        for (size_t i = first; i <= last; i++)
            uneven += pow((profile[i] - profile[twice - i]) / 2, 2) / (double)lines;
    }
    return uneven > RIM_SHARE * variance;
}

/* A stronger peak of the whole that the moving part echoes is unlikely to be the detector's. */
static bool is_outshone(struct peak peak, const struct peak *findings, size_t columns)
{
    for (enum finding other = FOUND_CONFIRMED; other < FINDINGS; other++)
        if (findings[other].echoed && findings[other].score > peak.score &&
            fabs(findings[other].center - peak.center) > FAR_APART * (double)columns)
            return true;
    return false;
}

bool center_search(const struct excerpt *excerpt, size_t threads, struct center_match *match,
                   struct error *error)
{
    struct excerpt level = *excerpt;
    struct peak findings[FINDINGS] = {0};
    const size_t count = level.seams.view_count * level.rows * level.columns / 2;
    float *scratch = memory_alloc_aligned(size_max(count, level.columns) * sizeof *scratch, error);
    bool ok = scratch && search_level(&level, 1, threads, findings, error);
    for (size_t factor = 2; ok && level.columns / 2 >= MIN_HALVED_COLUMNS; factor *= 2) {
        halve(&level, scratch);
        ok = search_level(&level, factor, threads, findings, error);
    }
    enum finding best = 0;
    while (best < FOUND_STILL && findings[best].score == 0)
        best++;
    *match = (struct center_match){.moving = best != FOUND_STILL, .center = findings[best].center};
    match->found = ok && findings[best].score > 0 &&
                   !is_outshone(findings[best], findings, excerpt->columns) &&
                   (match->moving || shows_outline(excerpt, match->center, scratch));
    if (match->found && excerpt->seams.count >= FEW_SEAMS)
        match->found = !is_rim(excerpt, match->center, scratch);
    free(scratch);
    return ok;
}
