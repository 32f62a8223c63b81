/* Nikon's .xtekct: INI, in mm, with the frames in TIFF files. The signs follow the way that CIL
 * reads these files; docs/input.md has them. */
#include "io/scan_format.h"

#include "base/name.h"
#include "io/image_input/parameters.h"
#include "io/image_input/series.h"
#include "io/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define SUFFIX ".xtekct"
#define MAX_FILE_BYTES MIB
#define ANGLE_TOLERANCE 0.5 /* degrees, or a step if that is more */

enum { USUAL_DIGITS = 4, MOST_DIGITS = 9 };

struct reading {
    const struct scan_request *request;
    struct scan *scan;
    struct parameters keys;
    size_t views, digits;
    double step; /* degrees */
    struct name prefix;
};

/* Other sections use some of the same keys. A name may hold # or ;, so no comment follows a value.
 */
static bool parse(char *text, struct parameters *keys, struct error *error)
{
    bool inside = false, found = false;
    size_t number = 1;
    for (char *line; (line = text_next_line(&text)); number++) {
        line = text_trim(line);
        if (*line == '[')
            found |= inside = strncasecmp(line, "[XTekCT]", strlen("[XTekCT]")) == 0;
        else if (inside && *line && *line != ';' && *line != '#' && !strchr(line, '='))
            return BAD_INPUT(error, "line %zu: expected NAME=VALUE", number);
        else if (inside && *line != ';' && *line != '#' &&
                 !(parameters_check_key(line, number, error) &&
                   parameters_add(keys, line, number, error)))
            return false;
    }
    return found || BAD_INPUT(error, "it has no [XTekCT] section");
}

static bool read_counts(struct reading *reading, struct error *error)
{
    static const char *const needed[] = {"Name",        "Projections",   "AngularStep",
                                         "SrcToObject", "SrcToDetector", "DetectorPixelSizeX"};
    const struct parameters *keys = &reading->keys;
    for (size_t key = 0; key < LENGTH_OF(needed); key++)
        if (!parameters_require(keys, needed[key], error))
            return false;
    if (strcasecmp(parameters_text(keys, "Units", "mm"), "mm") != 0)
        return BAD_PARAMETER(parameters_find(keys, "Units"), "is not mm", error);
    reading->digits = USUAL_DIGITS;
    return parameters_whole(keys, "Projections", 1, MAX_VIEWS, &reading->views, error) &&
           parameters_whole(keys, "InputDigits", 1, MOST_DIGITS, &reading->digits, error) &&
           parameters_number(keys, "AngularStep", &reading->step, error) &&
           parameters_positive(keys, "WhiteLevel", &reading->scan->white, error) &&
           (reading->step != 0 ||
            BAD_PARAMETER(parameters_find(keys, "AngularStep"), "turns nothing", error));
}

/* Windows does not tell .tif from .TIF. */
static struct name frame_path(const struct reading *reading, size_t number)
{
    const struct name stem =
        name_printf("%s%0*zu", reading->prefix.text, (int)reading->digits, number);
    const struct name upper = name_printf("%s.TIF", stem.text);
    return access(upper.text, F_OK) == 0 ? upper : name_printf("%s.tif", stem.text);
}

static bool check_last_frame(const struct reading *reading, struct error *error)
{
    const bool closes = angles_close_circle((double)reading->views * reading->step, reading->step);
    const struct name last = frame_path(reading, reading->views);
    const struct name extra = frame_path(reading, reading->views + 1 + closes);
    if (access(last.text, F_OK) != 0)
        return BAD_INPUT(error, "it has Projections=%zu, but %s is missing", reading->views,
                         last.text);
    return access(extra.text, F_OK) != 0 ||
           BAD_INPUT(error, "it has Projections=%zu, but there is also %s", reading->views,
                     extra.text);
}

static bool read_frames(struct reading *reading, struct error *error)
{
    const struct parameters *keys = &reading->keys;
    struct name folder = name_printf("%s", parameters_text(keys, "InputFolderName", ""));
    for (char *backslash; (backslash = strchr(folder.text, '\\'));)
        *backslash = '/';
    reading->prefix =
        name_printf("%s/%s%s%s%s", name_parent(reading->request->path).text, folder.text,
                    *folder.text ? "/" : "",
                    parameters_text(keys, "InputName", parameters_text(keys, "Name", "")),
                    parameters_text(keys, "InputSeparator", "_"));
    struct path_list files = {0};
    bool ok = check_last_frame(reading, error);
    for (size_t view = 0; ok && view < reading->views; view++)
        ok = path_list_add(&files, frame_path(reading, view + 1).text, error);
    ok = ok && series_open_role(reading->request, &files, STACK_PROJECTIONS, reading->scan, error);
    path_list_clear(&files);
    return ok && (stack_shape(reading->scan->stacks[STACK_PROJECTIONS]).frames == reading->views ||
                  BAD_INPUT(error, "its TIFF files must hold one frame each"));
}

/* Where the detector's middle lies along one axis of the images, which may be a region of it. Files
 * contradict themselves here, so the images may have either size. */
static bool find_middle(const struct parameters *keys, char axis, size_t pixels, double *middle,
                        struct error *error)
{
    const struct name key = name_printf("DetectorPixels%c", axis);
    size_t detector = pixels, region = 0, start = 0;
    if (!parameters_whole(keys, key.text, 1, MAX_ROWS, &detector, error) ||
        !parameters_whole(keys, name_printf("RegionPixels%c", axis).text, 0, MAX_ROWS, &region,
                          error) ||
        !parameters_whole(keys, name_printf("RegionStart%c", axis).text, 0, MAX_ROWS, &start,
                          error))
        return false;
    const bool cropped = pixels != detector && start > 0;
    *middle = cropped ? geometry_middle(detector) - (double)start : geometry_middle(pixels);
    return pixels == detector || pixels == region ||
           BAD_PARAMETER(parameters_find(keys, key.text),
                         name_printf("is not the images' %zu pixels", pixels).text, error);
}

static bool read_beam(const struct parameters *keys, struct orbit *orbit, struct error *error)
{
    orbit->beam = BEAM_CONE;
    orbit->reverse = true;
    if (!parameters_positive(keys, "SrcToObject", &orbit->source_axis, error) ||
        !parameters_positive(keys, "SrcToDetector", &orbit->source_detector, error) ||
        !parameters_positive(keys, "DetectorPixelSizeX", &orbit->pixel, error))
        return false;
    double height = orbit->pixel;
    return parameters_positive(keys, "DetectorPixelSizeY", &height, error) &&
           (fabs(height / orbit->pixel - 1) <= SQUARE_PIXEL_TOLERANCE ||
            BAD_PARAMETER(parameters_find(keys, "DetectorPixelSizeY"),
                          "differs from DetectorPixelSizeX, and pixels must be square", error));
}

/* An axis with no offset at all has not been measured. */
static bool read_axis(const struct reading *reading, struct error *error)
{
    const struct parameters *keys = &reading->keys;
    const struct stack_shape shape = stack_shape(reading->scan->stacks[STACK_PROJECTIONS]);
    struct orbit *orbit = &reading->scan->stored.orbit;
    double top = 0, bottom = 0, across = 0, up = 0, tilt = 0;
    if (!parameters_number(keys, "CentreOfRotationTop", &top, error) ||
        !parameters_number(keys, "CentreOfRotationBottom", &bottom, error))
        return false;
    const double magnification = orbit->source_detector / orbit->source_axis;
    double offset = (top + bottom) / 2 / magnification;
    orbit->roll = atan2(bottom - top, (double)shape.rows * orbit->pixel) * (180 / M_PI);
    if (!parameters_number(keys, "ObjectOffsetX", &offset, error) ||
        !parameters_number(keys, "ObjectRoll", &orbit->roll, error) ||
        !parameters_number(keys, "ObjectTilt", &tilt, error) ||
        !parameters_number(keys, "DetectorOffsetX", &across, error) ||
        !parameters_number(keys, "DetectorOffsetY", &up, error) ||
        !find_middle(keys, 'X', shape.columns, &orbit->center, error) ||
        !find_middle(keys, 'Y', shape.rows, &orbit->center_row, error))
        return false;
    orbit->tilt = 0 - tilt;
    orbit->center += (offset * magnification + across) / orbit->pixel;
    orbit->center_row += up / orbit->pixel;
    reading->scan->stored.center_is_known = offset != 0 || across != 0;
    return true;
}

/* The stage's log is rounded and may start anywhere, so it only confirms the step. */
static bool check_log(const struct reading *reading, struct error *error)
{
    const char *path = reading->request->path;
    const struct name log = name_printf("%.*s.ang", (int)(strlen(path) - strlen(SUFFIX)), path);
    if (access(log.text, F_OK) != 0)
        return true;
    size_t views = reading->views;
    double *logged =
        angles_resolve(&(struct angles_request){ANGLES_FILE, .path = log.text}, &views, error);
    bool ok = logged && scan_add_file(reading->scan, log.text, error);
    const double tolerance = fmax(ANGLE_TOLERANCE, fabs(reading->step) / 2);
    const double step =
        ok && views > 1 ? copysign(reading->step, remainder(logged[1] - logged[0], 360)) : 0;
    for (size_t view = 0; ok && view < views; view++)
        ok = fabs(remainder(logged[view] - logged[0] - (double)view * step, 360)) <= tolerance ||
             BAD_INPUT(error,
                       "%s has frame %zu at %g degrees, which does not fit AngularStep=%g; give "
                       "--angles with that file or a range",
                       log.text, view + 1, logged[view], reading->step);
    free(logged);
    return ok;
}

static bool read_angles(const struct reading *reading, struct error *error)
{
    if (reading->request->angles.form != ANGLES_NOT_GIVEN)
        return true;
    struct angles_request angles = {.form = ANGLES_END_LEFT_OUT, .count = reading->views};
    if (!parameters_number(&reading->keys, "InitialAngle", &angles.first, error) ||
        !check_log(reading, error))
        return false;
    angles.last = angles.first + (double)reading->views * reading->step;
    size_t views = reading->views;
    reading->scan->degrees = angles_resolve(&angles, &views, error);
    return reading->scan->degrees &&
           angles_check_unit(reading->scan->degrees, views, 1, "AngularStep", error);
}

static bool read_scan(const struct scan_request *request, struct scan *scan, struct error *error)
{
    char *text = text_file_read(request->path, MAX_FILE_BYTES, error);
    if (!text)
        return false;
    scan->format = "Nikon";
    struct reading reading = {.request = request, .scan = scan};
    const bool ok =
        parse(text, &reading.keys, error) && read_counts(&reading, error) &&
        read_frames(&reading, error) &&
        (request->no_angles || (read_beam(&reading.keys, &scan->stored.orbit, error) &&
                                read_axis(&reading, error) && read_angles(&reading, error)));
    if (!ok)
        error_prefix(error, "%s", request->path);
    free(reading.keys.items);
    free(text);
    return ok;
}

static bool recognises(const char *path)
{
    return name_ends_in(path, SUFFIX);
}

const struct scan_format nikon_scan_format = {recognises, read_scan};
