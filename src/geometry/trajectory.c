#include "geometry/trajectory.h"

#include "base/memory.h"
#include "base/order.h"
#include "geometry/coverage.h"

#include <stdio.h>
#include <stdlib.h>

/* A full turn with its axis further than this share of the width from the middle has an offset
 * detector. */
static const double OFFSET_SHARE = 0.1;

/* A change of height is drift if it is under this share of what it is compared with. */
static const double DRIFT_SHARE = 0.25;

/* The degrees that an offset detector's turn may lack. */
static const double WIDEST_OFFSET_WEDGE = 20;

/* Fewer degrees than this are rounding. */
static const double LEAST_WEDGE = 0.05;

/* In a parallel beam, shifts of the rows and a rise are the same thing. */
static bool climbs(const struct orbit_fit *orbit)
{
    const double least = orbit->level.beam == BEAM_PARALLEL
                             ? DRIFT_SHARE * orbit_fit_detector_height(orbit)
                             : orbit->row_pixel;
    return orbit_fit_rise(orbit) > least && orbit->stray < DRIFT_SHARE * orbit_fit_rise(orbit);
}

/* From the axis to the detector's far edge, in radians. */
static double half_fan(const struct orbit_fit *orbit)
{
    return atan2(orbit->far_edge * orbit->pixel, orbit->source_radius);
}

static bool off_middle(const struct orbit_fit *orbit)
{
    const double columns = (double)orbit->level.columns;
    return fabs(orbit->axis - (columns - 1) / 2) > OFFSET_SHARE * columns;
}

static void scale_weights(struct trajectory *trajectory, double factor)
{
    for (size_t view = 0; view < trajectory->orbit.level.view_count; view++)
        trajectory->weights[view] *= factor;
}

/* The circle without its longest gap. Each end reaches half a step past its view. */
static void find_arc(struct trajectory *trajectory, double step, double *sorted)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    const size_t count = orbit->level.view_count;
    for (size_t view = 0; view < count; view++)
        sorted[view] = remainder(orbit->degrees[view], 360);
    order_doubles(sorted, count);
    double longest = 0;
    for (size_t i = 0; i < count; i++) {
        const double gap = sorted[i] - (i ? sorted[i - 1] : sorted[count - 1] - 360);
        if (gap > longest) {
            longest = gap;
            trajectory->start = sorted[i] - step / 2;
        }
    }
    trajectory->range = fmin(360 - longest + step, 360);
}

static bool weigh_circle(struct trajectory *trajectory, double *scratch, struct error *error)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    const size_t count = orbit->level.view_count;
    struct coverage coverage;
    if (!coverage_weigh(orbit->degrees, count, PERIOD_FULL_TURN, trajectory->weights, &coverage,
                        error))
        return false;
    trajectory->type = SCAN_CIRCULAR;
    trajectory->range = 360;
    /* The step of a lone direction is the whole turn, of which it covers nothing. */
    if (coverage.wedge > 0)
        find_arc(trajectory, coverage.step < PERIOD_FULL_TURN ? coverage.step : 0, scratch);
    trajectory->offset_detector = coverage.wedge == 0 && off_middle(orbit);

    /* Opposite views see the same rays only in an upright parallel beam that spans the axis. */
    if (orbit->laminography || trajectory->offset_detector) {
        trajectory->wedge = coverage.wedge;
    } else if (orbit->level.beam == BEAM_PARALLEL) {
        if (!coverage_weigh(orbit->degrees, count, PERIOD_HALF_TURN, trajectory->weights, &coverage,
                            error))
            return false;
        trajectory->wedge = coverage.wedge;
    } else if (coverage.wedge > 0) {
        const double needed = 180 + 2 * half_fan(orbit) * 180 / M_PI;
        const double within = coverage.wedge - (360 - trajectory->range);
        trajectory->type = SCAN_SHORT;
        trajectory->wedge = fmax(needed - trajectory->range, 0) + within;
        scale_weights(trajectory, fmax(trajectory->range, 180) / 360);
    }
    return true;
}

/* The whole path is weighed as if it were one turn. */
static bool weigh_helix(struct trajectory *trajectory, double *scratch, struct error *error)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    const size_t count = orbit->level.view_count;
    const double turns = trajectory->range / 360;
    for (size_t view = 0; view < count; view++)
        scratch[view] = (orbit->degrees[view] - trajectory->start) / turns;
    struct coverage coverage;
    if (!coverage_weigh(scratch, count, PERIOD_FULL_TURN, trajectory->weights, &coverage, error))
        return false;
    scale_weights(trajectory, turns);
    trajectory->type = SCAN_HELICAL;
    trajectory->wedge = coverage.wedge * turns;
    trajectory->offset_detector = off_middle(orbit);
    return true;
}

static bool weigh_views(struct trajectory *trajectory, double *scratch, struct error *error)
{
    struct orbit_fit *orbit = &trajectory->orbit;
    const double step = (orbit->last - orbit->first) / fmax((double)orbit->level.view_count - 1, 1);
    trajectory->start = orbit->first - step / 2;
    trajectory->range = orbit->last - orbit->first + step;

    const bool whole_turn = trajectory->range > 360 - step / 2;
    if (whole_turn && !orbit->laminography && climbs(orbit))
        return weigh_helix(trajectory, scratch, error);
    const double harmless_share = orbit->level.beam == BEAM_PARALLEL ? 1 : DRIFT_SHARE;
    if (!climbs(orbit) || orbit_fit_rise(orbit) < harmless_share * orbit_fit_detector_height(orbit))
        return weigh_circle(trajectory, scratch, error);
    orbit->misfit = whole_turn ? "the helix is tilted" : "the helix has less than one turn";
    return true;
}

static void write_name(struct trajectory *trajectory)
{
    static const char *const beams[] = {
        [BEAM_PARALLEL] = "parallel", [BEAM_FAN] = "fan", [BEAM_CONE] = "cone"};
    const struct orbit_fit *orbit = &trajectory->orbit;
    const double range = trajectory->range;
    char path[48], tilt[48] = "";
    if (trajectory->type == SCAN_FREE)
        snprintf(path, sizeof path, "free vectors");
    else if (trajectory->type == SCAN_HELICAL)
        snprintf(path, sizeof path, "helical scan of %.3g turns", range / 360);
    else if (trajectory->type == SCAN_SHORT)
        snprintf(path, sizeof path, "short scan of %.0f degrees", range);
    else if (range == 360 || round(range) == 180)
        snprintf(path, sizeof path, "%s turn", range == 360 ? "full" : "half");
    else
        snprintf(path, sizeof path, "%.0f degrees", range);
    if (orbit->laminography && trajectory->type != SCAN_FREE)
        snprintf(tilt, sizeof tilt, "laminography at %.3g degrees, ", orbit->tilt);
    const char *offset =
        orbit->level.beam == BEAM_PARALLEL ? ", half acquisition" : ", offset detector";
    snprintf(trajectory->name, sizeof trajectory->name, "%s beam, %s%s%s", beams[orbit->level.beam],
             tilt, path, trajectory->offset_detector ? offset : "");
}

bool trajectory_analyze(struct trajectory *trajectory, const struct geometry *geometry,
                        struct error *error)
{
    *trajectory = (struct trajectory){.type = SCAN_FREE};
    trajectory->weights = memory_alloc(geometry->view_count, sizeof(double), error);
    double *scratch = memory_alloc(geometry->view_count, sizeof *scratch, error);
    const bool ok = trajectory->weights && scratch &&
                    orbit_fit_create(&trajectory->orbit, geometry, error) &&
                    (trajectory->orbit.misfit || weigh_views(trajectory, scratch, error));
    free(scratch);
    if (trajectory->wedge < LEAST_WEDGE)
        trajectory->wedge = 0;
    if (ok)
        write_name(trajectory);
    return ok;
}

bool trajectory_is_lopsided(const struct trajectory *trajectory)
{
    return trajectory_radius(trajectory) > 0 && !trajectory->offset_detector &&
           off_middle(&trajectory->orbit);
}

bool trajectory_allow_overhang(struct trajectory *trajectory, struct error *error)
{
    const double *degrees = trajectory->orbit.degrees;
    const size_t count = trajectory->orbit.level.view_count;
    struct coverage coverage;
    if (!coverage_weigh(degrees, count, PERIOD_FULL_TURN, NULL, &coverage, error))
        return false;
    trajectory->one_sided = coverage.wedge > WIDEST_OFFSET_WEDGE;
    if (trajectory->one_sided)
        return true;
    trajectory->type = SCAN_CIRCULAR;
    trajectory->offset_detector = true;
    trajectory->wedge = coverage.wedge;
    write_name(trajectory);
    return coverage_weigh(degrees, count, PERIOD_FULL_TURN, trajectory->weights, &coverage, error);
}

void trajectory_destroy(struct trajectory *trajectory)
{
    orbit_fit_destroy(&trajectory->orbit);
    free(trajectory->weights);
    trajectory->weights = NULL;
}

const char *trajectory_name(const struct trajectory *trajectory)
{
    return trajectory->name;
}

double trajectory_radius(const struct trajectory *trajectory)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    if (trajectory->type == SCAN_FREE || orbit->laminography)
        return 0;
    return orbit->level.beam == BEAM_PARALLEL ? orbit->far_edge * orbit->pixel
                                              : orbit->source_radius * sin(half_fan(orbit));
}
