#include "io/scan_format.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct scan_format *const formats[] = {&hdf5_scan_format, &nikon_scan_format,
                                                    &pyhst_scan_format, &image_scan_format};
const char *const scan_frame_names[STACK_ROLES] = {"projection", "flat", "dark"};

bool scan_uses(const struct scan_request *request, const struct scan *scan, enum stack_role role)
{
    const enum values values = request->values ? request->values : scan->values;
    const bool raw = values == VALUES_UNKNOWN || values == VALUES_COUNTS;
    const bool replaced =
        role == STACK_FLATS ? request->flats || request->white != 0 : request->darks != NULL;
    return role == STACK_PROJECTIONS || (raw && !replaced);
}

bool scan_add_stamped_file(struct scan *scan, const char *path, struct file_stamp stamp,
                           struct error *error)
{
    return path_list_add(&scan->files, path, error) &&
           stamped_files_add(&scan->stamps, path, stamp, error);
}

bool scan_add_file(struct scan *scan, const char *path, struct error *error)
{
    return scan_add_stamped_file(scan, path, file_stamp_of_path(path), error);
}

bool scan_note_origin(struct scan *scan, enum stack_role role, const char *origin,
                      struct error *error)
{
    return (scan->origins[role] = memory_printf(error, "%s", origin));
}

bool scan_check_frame(const struct scan *scan, enum stack_role role, size_t frame,
                      struct error *error)
{
    if (stack_check_frame(scan->stacks[role], frame, error))
        return true;
    error_prefix(error, "%s %zu is missing", scan_frame_names[role], frame);
    return false;
}

/* The first option that only an HDF5 file can honour, or NULL. */
static const char *dataset_option(const struct scan_request *request)
{
    return request->entry                           ? "entry"
           : request->data_path                     ? "data-path"
           : request->flats_path && !request->flats ? "flats-path"
           : request->darks_path && !request->darks ? "darks-path"
           : request->angles_path                   ? "angles-path"
           : request->keys_path                     ? "keys-path"
                                                    : NULL;
}

static bool check_options(const struct scan_request *request, const struct scan_format *format,
                          struct error *error)
{
    if (request->white != 0 && (request->flats || request->flats_path))
        return BAD_INPUT(error, "give --white or --flats%s, not both",
                         request->flats ? "" : "-path");
    if (request->sinograms && format != &image_scan_format)
        return BAD_INPUT(error, "--sinograms applies to TIFF and EDF images, not to %s",
                         request->path);
    return format == &hdf5_scan_format || !dataset_option(request) ||
           BAD_INPUT(error, "--%s applies to HDF5 files, and %s is none", dataset_option(request),
                     request->path);
}

static bool read_file(const struct scan_request *request, struct scan *scan, struct error *error)
{
    if (request->blank)
        return blank_scan_read(request, scan, error);
    for (size_t format = 0; format < LENGTH_OF(formats); format++)
        if (formats[format]->recognises(request->path))
            return check_options(request, formats[format], error) &&
                   scan_add_file(scan, request->path, error) &&
                   formats[format]->read(request, scan, error);
    struct stat status;
    if (stat(request->path, &status) != 0 || access(request->path, R_OK) != 0)
        return BAD_INPUT(error, "cannot open %s: %s", request->path, strerror(errno));
    return BAD_INPUT(error, "%s is %s", request->path,
                     status.st_size == 0
                         ? "empty"
                         : "not an HDF5 file, a TIFF or EDF image, a .par or an .xtekct file");
}

static bool check_no_references(const struct scan_request *request, enum values values,
                                struct error *error)
{
    const bool darks = request->darks && strcmp(request->darks, NO_DARKS) != 0;
    return !(request->white != 0 || request->flats || request->flats_path || darks ||
             request->darks_path) ||
           BAD_INPUT(error,
                     "--white, flats and darks apply to counts, but the values are %s; leave the "
                     "option out, or give --values counts",
                     values == VALUES_TRANSMISSION ? "transmission" : "attenuation");
}

static bool settle_values(const struct scan_request *request, struct scan *scan,
                          struct error *error)
{
    for (enum stack_role role = STACK_FLATS; role < STACK_ROLES; role++) {
        struct stack **stack = &scan->stacks[role];
        if (*stack && (!scan_uses(request, scan, role) || stack_shape(*stack).frames == 0)) {
            stack_destroy(*stack);
            *stack = NULL;
        }
    }
    if (request->values)
        scan->values = request->values;
    if (!scan_uses(request, scan, STACK_FLATS))
        scan->white = request->white;
    if (scan->white < 0 || !isfinite(scan->white))
        return BAD_INPUT(error, "--white must be a positive number");
    if (scan->values == VALUES_TRANSMISSION || scan->values == VALUES_ATTENUATION)
        return check_no_references(request, scan->values, error);
    if (!references_read(request, STACK_FLATS, scan, error) ||
        !references_read(request, STACK_DARKS, scan, error))
        return false;
    if (!scan->stacks[STACK_FLATS] && scan->white == 0)
        return BAD_INPUT(
            error,
            "%s has no flats; for counts give --white LEVEL, --flats or --flats-path, else "
            "--values transmission or --values attenuation",
            request->path);
    scan->values = VALUES_COUNTS;
    return scan->white == 0 || scan->white > scan->dark_level ||
           BAD_INPUT(error, "the white level %g is not above the dark level %g", scan->white,
                     scan->dark_level);
}

static bool settle_angles(const struct scan_request *request, struct scan *scan,
                          struct error *error)
{
    size_t views = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    scan->file_views = views;
    if (request->no_angles || scan->stored.vectors)
        return true;
    if (!scan->degrees)
        scan->degrees = angles_resolve(&request->angles, &views, error);
    if (scan->degrees)
        scan->file_degrees = memory_copy(scan->degrees, views, sizeof(double), error);
    return scan->file_degrees && (request->angles.form != ANGLES_FILE ||
                                  scan_add_file(scan, request->angles.path, error));
}

static bool settle(const struct scan_request *request, struct scan *scan, struct error *error)
{
    return settle_values(request, scan, error) && settle_angles(request, scan, error) &&
           scan_settle_views(request, scan, error) && scan_settle_references(scan, error) &&
           scan_settle_exposures(scan, error) &&
           (!request->bad_pixels || bad_pixels_read(request->bad_pixels, scan, error));
}

struct scan *scan_open(const struct scan_request *request, struct error *error)
{
    struct scan *scan = memory_alloc(1, sizeof *scan, error);
    if (!scan)
        return NULL;
    scan->stored.orbit.center_row = NAN;
    if (!read_file(request, scan, error) || !settle(request, scan, error)) {
        scan_close(scan);
        return NULL;
    }
    path_list_sort_unique(&scan->files);
    /* Each source watches its own file. But a file may also change while the scan is being opened,
     * or between one rank's opening and another's, and all that is over by the first read. */
    stack_check_on_first_read(scan->stacks[STACK_PROJECTIONS], &scan->stamps);
    return scan;
}

void scan_close(struct scan *scan)
{
    if (!scan)
        return;
    for (size_t role = 0; role < STACK_ROLES; role++) {
        stack_destroy(scan->stacks[role]);
        free(scan->origins[role]);
        exposures_clear(&scan->exposures[role]);
    }
    path_list_clear(&scan->files);
    stamped_files_clear(&scan->stamps);
    free(scan->degrees);
    free(scan->flat_places);
    free(scan->doses[STACK_PROJECTIONS]);
    free(scan->doses[STACK_FLATS]);
    free(scan->bad_pixels);
    free(scan->file_degrees);
    acquisition_close(&scan->stored);
    stage_clear(&scan->stage);
    free(scan->unreadable_flip);
    free(scan->detector_turn);
    free(scan->view_numbers);
    free(scan);
}
