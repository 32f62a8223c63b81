/* Which files a folder, a pattern or a file name stands for. Clear the lists even on failure. */
#pragma once

#include "base/path_list.h"
#include "io/scan.h"

/* At least one file, in order. */
bool folder_list_projections(const char *path, struct path_list *files, struct error *error);

/* The flats or darks that the user names by `path`; at least one. A folder must not give the
 * projections, which are the first images among `scan_files`. */
bool folder_list_references(const char *path, enum stack_role role,
                            const struct path_list *scan_files, struct path_list *files,
                            struct error *error);

/* Those that are named as such, beside a projection or in the folder above. There may be none. */
bool folder_find_references(const char *projection, enum stack_role role, struct path_list *files,
                            struct error *error);
