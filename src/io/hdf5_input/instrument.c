#include "io/hdf5_input/instrument.h"

#include "base/memory.h"
#include "io/hdf5_input/metadata.h"

#include <stdlib.h>
#include <string.h>

/* This moves the edge of a detector of 4096 columns by a sixth of a pixel. */
static const double NO_TURN_DEGREES = 0.005;

struct rotations {
    hid_t file;
    const struct layout *layout;
    bool flips_columns, flips_rows;
    struct name other; /* a turn that is no flip */
};

/* The one axis that a transformation's vector lies along, or -1. */
static int axis_of(hid_t file, const char *path, const struct layout *layout)
{
    double vector[3];
    if (!metadata_attribute_numbers(file, path, "vector", vector, LENGTH_OF(vector)))
        return -1;
    for (int axis = 0; axis < 3; axis++)
        if (vector[axis] != 0 && vector[(axis + 1) % 3] == 0 && vector[(axis + 2) % 3] == 0)
            return (int)layout_stage_axis(layout, axis);
    return -1;
}

/* Half turns about the axes commute, so the order of the chain does not matter. */
static void note_rotation(void *context, const char *path)
{
    struct rotations *rotations = context;
    if (strcmp(metadata_attribute(rotations->file, path, "transformation_type").text, "rotation") !=
        0)
        return;
    struct error ignored;
    double unit;
    metadata_angle_unit(rotations->file, path, &unit, &ignored);
    const double degrees =
        fabs(remainder(metadata_number(rotations->file, path) * (unit > 0 ? unit : 1), 360));
    const int axis = axis_of(rotations->file, path, rotations->layout);
    if (degrees < NO_TURN_DEGREES)
        return;
    if (degrees > 180 - NO_TURN_DEGREES && axis >= 0) {
        rotations->flips_columns ^= axis != STAGE_ACROSS;
        rotations->flips_rows ^= axis != STAGE_UP;
    } else {
        rotations->other = name_printf("%s", path);
    }
}

/* HDF5 1.10 cannot open a boolean that a later release has stored in its newest form. */
static bool is_set(hid_t file, const char *camera, const char *flag, struct name *unreadable)
{
    const struct name path = name_printf("%s/%s", camera, flag);
    if (object_is_named(file, path.text) && !object_is_alive(file, path.text))
        *unreadable = path;
    return metadata_number(file, path.text) > 0;
}

static bool read_flips(hid_t file, const struct layout *layout, struct scan *scan,
                       struct error *error)
{
    const char *camera = layout->camera.text;
    if (!*camera)
        return true;
    struct rotations rotations = {.file = file, .layout = layout};
    object_visit_members(file, name_printf("%s/transformations", camera).text, note_rotation,
                         &rotations);
    struct name unreadable = {""};
    struct orbit *orbit = &scan->stored.orbit;
    orbit->flip_columns = rotations.flips_columns || is_set(file, camera, "x_flipped", &unreadable);
    orbit->flip_rows = rotations.flips_rows || is_set(file, camera, "y_flipped", &unreadable);
    return (!*unreadable.text ||
            (scan->unreadable_flip = memory_printf(error, "%s", unreadable.text))) &&
           (!*rotations.other.text ||
            (scan->detector_turn = memory_printf(error, "%s", rotations.other.text)));
}

static bool read_track(const struct frame_lists *lists, const struct layout_track *where,
                       struct scan *scan, struct error *error)
{
    const size_t views = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    double *places = frame_list_read(lists, where->path.text, KEY_PROJECTION, views);
    if (!places)
        return true;
    const double mm = metadata_unit(lists->file, where->path.text, QUANTITY_LENGTH);
    for (size_t view = 0; mm > 0 && view < views; view++)
        places[view] *= mm;
    struct stage_track *track = &scan->stage.tracks[scan->stage.count++];
    *track = (struct stage_track){memory_printf(error, "%s", where->path.text), where->axis,
                                  mm > 0 ? STAGE_MILLIMETRES : where->unit, where->has_direction,
                                  places};
    return track->name;
}

bool instrument_read(const struct frame_lists *lists, struct scan *scan, struct error *error)
{
    const struct layout *layout = lists->layout;
    struct orbit *orbit = &scan->stored.orbit;
    orbit->source_axis = layout->source_mm;
    if (layout->magnification > 0) {
        orbit->source_detector = layout->source_mm * layout->magnification;
        orbit->pixel = layout->pixel_mm * layout->magnification;
    }
    for (size_t track = 0; track < layout->track_count; track++)
        if (!read_track(lists, &layout->tracks[track], scan, error))
            return false;
    return read_flips(lists->file, layout, scan, error);
}
