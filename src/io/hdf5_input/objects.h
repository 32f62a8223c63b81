/* Finding and opening things in HDF5 files, and saying why not. */
#pragma once

#include "base/error.h"
#include "base/name.h"

#include <hdf5.h>

/* Marks a variable whose identifier, of any kind, is closed at the end of its scope. */
#define SCOPED __attribute__((cleanup(object_close)))
void object_close(const hid_t *identifier);

/* The innermost reason why the last call to HDF5 failed. */
struct name object_failure(void);

struct name object_file(hid_t object);
struct name object_title(hid_t object); /* "PATH in FILE" */

hid_t object_open_file(const char *path, struct error *error);

/* Opens a file that `holder` refers to, looking where HDF5 does. `variable` names the environment's
 * list of folders to try. */
hid_t object_open_linked_file(hid_t holder, const char *target, const char *variable,
                              struct error *error);

/* A dead link counts, on the way too. */
bool object_is_named(hid_t place, const char *path);
bool object_is_alive(hid_t place, const char *path);

/* A failure names the link that is dead, and its target. */
hid_t object_open(hid_t place, const char *path, struct error *error);
hid_t object_open_dataset(hid_t place, const char *path, struct error *error);

/* Visits the members of a group in the order of their names. Nothing happens if it is no group. */
typedef void member_function(void *context, const char *path);
void object_visit_members(hid_t file, const char *group, member_function *visit, void *context);

struct dataset_extent {
    int rank; /* negative if there is no such dataset */
    hsize_t sizes[H5S_MAX_RANK];
};

struct dataset_extent extent_of_space(hid_t space);
struct dataset_extent extent_of_dataset(hid_t dataset);
struct dataset_extent extent_at(hid_t place, const char *path);
