/* Data Exchange, the convention of the Advanced Photon Source. */
#include "io/hdf5_input/layout.h"

#include "io/hdf5_input/metadata.h"
#include "io/scan_geometry.h"

#include <string.h>
#include <strings.h>

/* Its neighbour detector/pixel_size is the camera's pixel, before the optics. */
#define PIXEL_AT_SAMPLE "/measurement/instrument/detection_system/objective/resolution"
#define ENERGY "/measurement/instrument/monochromator/energy"
#define DETECTOR "measurement/instrument/detector/"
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
    layout->monitor = layout_member(file, root, "measurement/instrument/source/current");
    layout->levels[STACK_FLATS] =
        layout_member(file, root, ACQUISITION "flat_fields/flat_field_value");
    layout->levels[STACK_DARKS] =
        layout_first_member(file, root,
                            ACQUISITION "dark_fields/dark_field_value " ACQUISITION
                                        "dark_fields/value " DETECTOR "dark_field_value");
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
    /* These describe the measurement. Further groups may hold binned or cropped copies of it. */
    if (strcmp(name_last(group), "exchange") == 0) {
        const struct name root = name_parent(group);
        find_exposures(file, root.text, layout);
        layout->frame_types = layout_member(file, root.text, ACQUISITION "image_type");
        layout->frames_complete = layout_member(file, root.text, ACQUISITION "image_is_complete");
        layout->rotation = layout_member(file, root.text, ACQUISITION "rotation");
        layout->geometry = layout_member(file, root.text, SCAN_GEOMETRY_GROUP);
        layout->pixel_mm =
            metadata_millimetres(file, name_printf("%s" PIXEL_AT_SAMPLE, root.text).text);
        layout->energy_kev = metadata_kev(file, name_printf("%s" ENERGY, root.text).text);
    }
}
