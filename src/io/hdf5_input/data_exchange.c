/* Data Exchange, the convention of the Advanced Photon Source. */
#include "io/hdf5_input/layout.h"

#include "io/hdf5_input/metadata.h"
#include "io/scan_geometry.h"

#include <string.h>
#include <strings.h>

#define INSTRUMENT "measurement/instrument/"
#define DETECTOR INSTRUMENT "detector/"
#define ACQUISITION "process/acquisition/"

static bool is_exchange_group(const char *group)
{
    return strncmp(name_last(group), "exchange", strlen("exchange")) == 0;
}

bool data_exchange_is_scan(hid_t file, const char *group)
{
    return is_exchange_group(group) && *layout_member(file, group, "data").text;
}

/* Beamlines and versions of their software keep these in different places. */
static void find_exposures(hid_t file, const char *root, struct layout *layout)
{
    layout->times = layout_first_member(
        file, root, ACQUISITION "image_exposure_time " DETECTOR "exposure_time");
    layout->times_are_seconds = true;
    const struct name mode = layout_first_member(
        file, root,
        ACQUISITION "flat_fields/different_flat_exposure " DETECTOR "different_flat_exposure");
    if (*mode.text && strcasecmp(metadata_text(file, mode.text).text, "Different") == 0)
        layout->flat_times = layout_first_member(
            file, root,
            ACQUISITION "flat_fields/flat_exposure_time " DETECTOR "exposure_time_flat");
    layout->monitor = layout_member(file, root, INSTRUMENT "source/current");
    layout->levels[STACK_FLATS] =
        layout_member(file, root, ACQUISITION "flat_fields/flat_field_value");
    layout->levels[STACK_DARKS] =
        layout_first_member(file, root,
                            ACQUISITION "dark_fields/dark_field_value " ACQUISITION
                                        "dark_fields/value " DETECTOR "dark_field_value");
}

/* detector/pixel_size is the camera's pixel, before the optics. */
static void find_lengths(hid_t file, const char *root, struct layout *layout)
{
    const struct name pixel = layout_first_member(
        file, root,
        INSTRUMENT "detection_system/objective/resolution " DETECTOR "actual_pixel_size_x");
    const struct name distance = layout_first_member(
        file, root,
        INSTRUMENT "sample/detector_distance " INSTRUMENT "sample_motor_stack/detector_distance");
    layout->pixel_mm = metadata_millimetres(file, pixel.text);
    layout->distance_mm = metadata_millimetres(file, distance.text);
    layout->energy_kev =
        metadata_kev(file, layout_member(file, root, INSTRUMENT "monochromator/energy").text);
}

/* Adds STEMx, STEMy and so on. The convention does not say which way they run on the detector. */
static void find_tracks(hid_t file, const char *group, const char *stem, int axes,
                        enum stage_unit unit, struct layout *layout)
{
    for (int axis = 0; axis < axes; axis++)
        layout->tracks[layout->track_count++] = (struct layout_track){
            layout_member(file, group, name_printf("%s%c", stem, 'x' + axis).text),
            layout_stage_axis(layout, axis), unit, false};
}

void data_exchange_find(hid_t file, const char *group, const char *frames, struct layout *layout)
{
    layout->format = is_exchange_group(group) ? "Data Exchange" : "HDF5";
    layout->stacks[STACK_PROJECTIONS] =
        frames ? name_printf("%s", frames) : layout_member(file, group, "data");
    layout->stacks[STACK_FLATS] = layout_member(file, group, "data_white");
    layout->stacks[STACK_DARKS] = layout_member(file, group, "data_dark");
    layout->angles = layout_member(file, group, "theta");
    layout->flat_angles = layout_member(file, group, "theta_white");
    find_tracks(file, group, "data_shift_", 2, STAGE_PIXELS, layout);
    /* These describe the measurement. Further groups may hold binned or cropped copies of it. */
    if (strcmp(name_last(group), "exchange") == 0) {
        const struct name root = name_parent(group);
        find_exposures(file, root.text, layout);
        layout->frame_types = layout_member(file, root.text, ACQUISITION "image_type");
        layout->frames_complete = layout_member(file, root.text, ACQUISITION "image_is_complete");
        layout->rotation = layout_member(file, root.text, ACQUISITION "rotation");
        layout->geometry = layout_member(file, root.text, SCAN_GEOMETRY_GROUP);
        if (!*layout->angles.text && !*layout->rotation.text)
            layout->angles = layout_member(file, root.text, ACQUISITION "image_theta");
        find_lengths(file, root.text, layout);
        find_tracks(file, root.text, ACQUISITION "sample_position_", 3, STAGE_NO_UNIT, layout);
        find_tracks(file, root.text, ACQUISITION "sample_image_shift_", 2, STAGE_PIXELS, layout);
    }
}
