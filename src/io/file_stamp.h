/* Tells when an input is replaced or rewritten during a run, which would mix two scans. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/stat.h>

/* The time of a change of status is left out: a new owner or mode changes no pixel. */
struct file_stamp {
    bool is_file; /* a folder, a pipe or a missing file has no stamp */
    ino_t inode;
    off_t bytes;
    struct timespec modified;
};

struct file_stamp file_stamp_of_status(const struct stat *status);
struct file_stamp file_stamp_of_path(const char *path);

/* Call it after reading, since a write sets the time before it changes the data. */
bool file_stamp_check(struct file_stamp then, struct file_stamp now, const char *path,
                      struct error *error);

/* A growing list. It starts as zeros. */
struct stamped_files {
    struct stamped_file {
        char *path;
        struct file_stamp stamp;
    } * items;
    size_t count, capacity;
};

bool stamped_files_add(struct stamped_files *files, const char *path, struct file_stamp stamp,
                       struct error *error);
void stamped_files_clear(struct stamped_files *files);

/* A file that is open may be moved or removed with no harm, so that passes unless `must_exist`. */
bool stamped_files_check(const struct stamped_files *files, bool must_exist, struct error *error);
