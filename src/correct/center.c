#include "correct/center.h"

#include "base/sizes.h"
#include "correct/center_stages.h"
#include "correct/upright.h"

#include <math.h>
#include <string.h>

enum { MIN_COLUMNS = 16, MAX_PASSES = 4 };

/* How far off a guess may be, as a share of the width, for the rays that it pairs to be right. */
static const double GOOD_GUESS = 0.02;

/* Standard errors, in pixels. */
static const double GOOD_UNCERTAINTY = 0.05; /* ends the search */
static const double MAX_UNCERTAINTY = 0.17;  /* three make half a pixel */

/* For a sample that fits the detector, and for a wider one, whose detail moves faster. */
static const double DEPTHS[] = {0.25, 0.75};

#define REFUSAL "cannot find the rotation centre: "

bool center_was_refused(const struct error *error)
{
    return strncmp(error->message, REFUSAL, strlen(REFUSAL)) == 0;
}

/* Completes a message that holds the cause. */
static bool refuse(struct error *error)
{
    const struct error cause = *error;
    if (cause.status != STATUS_BAD_INPUT)
        return false;
    return BAD_INPUT(error, REFUSAL "%s; give it with --center", cause.message);
}

/* The two rest on the same data, so their mean is no surer than the better one. */
static struct center_fit merge_fits(struct center_fit a, struct center_fit b)
{
    if (isinf(a.uncertainty) || isinf(b.uncertainty))
        return b.uncertainty <= a.uncertainty ? b : a;
    const double share = 1 / (1 + pow(b.uncertainty / a.uncertainty, 2));
    const double apart = b.center - a.center;
    return (struct center_fit){a.center + share * apart, hypot(fmin(a.uncertainty, b.uncertainty),
                                                               sqrt(share * (1 - share)) * apart)};
}

/* Leaves the centre NaN if nothing matches. */
static bool fit_best(struct excerpt *excerpt, size_t threads, struct center_fit *best,
                     struct error *error)
{
    *best = (struct center_fit){NAN, INFINITY};
    for (size_t i = 0; i < LENGTH_OF(DEPTHS) && best->uncertainty > GOOD_UNCERTAINTY; i++) {
        excerpt->depth = DEPTHS[i];
        struct center_match match;
        struct center_fit fit;
        if (!center_search(excerpt, threads, &match, error) ||
            (match.found && !center_refine(excerpt, threads, match, &fit, error)))
            return false;
        if (match.found)
            *best = merge_fits(*best, fit);
    }
    return true;
}

static bool estimate(struct excerpt *excerpt, double first_column, size_t threads, double *center,
                     struct error *error)
{
    struct center_fit fit;
    if (!fit_best(excerpt, threads, &fit, error))
        return false;
    if (!isnan(fit.center) && defects_restore_mirrored(excerpt, fit.center) &&
        !fit_best(excerpt, threads, &fit, error))
        return false;
    if (isnan(fit.center))
        return BAD_INPUT(error,
                         "opposite views do not clearly mirror each other about any one "
                         "column (is the scan empty or very noisy, or are its angles wrong?)");
    *center = fit.center + first_column;
    if (!(fit.uncertainty <= MAX_UNCERTAINTY))
        return BAD_INPUT(error,
                         "it seems to lie near column %.1f, but the views are too noisy or too far "
                         "apart to be sure within a pixel",
                         *center);
    bool confirmed;
    return center_confirm(excerpt, fit.center, &confirmed, error) &&
           (confirmed || BAD_INPUT(error,
                                   "only parts of opposite views mirror each other, about column "
                                   "%.1f, and that may be chance",
                                   *center));
}

static bool plan(struct seams *seams, const struct center_source *source, struct error *error)
{
    if (source->columns < MIN_COLUMNS)
        return BAD_INPUT(error, "that takes %d columns, and the scan has %zu", MIN_COLUMNS,
                         source->columns);
    return seams_find(seams, source->degrees, source->view_count, error);
}

bool center_find(const struct center_source *source, size_t threads, double *center,
                 struct error *error)
{
    struct excerpt excerpt = {0};
    const bool ok =
        (plan(&excerpt.seams, source, error) || refuse(error)) &&
        excerpt_read(&excerpt, source, threads, error) &&
        (estimate(&excerpt, source->first_column, threads, center, error) || refuse(error));
    excerpt_destroy(&excerpt);
    return ok;
}

static bool find_about_guess(const struct center_source *source, const struct orbit *orbit,
                             size_t threads, double *center, struct error *error)
{
    struct upright upright;
    const bool ok = (upright_create(&upright, source, orbit, error) || refuse(error)) &&
                    center_find(&upright.source, threads, center, error);
    upright_destroy(&upright);
    if (ok)
        *center = orbit->center + (*center - orbit->center) / cos(upright_roll(orbit));
    return ok;
}

bool center_find_in_orbit(const struct center_source *source, const struct orbit *orbit,
                          size_t threads, double *center, struct error *error)
{
    const bool parallel = orbit->beam == BEAM_PARALLEL;
    if (parallel && orbit->tilt == 0 && orbit->roll == 0 && orbit->pitch == 0 && !orbit->shifts)
        return center_find(source, threads, center, error);
    struct orbit guess = *orbit;
    guess.center = ((double)orbit->columns - 1) / 2;
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        if (!find_about_guess(source, &guess, threads, center, error))
            return false;
        if (parallel || fabs(*center - guess.center) <= GOOD_GUESS * (double)orbit->columns)
            return true;
        guess.center = *center;
    }
    return BAD_INPUT(error, "its estimates do not settle") || refuse(error);
}
