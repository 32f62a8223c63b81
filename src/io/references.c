/* Flats and darks from files of their own: --flats and --darks. */
#include "io/scan_format.h"

#include "base/name.h"
#include "io/image_input/folder.h"
#include "io/image_input/rearranged.h"
#include "io/image_input/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool scan_darks_are_level(const char *darks, double *level)
{
    char *end;
    struct stat status;
    const double number = strtod(darks, &end);
    if (end == darks || *end || !isfinite(number) || lstat(darks, &status) == 0)
        return false;
    *level = number;
    return true;
}

/* Beside sinograms, they may be stored either way. */
static bool arrange(struct scan *scan, const char *path, enum stack_role role, struct error *error)
{
    struct stack **stack = &scan->stacks[role];
    const struct stack_shape shape = stack_shape(*stack);
    const size_t rows = stack_shape(scan->stacks[STACK_PROJECTIONS]).rows;
    if (scan->pages == PAGES_TRANSPOSED)
        return (*stack = stack_of_transposes(*stack, error));
    if (scan->pages != PAGES_SINOGRAMS || shape.frames != rows)
        return true;
    exposures_clear(&scan->exposures[role]); /* they count pages, which are no frames here */
    if (shape.rows == rows && rows > 1)
        return BAD_INPUT(error,
                         "%s has %zu pages of %zu rows, which may be frames or sinograms; leave "
                         "out one %s",
                         path, rows, rows, scan_frame_names[role]);
    return (*stack = stack_of_sinograms(*stack, error));
}

bool references_read(const struct scan_request *request, enum stack_role role, struct scan *scan,
                     struct error *error)
{
    const char *path = role == STACK_FLATS ? request->flats : request->darks;
    const char *dataset = role == STACK_FLATS ? request->flats_path : request->darks_path;
    if (!path || (role == STACK_DARKS && strcmp(path, NO_DARKS) == 0))
        return true;
    if (hdf5_scan_format.recognises(path))
        return hdf5_references_read(path, dataset, role, scan, error) &&
               arrange(scan, path, role, error);
    if (dataset)
        return BAD_INPUT(error, "--%ss-path names a dataset, but %s is no HDF5 file",
                         scan_frame_names[role], path);
    if (role == STACK_DARKS && scan_darks_are_level(path, &scan->dark_level))
        return scan_note_origin(scan, role, name_printf("a level of %g", scan->dark_level).text,
                                error);
    struct path_list files = {0};
    const bool ok = folder_list_references(path, role, &scan->files, &files, error) &&
                    series_open_role(request, &files, role, scan, error) &&
                    arrange(scan, path, role, error);
    path_list_clear(&files);
    return ok;
}
