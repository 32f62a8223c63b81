/* Orders the scan's views by angle, and finds those on either side of a direction. */
#include "correct/upright.h"

#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>

/* In degrees. */
static const double FINEST_STEP = 0.5; /* closer views are passed over, to bound the reading */
static const double GAP_STEPS = 3, MOST_WIDEST_GAP = 20;
static const double ROUNDING = 1e-9;

static int by_degrees(const void *first, const void *second)
{
    const struct station *a = first, *b = second;
    return a->degrees != b->degrees ? ORDER(a->degrees, b->degrees) : ORDER(a->view, b->view);
}

double upright_span(const struct upright *upright)
{
    return upright->stations[upright->station_count - 1].degrees - upright->stations->degrees;
}

static void sort_stations(struct upright *upright)
{
    qsort(upright->stations, upright->station_count, sizeof(struct station), by_degrees);
}

/* Lays the angles on one turn that starts after the widest gap. */
static void fold_stations(struct upright *upright)
{
    struct station *stations = upright->stations;
    const size_t count = upright->station_count;
    for (size_t i = 0; i < count; i++)
        stations[i].degrees = remainder(stations[i].degrees, 360);
    sort_stations(upright);
    size_t start = 0;
    double widest = stations[0].degrees + 360 - stations[count - 1].degrees;
    for (size_t i = 1; i < count; i++)
        if (stations[i].degrees - stations[i - 1].degrees > widest)
            widest = stations[i].degrees - stations[i - 1].degrees, start = i;
    for (size_t i = 0; i < start; i++)
        stations[i].degrees += 360;
    sort_stations(upright);
}

static void thin_stations(struct upright *upright)
{
    struct station *stations = upright->stations;
    size_t kept = 1;
    for (size_t i = 1; i < upright->station_count; i++)
        if (i + 1 == upright->station_count ||
            stations[i + 1].degrees - stations[kept - 1].degrees > FINEST_STEP + ROUNDING)
            stations[kept++] = stations[i];
    upright->station_count = kept;
}

/* The usual gap is the mean with each weighed by its length, as views may repeat an angle. */
static void measure_gaps(struct upright *upright)
{
    const struct station *stations = upright->stations;
    double sum = 0, squares = 0;
    for (size_t i = 1; i < upright->station_count; i++) {
        const double gap = stations[i].degrees - stations[i - 1].degrees;
        if (gap <= MOST_WIDEST_GAP)
            sum += gap, squares += gap * gap;
    }
    upright->step = sum > 0 ? fmax(squares / sum, FINEST_STEP) : MOST_WIDEST_GAP;
    upright->widest_gap = fmin(GAP_STEPS * upright->step, MOST_WIDEST_GAP);
}

bool upright_place_stations(struct upright *upright, struct error *error)
{
    const struct orbit *orbit = &upright->orbit;
    upright->stations = memory_alloc(orbit->view_count + 1, sizeof(struct station), error);
    if (!upright->stations)
        return false;
    upright->station_count = orbit->view_count;
    for (size_t view = 0; view < orbit->view_count; view++)
        upright->stations[view] = (struct station){orbit->degrees[view], view};
    if (orbit->pitch != 0)
        sort_stations(upright);
    else
        fold_stations(upright);
    measure_gaps(upright);
    const struct station first = upright->stations[0];
    if (orbit->pitch == 0 && upright_span(upright) >= 360 - upright->widest_gap)
        upright->stations[upright->station_count++] =
            (struct station){first.degrees + 360, first.view};
    if (orbit->beam != BEAM_PARALLEL)
        thin_stations(upright);
    return true;
}

double upright_middle(const struct upright *upright)
{
    return upright->stations->degrees + upright_span(upright) / 2;
}

bool upright_is_closed(const struct upright *upright)
{
    return upright->orbit.pitch == 0 && upright_span(upright) >= 360 - ROUNDING;
}

size_t upright_station(const struct upright *upright, double degrees, double *share)
{
    const struct station *stations = upright->stations;
    if (upright_is_closed(upright))
        degrees -= 360 * floor((degrees - stations->degrees) / 360);
    size_t low = 0, high = upright->station_count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(stations[middle].degrees <= degrees + ROUNDING ? &low : &high) = middle;
    }
    const double past = degrees - stations[low].degrees;
    *share = high < upright->station_count && past > ROUNDING
                 ? past / (stations[high].degrees - stations[low].degrees)
                 : 0;
    return low;
}

bool upright_covers(const struct upright *upright, double from, double to)
{
    const struct station *stations = upright->stations;
    if (!upright_is_closed(upright) &&
        fmax(upright_middle(upright) - from, to - upright_middle(upright)) >
            upright_span(upright) / 2 + ROUNDING)
        return false;
    /* No gap that is too wide can lie between two of these. */
    const size_t probes = (size_t)((to - from) / upright->widest_gap) + 1;
    for (size_t i = 0; i <= probes; i++) {
        double share;
        const size_t at =
            upright_station(upright, from + (to - from) * (double)i / (double)probes, &share);
        if (share > 0 && stations[at + 1].degrees - stations[at].degrees > upright->widest_gap)
            return false;
    }
    return true;
}
