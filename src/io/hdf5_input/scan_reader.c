/* Reads the scan that a layout describes. */
#include "io/scan_format.h"

#include "base/memory.h"
#include "io/hdf5_input/calibration.h"
#include "io/hdf5_input/flat_places.h"
#include "io/hdf5_input/frames.h"
#include "io/hdf5_input/instrument.h"
#include "io/hdf5_input/layout.h"
#include "io/hdf5_input/metadata.h"
#include "io/hdf5_input/storage.h"
#include "io/hdf5_lock.h"
#include "io/scan_geometry.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct reading {
    const struct scan_request *request;
    struct scan *scan;
    hid_t file;
    struct layout layout;
    struct frame_lists lists;
};

static const char *frames_path(const struct reading *reading)
{
    return reading->layout.stacks[STACK_PROJECTIONS].text;
}

static bool is_angle_axis(const char *axis)
{
    return strcasestr(axis, "theta") || strcasestr(axis, "angle");
}

static bool check_axes(hid_t file, const char *path, struct error *error)
{
    const struct name axes = metadata_attribute(file, path, "axes");
    struct name list = axes;
    char *rest;
    const char *names[AXES];
    for (int axis = 0; axis < AXES; axis++)
        if (!(names[axis] = strtok_r(axis == 0 ? list.text : NULL, ":,; []'\"", &rest)))
            return true;
    const bool misplaced = is_angle_axis(names[ROW_AXIS]) || is_angle_axis(names[COLUMN_AXIS]) ||
                           strcasecmp(names[FRAME_AXIS], "x") == 0 ||
                           strcasecmp(names[FRAME_AXIS], "y") == 0 ||
                           strcasecmp(names[ROW_AXIS], "x") == 0;
    return !misplaced ||
           BAD_INPUT(error, "the axes of %s are %s; store the frames in the order theta:y:x", path,
                     axes.text);
}

static struct stack *open_frames(const struct reading *reading, enum stack_role role,
                                 struct error *error)
{
    const char *path = reading->layout.stacks[role].text;
    SCOPED const hid_t dataset = object_open_dataset(reading->file, path, error);
    if (dataset < 0 || !check_axes(reading->file, path, error) ||
        !check_axes(reading->file, name_parent(path).text, error))
        return NULL;
    if (role == STACK_PROJECTIONS && extent_of_dataset(dataset).rank == AXES - 1) {
        error_set(error, STATUS_BAD_INPUT,
                  "%s has 2 dimensions, where projections have 3: view, row and column", path);
        return NULL;
    }
    return frames_open(dataset, error);
}

static bool read_values(const struct reading *reading, struct error *error)
{
    static const char *const names[] = {[VALUES_UNKNOWN] = "",
                                        [VALUES_COUNTS] = "counts",
                                        [VALUES_TRANSMISSION] = "transmission",
                                        [VALUES_ATTENUATION] = "attenuation"};
    const char *path = frames_path(reading);
    const struct name stated = metadata_attribute(reading->file, path, "values");
    for (enum values values = 0; values < LENGTH_OF(names); values++) {
        if (strcasecmp(stated.text, names[values]) == 0) {
            reading->scan->values = values;
            return true;
        }
    }
    return reading->request->values ||
           BAD_INPUT(error,
                     "%s says that its values are \"%s\"; give --values counts, transmission or "
                     "attenuation",
                     path, stated.text);
}

/* With what the file records of its frames. That does not hold for a dataset that the user names.
 */
static bool read_stack(const struct reading *reading, enum stack_role role, const struct stack *all,
                       struct error *error)
{
    const struct scan_request *request = reading->request;
    struct scan *scan = reading->scan;
    const bool apart = role != STACK_PROJECTIONS && *reading->layout.stacks[role].text;
    scan->stacks[role] =
        apart ? open_frames(reading, role, error)
              : stack_select(all, reading->lists.stored.keys, key_of_role(role), error);
    if (!scan->stacks[role])
        return false;
    if (apart && (role == STACK_FLATS ? request->flats_path : request->darks_path))
        return true;
    if (!calibration_read_level(reading->file, &reading->layout, role, scan, error))
        return false;
    if (scan->stacks[role] && stack_shape(scan->stacks[role]).frames > 0)
        scan->exposures[role] = frame_lists_exposures(&reading->lists, key_of_role(role),
                                                      stack_shape(scan->stacks[role]).frames);
    return true;
}

static bool split_frames(struct reading *reading, const struct stack *all, struct error *error)
{
    struct frame_lists *lists = &reading->lists;
    if (!read_values(reading, error) ||
        !frame_keys_of_dataset(reading->file, &reading->layout, stack_shape(all).frames,
                               &lists->stored, error) ||
        !frame_keys_of_camera(reading->file, &reading->layout, &lists->taken, error))
        return false;
    if (frame_keys_count(lists->stored, KEY_PROJECTION) == 0)
        return BAD_INPUT(error, "%s in %s holds no projections", frames_path(reading),
                         reading->request->path);
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        if (scan_uses(reading->request, reading->scan, role) &&
            !read_stack(reading, role, all, error))
            return false;
    return !reading->scan->stacks[STACK_FLATS] || flat_places_read(reading->scan, lists, error);
}

static bool read_stacks(struct reading *reading, struct error *error)
{
    struct stack *all = open_frames(reading, STACK_PROJECTIONS, error);
    const bool ok = all && split_frames(reading, all, error);
    stack_destroy(all);
    /* The user's mask joins those of the file, and stands in for one that cannot be used. */
    return ok && (calibration_read_masks(reading->file, &reading->layout, reading->scan, error) ||
                  (reading->request->bad_pixels && error->status == STATUS_BAD_INPUT));
}

/* A list has an angle for each frame, or for each projection. */
static bool read_listed_angles(const struct reading *reading, size_t views, struct error *error)
{
    const char *path = reading->layout.angles.text;
    const struct frame_keys frames = reading->lists.stored;
    size_t count;
    double unit, *angles = metadata_numbers(reading->file, path, &count, error);
    reading->scan->degrees = angles;
    if (!angles || !metadata_angle_unit(reading->file, path, &unit, error))
        return false;
    if (count != frames.count && count != views)
        return BAD_INPUT(error, "%s has %zu angles, but %s has %zu frames; give --angles", path,
                         count, frames_path(reading), frames.count);
    for (size_t frame = 0, view = 0; count != views && frame < count; frame++)
        if (frames.keys[frame] == KEY_PROJECTION)
            angles[view++] = angles[frame];
    return metadata_to_degrees(angles, views, unit, path, error);
}

static bool read_stepped_angles(const struct reading *reading, size_t views, struct error *error)
{
    const hid_t file = reading->file;
    const char *group = reading->layout.rotation.text;
    const struct name start_path = name_printf("%s/rotation_start", group);
    const struct name step_path = name_printf("%s/rotation_step", group);
    double start = metadata_number(file, start_path.text), start_unit, unit;
    const double step = metadata_number(file, step_path.text);
    if (!*group || !isfinite(start) || !isfinite(step))
        return BAD_INPUT(error, "%s has no angles; give --angles, or name them with --angles-path",
                         reading->request->path);
    /* A frame that the camera dropped would shift every later angle. */
    const double planned = metadata_number(file, name_printf("%s/num_angles", group).text);
    if (planned > 0 && planned != (double)views)
        return BAD_INPUT(error, "%s plans %.0f angles, but %s has %zu projections; give --angles",
                         group, planned, frames_path(reading), views);
    if (!metadata_angle_unit(file, start_path.text, &start_unit, error) ||
        !metadata_angle_unit(file, step_path.text, &unit, error))
        return false;
    if (unit == 0)
        unit = start_unit;
    else if (start_unit != 0)
        start *= start_unit / unit;
    double *angles = reading->scan->degrees = memory_alloc(views, sizeof *angles, error);
    for (size_t view = 0; angles && view < views; view++)
        angles[view] = start + (double)view * step;
    return angles && metadata_to_degrees(angles, views, unit, step_path.text, error);
}

static bool read_angles(const struct reading *reading, struct error *error)
{
    const struct layout *layout = &reading->layout;
    if (reading->request->angles.form != ANGLES_NOT_GIVEN)
        return !reading->request->angles_path ||
               BAD_INPUT(error, "give --angles or --angles-path, not both");
    if (*layout->rival_angles.text)
        return BAD_INPUT(error, "%s and %s may both be the angles; pick one with --angles-path",
                         layout->angles.text, layout->rival_angles.text);
    const size_t views = stack_shape(reading->scan->stacks[STACK_PROJECTIONS]).frames;
    return *layout->angles.text ? read_listed_angles(reading, views, error)
                                : read_stepped_angles(reading, views, error);
}

static bool read_geometry(const struct reading *reading, struct error *error)
{
    if (reading->request->no_angles)
        return true;
    struct acquisition *stored = &reading->scan->stored;
    const char *group = reading->layout.geometry.text;
    if (*group) {
        stored->orbit.view_count = stack_shape(reading->scan->stacks[STACK_PROJECTIONS]).frames;
        if (!scan_geometry_read(reading->file, group, stored, error))
            return false;
    } else if (!instrument_read(&reading->lists, reading->scan, error)) {
        return false;
    }
    return stored->vectors || read_angles(reading, error);
}

static bool read_locked(const struct scan_request *request, struct scan *scan, struct error *error)
{
    SCOPED const hid_t file = object_open_file(request->path, error);
    struct reading reading = {.request = request, .scan = scan, .file = file};
    if (file < 0 || !layout_find(file, request, &reading.layout, error))
        return false;
    reading.lists = (struct frame_lists){.file = file, .layout = &reading.layout};
    scan->format = reading.layout.format;
    scan->pixel_mm = reading.layout.pixel_mm;
    scan->energy_kev = reading.layout.energy_kev;
    scan->distance_mm = reading.layout.distance_mm;
    const bool ok = scan_note_origin(scan, STACK_PROJECTIONS, frames_path(&reading), error) &&
                    read_stacks(&reading, error) && read_geometry(&reading, error);
    free(reading.lists.stored.keys);
    free(reading.lists.taken.keys);
    return ok;
}

static bool read_scan(const struct scan_request *request, struct scan *scan, struct error *error)
{
    hdf5_lock();
    driver_note_files(scan);
    const bool ok = read_locked(request, scan, error);
    driver_note_files(NULL);
    hdf5_unlock();
    return ok;
}

static bool is_hdf5(const char *path)
{
    hdf5_lock();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const bool found = H5Fis_hdf5(path) > 0;
    hdf5_unlock();
    return found;
}

const struct scan_format hdf5_scan_format = {is_hdf5, read_scan};
