/* The scan that a PyHST .par file describes. */
#include "io/scan_format.h"

#include "base/memory.h"
#include "base/name.h"
#include "io/image_input/par_file.h"
#include "io/image_input/rearranged.h"
#include "io/image_input/series.h"
#include "io/text_file.h"

#include <stdlib.h>
#include <unistd.h>

#define MAX_FILE_BYTES (256 * KIB)
#define MAX_FILE_NUMBER ((size_t)1 << 40)

enum { USUAL_DIGITS = 4, MOST_DIGITS = 20 };

struct numbering {
    struct name prefix;
    const char *postfix;
    size_t first, last, interval, digits;
};

struct reading {
    const struct scan_request *request;
    struct scan *scan;
    struct parameters keys;
    struct numbering views;
    bool subtracts, divides;
};

/* A scan that has moved keeps the paths of its first home, so those that lead nowhere are taken to
 * mean the .par file's folder. */
static struct name locate(const struct reading *reading, const char *key)
{
    const char *path = parameters_text(&reading->keys, key, "");
    if (*path == '/' && access(name_parent(path).text, F_OK) == 0)
        return name_printf("%s", path);
    return name_printf("%s/%s", name_parent(reading->request->path).text,
                       *path == '/' ? name_last(path) : path);
}

/* `group` is "" for the projections and "FF_" for the flats. */
static bool read_numbering(const struct reading *reading, const char *group,
                           struct numbering *numbering, struct error *error)
{
    const struct parameters *keys = &reading->keys;
    const struct name prefix = name_printf("%sPREFIX", *group ? group : "FILE_");
    const struct name postfix = name_printf("%sPOSTFIX", *group ? group : "FILE_");
    const struct name first = name_printf("%sNUM_FIRST_IMAGE", group);
    const struct name last = name_printf("%sNUM_LAST_IMAGE", group);
    *numbering = (struct numbering){locate(reading, prefix.text),
                                    parameters_text(keys, postfix.text, ".edf"), .interval = 1,
                                    .digits = USUAL_DIGITS};
    bool varies = false;
    const bool ok =
        parameters_require(keys, prefix.text, error) &&
        parameters_require(keys, first.text, error) && parameters_require(keys, last.text, error) &&
        parameters_whole(keys, first.text, 0, MAX_FILE_NUMBER, &numbering->first, error) &&
        parameters_whole(keys, name_printf("%sFILE_INTERVAL", group).text, 1, MAX_VIEWS,
                         &numbering->interval, error) &&
        parameters_whole(keys, last.text, numbering->first,
                         numbering->first + (MAX_VIEWS - 1) * numbering->interval, &numbering->last,
                         error) &&
        parameters_whole(keys, name_printf("%sLENGTH_OF_NUMERICAL_PART", group).text, 0,
                         MOST_DIGITS, &numbering->digits, error) &&
        par_file_switch(keys, name_printf("%sNUMBER_LENGTH_VARIES", group).text, &varies, error);
    if (varies)
        numbering->digits = 0;
    return ok;
}

static struct name numbered_path(const struct numbering *numbering, size_t number)
{
    return name_printf("%s%0*zu%s", numbering->prefix.text, (int)numbering->digits, number,
                       numbering->postfix);
}

static size_t file_count(const struct numbering *numbering)
{
    return (numbering->last - numbering->first) / numbering->interval + 1;
}

static size_t file_number(const struct numbering *numbering, size_t file)
{
    return size_min(numbering->first + file * numbering->interval, numbering->last);
}

/* Each file must hold one frame, as its number is its place. */
static bool open_numbered(const struct reading *reading, const struct numbering *numbering,
                          size_t count, enum stack_role role, struct error *error)
{
    const struct name last = numbered_path(numbering, file_number(numbering, count - 1));
    if (access(last.text, F_OK) != 0)
        return BAD_INPUT(error, "its last %s, %s, is missing", scan_frame_names[role], last.text);
    struct path_list files = {0};
    bool ok = true;
    for (size_t file = 0; ok && file < count; file++)
        ok = path_list_add(&files, numbered_path(numbering, file_number(numbering, file)).text,
                           error);
    ok = ok && series_open_role(reading->request, &files, role, reading->scan, error);
    path_list_clear(&files);
    return ok && (stack_shape(reading->scan->stacks[role]).frames == count ||
                  BAD_INPUT(error, "the files up to %s must hold one frame each", last.text));
}

static bool open_single(const struct reading *reading, const char *key, enum stack_role role,
                        struct error *error)
{
    struct name path = locate(reading, key);
    return parameters_require(&reading->keys, key, error) &&
           series_open_role(reading->request,
                            &(struct path_list){(char *[]){path.text}, .count = 1}, role,
                            reading->scan, error);
}

/* A flat has the number of the projection that follows it. The last may be off the interval. */
static bool open_changing_flats(const struct reading *reading, struct error *error)
{
    struct numbering flats;
    if (!read_numbering(reading, "FF_", &flats, error))
        return false;
    size_t count = file_count(&flats);
    count += file_number(&flats, count - 1) < flats.last &&
             access(numbered_path(&flats, flats.last).text, F_OK) == 0;
    if (!open_numbered(reading, &flats, count, STACK_FLATS, error))
        return false;
    const struct numbering *views = &reading->views;
    double *places = reading->scan->flat_places = memory_alloc(count, sizeof *places, error);
    for (size_t flat = 0; places && flat < count; flat++) {
        const size_t past = size_max(file_number(&flats, flat), views->first) - views->first;
        places[flat] =
            (double)size_min(size_divide_up(past, views->interval), file_count(views)) - 0.5;
    }
    return places;
}

/* Without its switch, a correction is on if its file is named. */
static bool read_values(struct reading *reading, struct error *error)
{
    const struct parameters *keys = &reading->keys;
    const struct scan_request *request = reading->request;
    reading->subtracts = parameters_find(keys, "BACKGROUND_FILE");
    reading->divides =
        parameters_find(keys, "FLATFIELD_FILE") || parameters_find(keys, "FF_PREFIX");
    bool logarithm = true;
    if (!par_file_switch(keys, "SUBTRACT_BACKGROUND", &reading->subtracts, error) ||
        !par_file_switch(keys, "CORRECT_FLATFIELD", &reading->divides, error) ||
        !par_file_switch(keys, "TAKE_LOGARITHM", &logarithm, error))
        return false;
    const struct parameter_entry *stated = parameters_find(keys, "TAKE_LOGARITHM");
    if (!stated || request->values || request->white != 0 || request->flats)
        return true;
    if (!reading->subtracts && !reading->divides)
        reading->scan->values = logarithm ? VALUES_TRANSMISSION : VALUES_ATTENUATION;
    else if (!logarithm)
        return BAD_PARAMETER(stated, "is not supported with flats or darks; give --values", error);
    else if (!reading->divides)
        reading->scan->white = 1;
    return true;
}

static bool open_stacks(struct reading *reading, struct error *error)
{
    bool changing = !parameters_find(&reading->keys, "FLATFIELD_FILE");
    if (!read_numbering(reading, "", &reading->views, error) ||
        !par_file_switch(&reading->keys, "FLATFIELD_CHANGING", &changing, error) ||
        !open_numbered(reading, &reading->views, file_count(&reading->views), STACK_PROJECTIONS,
                       error))
        return false;
    if (reading->divides && scan_uses(reading->request, reading->scan, STACK_FLATS) &&
        !(changing ? open_changing_flats(reading, error)
                   : open_single(reading, "FLATFIELD_FILE", STACK_FLATS, error)))
        return false;
    return !reading->subtracts || !scan_uses(reading->request, reading->scan, STACK_DARKS) ||
           open_single(reading, "BACKGROUND_FILE", STACK_DARKS, error);
}

static bool check_size(const struct parameters *keys, const char *key, size_t pixels,
                       struct error *error)
{
    size_t stated = pixels;
    return parameters_whole(keys, key, 1, MAX_ROWS, &stated, error) &&
           (stated == pixels ||
            BAD_PARAMETER(parameters_find(keys, key),
                          name_printf("is not the images' %zu pixels", pixels).text, error));
}

static bool read_detector(const struct reading *reading, struct error *error)
{
    const struct parameters *keys = &reading->keys;
    struct scan *scan = reading->scan;
    const struct stack_shape shape = stack_shape(scan->stacks[STACK_PROJECTIONS]);
    double width = 0, height = 0;
    bool vertical = true;
    if (!check_size(keys, "NUM_IMAGE_1", shape.columns, error) ||
        !check_size(keys, "NUM_IMAGE_2", shape.rows, error) ||
        !parameters_positive(keys, "IMAGE_PIXEL_SIZE_1", &width, error) ||
        !parameters_positive(keys, "IMAGE_PIXEL_SIZE_2", &height, error) ||
        !par_file_switch(keys, "ROTATION_VERTICAL", &vertical, error))
        return false;
    if (height > 0 && fabs(width / height - 1) > SQUARE_PIXEL_TOLERANCE)
        return BAD_PARAMETER(parameters_find(keys, "IMAGE_PIXEL_SIZE_2"),
                             "differs from IMAGE_PIXEL_SIZE_1, and pixels must be square", error);
    scan->pixel_mm = width / 1000;
    if (vertical)
        return true;
    scan->pages = PAGES_TRANSPOSED;
    for (enum stack_role role = 0; role < STACK_ROLES; role++)
        if (scan->stacks[role] &&
            !(scan->stacks[role] = stack_of_transposes(scan->stacks[role], error)))
            return false;
    return true;
}

/* A range that spans the detector means all, also of a grid that is wider. */
static bool read_range(const struct parameters *keys, int axis, size_t pixels, struct range *range,
                       struct error *error)
{
    const struct name end_key = name_printf("END_VOXEL_%d", axis);
    size_t start = 1, end = pixels;
    if (!parameters_whole(keys, name_printf("START_VOXEL_%d", axis).text, 1,
                          parameters_find(keys, end_key.text) ? MAX_ROWS : pixels, &start, error) ||
        !parameters_whole(keys, end_key.text, start, MAX_ROWS, &end, error))
        return false;
    if (start > 1 || end < pixels)
        *range = (struct range){start - 1, end};
    return true;
}

static bool read_region(const struct reading *reading, struct error *error)
{
    const struct parameters *keys = &reading->keys;
    const struct stack_shape shape = stack_shape(reading->scan->stacks[STACK_PROJECTIONS]);
    struct box *region = &reading->scan->region;
    if (!read_range(keys, 1, shape.columns, &region->x, error) ||
        !read_range(keys, 2, shape.columns, &region->y, error) ||
        !read_range(keys, 3, shape.rows, &region->z, error))
        return false;
    return !(region->x.end || region->y.end) ||
           !par_file_has_option(keys, "axis_to_the_center", 'N') ||
           BAD_PARAMETER(parameters_find(keys, "OPTIONS"),
                         "puts the region on a grid that is not centred on the axis; set "
                         "'axis_to_the_center':'Y'",
                         error);
}

static bool read_angles(const struct reading *reading, struct error *error)
{
    const struct parameters *keys = &reading->keys;
    const struct name path = locate(reading, "ANGLES_FILE");
    size_t views = file_count(&reading->views);
    struct angles_request angles = {ANGLES_FILE, .path = path.text};
    double offset = 0, step = 0;
    if (!parameters_find(keys, "ANGLES_FILE")) {
        if (!parameters_number(keys, "ANGLE_BETWEEN_PROJECTIONS", &step, error))
            return false;
        if (step == 0)
            return BAD_INPUT(error, "it gives no ANGLE_BETWEEN_PROJECTIONS; give --angles");
        angles = (struct angles_request){ANGLES_END_LEFT_OUT, .last = (double)views * step};
    } else if (!scan_add_file(reading->scan, path.text, error)) {
        return false;
    }
    if (!parameters_number(keys, "ANGLE_OFFSET", &offset, error))
        return false;
    double *degrees = reading->scan->degrees = angles_resolve(&angles, &views, error);
    for (size_t view = 0; degrees && view < views; view++)
        degrees[view] += offset;
    return degrees &&
           (step == 0 || angles_check_unit(degrees, views, 1, "ANGLE_BETWEEN_PROJECTIONS", error));
}

static bool read_geometry(const struct reading *reading, struct error *error)
{
    struct acquisition *stored = &reading->scan->stored;
    stored->center_is_known = parameters_find(&reading->keys, "ROTATION_AXIS_POSITION");
    return parameters_number(&reading->keys, "ROTATION_AXIS_POSITION", &stored->orbit.center,
                             error) &&
           read_region(reading, error) &&
           (reading->request->angles.form != ANGLES_NOT_GIVEN || read_angles(reading, error));
}

static bool read_scan(const struct scan_request *request, struct scan *scan, struct error *error)
{
    char *text = text_file_read(request->path, MAX_FILE_BYTES, error);
    if (!text)
        return false;
    scan->format = "PyHST";
    struct reading reading = {.request = request, .scan = scan};
    const bool ok = par_file_parse(text, &reading.keys, error) &&
                    par_file_check_support(&reading.keys, error) && read_values(&reading, error) &&
                    open_stacks(&reading, error) && read_detector(&reading, error) &&
                    (request->no_angles || read_geometry(&reading, error));
    if (!ok)
        error_prefix(error, "%s", request->path);
    free(reading.keys.items);
    free(text);
    return ok;
}

static bool recognises(const char *path)
{
    return name_ends_in(path, ".par");
}

const struct scan_format pyhst_scan_format = {recognises, read_scan};
