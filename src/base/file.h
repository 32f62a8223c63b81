/* Whole transfers at an offset, safe from many threads at once. `name` is for messages. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* A file that ends too soon is bad input. */
bool file_read_at(int descriptor, const char *name, void *data, size_t bytes, size_t offset,
                  struct error *error);

bool file_write_at(int descriptor, const char *name, const void *data, size_t bytes, size_t offset,
                   struct error *error);

/* Gives a synced file its name, in place of any other, so that the name outlasts a crash. */
bool file_install(const char *draft, const char *path, struct error *error);

/* Makes this node see the names that another has just made or changed in the folder. An NFS client
 * trusts old names for up to a minute, and would open the file that had the name before. */
void file_refresh_folder(const char *folder);

/* strerror(errno) for a file that could not be made or written in this folder, but it tells a disk
 * that has run out of inodes from one that has run out of room. */
const char *file_failure_cause(const char *folder);

/* A file of which each of several processes writes its own bytes.
 *
 * An NFS client widens a write to whole pages, and so overwrites what another node wrote to the
 * rest of a page. It does not do so under O_DSYNC, which is slow, so only the partial pages at the
 * ends of a write go that way. */
struct shared_file {
    int descriptor;
    int exact; /* with O_DSYNC; -1 where no write can harm another */
};

#define NO_SHARED_FILE ((struct shared_file){-1, -1})

/* `flags` are those of open. A failure sets errno, and leaves NO_SHARED_FILE. */
bool shared_file_open(struct shared_file *file, const char *path, int flags, size_t writers);

bool shared_file_write(const struct shared_file *file, const char *name, const void *data,
                       size_t bytes, size_t offset, struct error *error);

/* The same within a file that has its full length, and that many threads fill at once. */
bool shared_file_fill(const struct shared_file *file, const char *name, const void *data,
                      size_t bytes, size_t offset, struct error *error);

/* Takes room on the disk, before the others write there. A failure sets errno. */
bool shared_file_reserve(const struct shared_file *file, size_t bytes, size_t offset);

/* Only this shows whether all writes have succeeded. A failure sets errno. */
bool shared_file_sync(const struct shared_file *file);

void shared_file_close(struct shared_file *file);
