/* Turns the recorded exposures into doses, and picks the darks that go with the projections. */
#include "io/scan_format.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

/* A monitor that is this many times off its usual reading has failed, or the beam is lost. */
static const double MOST_BEAM_RATIO = 10;

/* A list with fewer readings than this share of its frames holds noise or placeholders. */
static const double LEAST_READ_SHARE = 0.75;

/* Exposure times within this ratio of each other are one setting. */
static const double SAME_TIME_RATIO = 1.1;

static size_t frame_count(const struct scan *scan, enum stack_role role)
{
    return scan->stacks[role] ? stack_shape(scan->stacks[role]).frames : 0;
}

static bool is_reading(double value)
{
    return isfinite(value) && value > 0;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of the readings among the values; 0 if there are none. `scratch` has room for them all. */
static double median_reading(const double *values, size_t count, double *scratch)
{
    size_t found = 0;
    for (size_t item = 0; values && item < count; item++)
        if (is_reading(values[item]))
            scratch[found++] = values[item];
    qsort(scratch, found, sizeof *scratch, compare_numbers);
    return found > 0 ? scratch[found / 2] : 0;
}

static void discard(struct readings *readings)
{
    free(readings->values);
    readings->values = NULL;
}

void exposures_clear(struct exposures *exposures)
{
    discard(&exposures->times);
    discard(&exposures->monitor);
}

/* A frame without a reading takes the one before it, or else the first. */
static void fill_gaps(struct readings *readings, size_t count)
{
    double *values = readings->values, last = 0;
    size_t found = 0;
    for (size_t item = count; values && item-- > 0;)
        if (is_reading(values[item])) {
            last = values[item];
            found++;
        }
    if (found == 0 || (double)found < LEAST_READ_SHARE * (double)count)
        discard(readings);
    for (size_t item = 0; readings->values && item < count; item++)
        last = values[item] = is_reading(values[item]) ? values[item] : last;
}

/* Lists from two files compare only if both have a unit, or neither. */
static void keep_comparable(struct readings *readings, const struct readings *projections)
{
    if (!projections->values || readings->has_unit != projections->has_unit)
        discard(readings);
}

/* NXtomo defines its monitor as counts over the exposure, and ESRF stores the ring current there.
 * Where no unit tells, a monitor that follows the exposure times has counted over them. */
static bool monitor_integrates(const struct scan *scan, const size_t *counts, double *scratch)
{
    const struct exposures *all = scan->exposures;
    const double time = median_reading(all->times.values, *counts, scratch);
    const double level = median_reading(all->monitor.values, *counts, scratch);
    double misfit_as_rate = 0, misfit_as_sum = 0;
    for (enum stack_role role = 0; role < STACK_DARKS; role++) {
        const double *times = all[role].times.values, *monitor = all[role].monitor.values;
        for (size_t frame = 0; times && monitor && frame < counts[role]; frame++)
            if (is_reading(monitor[frame])) {
                misfit_as_rate += fabs(log(monitor[frame] / level));
                misfit_as_sum += fabs(log(monitor[frame] / level * time / times[frame]));
            }
    }
    return !all->monitor.has_unit && misfit_as_sum < misfit_as_rate;
}

/* Leaves lists that are whole, with the monitor as a rate. */
static void clean_readings(struct scan *scan, double *scratch)
{
    struct exposures *all = scan->exposures;
    const size_t counts[] = {scan->file_views, frame_count(scan, STACK_FLATS)};
    for (enum stack_role role = 0; role < STACK_DARKS; role++) {
        fill_gaps(&all[role].times, counts[role]);
        keep_comparable(&all[role].times, &all->times);
        keep_comparable(&all[role].monitor, &all->monitor);
    }
    const bool integrates = monitor_integrates(scan, counts, scratch);
    double usual = 0;
    for (enum stack_role role = 0; role < STACK_DARKS; role++) {
        if (integrates && !all[role].times.values)
            discard(&all[role].monitor);
        double *rates = all[role].monitor.values;
        for (size_t frame = 0; integrates && rates && frame < counts[role]; frame++)
            rates[frame] /= all[role].times.values[frame];
        if (role == STACK_PROJECTIONS)
            usual = median_reading(rates, counts[role], scratch);
        for (size_t frame = 0; rates && frame < counts[role]; frame++)
            if (rates[frame] > usual * MOST_BEAM_RATIO || rates[frame] < usual / MOST_BEAM_RATIO)
                rates[frame] = NAN;
        fill_gaps(&all[role].monitor, counts[role]);
    }
}

/* Multiplies the doses by the readings over their median. A flat without readings takes that of the
 * projection beside it, or else counts as the median, as a white level does. */
static void apply_factor(struct scan *scan, const double *views, const double *flats,
                         double *scratch)
{
    if (!views)
        return;
    const double usual = median_reading(views, scan->file_views, scratch);
    for (size_t view = 0; view < frame_count(scan, STACK_PROJECTIONS); view++)
        scan->doses[STACK_PROJECTIONS][view] *= views[scan->view_numbers[view]] / usual;
    for (size_t flat = 0; flat < frame_count(scan, STACK_FLATS); flat++) {
        double reading = flats ? flats[flat] : usual;
        if (!flats && scan->flat_places)
            reading = views[scan->view_numbers[(size_t)fmax(scan->flat_places[flat], 0)]];
        scan->doses[STACK_FLATS][flat] *= reading / usual;
    }
}

static bool settle_doses(struct scan *scan, double *scratch, struct error *error)
{
    for (enum stack_role role = 0; role < STACK_DARKS; role++) {
        if (!(scan->doses[role] = memory_alloc(frame_count(scan, role), sizeof(double), error)))
            return false;
        for (size_t frame = 0; frame < frame_count(scan, role); frame++)
            scan->doses[role][frame] = 1;
    }
    const struct exposures *views = &scan->exposures[STACK_PROJECTIONS],
                           *flats = &scan->exposures[STACK_FLATS];
    apply_factor(scan, views->times.values, flats->times.values, scratch);
    apply_factor(scan, views->monitor.values, flats->monitor.values, scratch);
    bool all_alike = true;
    for (enum stack_role role = 0; role < STACK_DARKS; role++)
        for (size_t frame = 0; frame < frame_count(scan, role); frame++)
            all_alike &= scan->doses[role][frame] == 1;
    for (enum stack_role role = 0; all_alike && role < STACK_DARKS; role++) {
        free(scan->doses[role]);
        scan->doses[role] = NULL;
    }
    return true;
}

/* Dark current grows with time, and matters most in the projections, which have the fewest counts.
 * So of darks at several exposure times, those nearest to the projections' stay. */
static bool choose_darks(struct scan *scan, double *scratch, struct error *error)
{
    const size_t count = frame_count(scan, STACK_DARKS);
    struct readings *times = &scan->exposures[STACK_DARKS].times;
    fill_gaps(times, count);
    keep_comparable(times, &scan->exposures->times);
    if (!times->values)
        return true;
    const double usual = median_reading(scan->exposures->times.values, scan->file_views, scratch);
    double nearest = times->values[0];
    for (size_t dark = 0; dark < count; dark++)
        if (fabs(times->values[dark] - usual) < fabs(nearest - usual))
            nearest = times->values[dark];
    signed char *chosen = memory_alloc(count, 1, error);
    if (!chosen)
        return false;
    for (size_t dark = 0; dark < count; dark++)
        chosen[dark] =
            (signed char)(fabs(log(times->values[dark] / nearest)) < log(SAME_TIME_RATIO));
    struct stack *all = scan->stacks[STACK_DARKS];
    scan->stacks[STACK_DARKS] = stack_select(all, chosen, true, error);
    stack_destroy(all);
    free(chosen);
    return scan->stacks[STACK_DARKS];
}

bool scan_settle_exposures(struct scan *scan, struct error *error)
{
    if (scan->values != VALUES_COUNTS)
        return true;
    double *scratch = memory_alloc(scan->file_views, sizeof *scratch, error);
    if (!scratch)
        return false;
    clean_readings(scan, scratch);
    const bool ok = settle_doses(scan, scratch, error) && choose_darks(scan, scratch, error);
    free(scratch);
    return ok;
}
