#include "io/hdf5_input/flat_places.h"

#include "base/memory.h"
#include "io/hdf5_input/metadata.h"

#include <math.h>
#include <stdlib.h>

static size_t frame_count(const struct scan *scan, enum stack_role role)
{
    return stack_shape(scan->stacks[role]).frames;
}

static bool place_by_keys(struct scan *scan, const signed char *keys, size_t count,
                          struct error *error)
{
    double *places = memory_alloc(count, sizeof *places, error);
    if (!places)
        return false;
    size_t views = 0, flats = 0;
    for (size_t frame = 0; frame < count; frame++) {
        views += keys[frame] == KEY_PROJECTION;
        if (keys[frame] == KEY_FLAT)
            places[flats++] = (double)views - 0.5;
    }
    if (views == frame_count(scan, STACK_PROJECTIONS) && flats == frame_count(scan, STACK_FLATS))
        scan->flat_places = places;
    else
        free(places);
    return true;
}

/* Makes falling angles rise. False unless they then rise throughout, but for an encoder's jitter
 * within a series of flats. */
static bool make_rising(double *views, size_t view_count, double *flats, size_t flat_count)
{
    const double sign = copysign(1, views[view_count - 1] - views[0]);
    bool ok = true;
    for (size_t view = 0; view < view_count; view++) {
        views[view] *= sign;
        ok &= view == 0 || views[view] > views[view - 1];
    }
    const double half_step = (views[view_count - 1] - views[0]) / (double)(2 * view_count);
    for (size_t flat = 0; flat < flat_count; flat++) {
        flats[flat] *= sign;
        ok &= isfinite(flats[flat]) && (flat == 0 || flats[flat] >= flats[flat - 1] - half_step);
    }
    return ok;
}

/* A flat at a projection's own angle comes before it, but after the last one. */
static void place_by_angles(struct scan *scan, hid_t file, const struct layout *layout)
{
    const char *view_path = layout->angles.text, *flat_path = layout->flat_angles.text;
    struct error ignored;
    size_t view_count, flat_count;
    double view_unit, flat_unit;
    double *views = metadata_numbers(file, view_path, &view_count, &ignored);
    double *flats = metadata_numbers(file, flat_path, &flat_count, &ignored);
    if (views && view_count == frame_count(scan, STACK_PROJECTIONS) && flats &&
        flat_count == frame_count(scan, STACK_FLATS) &&
        metadata_angle_unit(file, view_path, &view_unit, &ignored) &&
        metadata_angle_unit(file, flat_path, &flat_unit, &ignored) &&
        (flat_unit == 0 || flat_unit == view_unit) &&
        make_rising(views, view_count, flats, flat_count)) {
        for (size_t flat = 0, before = 0; flat < flat_count; flat++) {
            while (before < view_count &&
                   (views[before] < flats[flat] || views[view_count - 1] <= flats[flat]))
                before++;
            flats[flat] = (double)before - 0.5;
        }
        scan->flat_places = flats;
    } else {
        free(flats);
    }
    free(views);
}

bool flat_places_read(struct scan *scan, const struct frame_lists *lists, struct error *error)
{
    const struct layout *layout = lists->layout;
    const bool apart = *layout->stacks[STACK_FLATS].text;
    const struct frame_keys order = apart ? lists->taken : lists->stored;
    if (!place_by_keys(scan, order.keys, order.count, error))
        return false;
    if (!scan->flat_places && apart && *layout->angles.text && *layout->flat_angles.text)
        place_by_angles(scan, lists->file, layout);
    return true;
}
