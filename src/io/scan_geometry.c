#include "io/scan_geometry.h"

#include "io/hdf5_input/metadata.h"

#include <string.h>

enum { FORMAT_VERSION = 1, SHIFT_NUMBERS = 2, VIEW_NUMBERS = 12 };

_Static_assert(sizeof(struct detector_point) == SHIFT_NUMBERS * sizeof(double) &&
                   sizeof(struct view) == VIEW_NUMBERS * sizeof(double),
               "both are stored as they lie in memory");

static const char *const beam_names[] = {
    [BEAM_PARALLEL] = "parallel", [BEAM_FAN] = "fan", [BEAM_CONE] = "cone"};

/* A number at its default is left out. */
struct stored_number {
    const char *name, *units;
    size_t field;
    double least, most;
};

#define FIELD(member) offsetof(struct orbit, member)
static const struct stored_number numbers[] = {
    {"detector_pixel", "mm", FIELD(pixel), 1e-9, 1e6},
    {"center", NULL, FIELD(center), -(double)MAX_COLUMNS, MAX_COLUMNS},
    {"center_row", NULL, FIELD(center_row), -(double)MAX_ROWS, MAX_ROWS},
    {"source_axis", "mm", FIELD(source_axis), 1e-9, 1e6},
    {"source_detector", "mm", FIELD(source_detector), 1e-9, 1e6},
    {"tilt", "degrees", FIELD(tilt), -90, 90},
    {"roll", "degrees", FIELD(roll), -180, 180},
    {"pitch", "mm", FIELD(pitch), -1e6, 1e6},
};

static const struct {
    const char *name;
    size_t field;
} flags[] = {
    {"reverse", FIELD(reverse)},
    {"flip_columns", FIELD(flip_columns)},
    {"flip_rows", FIELD(flip_rows)},
};

static struct name path_of(const char *member)
{
    return name_printf("/" SCAN_GEOMETRY_GROUP "/%s", member);
}

static void write_orbit(struct hdf5_layout *layout, const struct acquisition *acquisition)
{
    const struct orbit *orbit = &acquisition->orbit;
    const struct orbit defaults = {
        .pixel = orbit->beam == BEAM_PARALLEL ? orbit->pixel : NAN,
        .center = acquisition->center_is_known ? NAN : orbit->center,
        .center_row = geometry_middle(orbit->rows),
    };
    for (const struct stored_number *each = numbers; each < numbers + LENGTH_OF(numbers); each++) {
        const double value = *(const double *)((const char *)orbit + each->field);
        if (value != *(const double *)((const char *)&defaults + each->field))
            hdf5_put_number(layout, path_of(each->name).text, value, each->units);
    }
    for (size_t flag = 0; flag < LENGTH_OF(flags); flag++)
        if (*((const bool *)orbit + flags[flag].field))
            hdf5_put_number(layout, path_of(flags[flag].name).text, 1, NULL);
    if (orbit->shifts)
        hdf5_put_table(layout, path_of("shifts").text, orbit->shifts, orbit->view_count,
                       SHIFT_NUMBERS, NULL);
}

void scan_geometry_write(struct hdf5_layout *layout, const struct acquisition *acquisition)
{
    hdf5_put_number(layout, path_of("format_version").text, FORMAT_VERSION, NULL);
    hdf5_put_text(layout, path_of("beam").text, beam_names[acquisition->orbit.beam]);
    if (acquisition->vectors)
        hdf5_put_table(layout, path_of("vectors").text, acquisition->vectors,
                       acquisition->orbit.view_count, VIEW_NUMBERS, "mm");
    else
        write_orbit(layout, acquisition);
}

static bool read_beam(hid_t group, struct orbit *orbit, struct error *error)
{
    const double version = metadata_number(group, "format_version");
    if (version != FORMAT_VERSION)
        return BAD_INPUT(error, "its format_version is %g, and this raysum reads %d", version,
                         FORMAT_VERSION);
    const struct name name = metadata_text(group, "beam");
    for (orbit->beam = BEAM_PARALLEL; orbit->beam < LENGTH_OF(beam_names); orbit->beam++)
        if (strcmp(name.text, beam_names[orbit->beam]) == 0)
            return true;
    return BAD_INPUT(error, "the beam is \"%s\", not parallel, fan or cone", name.text);
}

static bool read_number(hid_t group, const struct stored_number *number, double *value,
                        struct error *error)
{
    if (!object_is_named(group, number->name))
        return true;
    const struct name units = metadata_attribute(group, number->name, "units");
    if (number->units && *units.text && strcmp(units.text, number->units) != 0)
        return BAD_INPUT(error, "%s is in %s, and must be in %s", number->name, units.text,
                         number->units);
    *value = metadata_number(group, number->name);
    return (*value >= number->least && *value <= number->most) ||
           BAD_INPUT(error, "%s is not a number from %g to %g", number->name, number->least,
                     number->most);
}

static bool read_orbit(hid_t group, struct orbit *orbit, struct error *error)
{
    for (const struct stored_number *each = numbers; each < numbers + LENGTH_OF(numbers); each++)
        if (!read_number(group, each, (double *)((char *)orbit + each->field), error))
            return false;
    for (size_t flag = 0; flag < LENGTH_OF(flags); flag++) {
        double value = 0;
        if (!read_number(group, &(struct stored_number){.name = flags[flag].name, .most = 1},
                         &value, error))
            return false;
        *((bool *)orbit + flags[flag].field) = value != 0;
    }
    if (!object_is_named(group, "shifts"))
        return true;
    orbit->shifts = metadata_table(group, "shifts", orbit->view_count, SHIFT_NUMBERS, error);
    return orbit->shifts;
}

static bool read_group(hid_t group, struct acquisition *acquisition, struct error *error)
{
    if (!read_beam(group, &acquisition->orbit, error))
        return false;
    acquisition->center_is_known = object_is_named(group, "center");
    if (!object_is_named(group, "vectors"))
        return read_orbit(group, &acquisition->orbit, error);
    acquisition->vectors =
        metadata_table(group, "vectors", acquisition->orbit.view_count, VIEW_NUMBERS, error);
    return acquisition->vectors;
}

bool scan_geometry_read(hid_t file, const char *group, struct acquisition *acquisition,
                        struct error *error)
{
    SCOPED const hid_t opened = object_open(file, group, error);
    if (opened >= 0 && read_group(opened, acquisition, error))
        return true;
    error_prefix(error, "%s in %s", group, object_file(file).text);
    return false;
}
