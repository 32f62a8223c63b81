#include "io/file_stamp.h"

#include "base/memory.h"

#include <stdlib.h>

struct file_stamp file_stamp_of_status(const struct stat *status)
{
    return (struct file_stamp){S_ISREG(status->st_mode), status->st_ino, status->st_size,
                               status->st_mtim};
}

struct file_stamp file_stamp_of_path(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? file_stamp_of_status(&status) : (struct file_stamp){0};
}

bool file_stamp_check(struct file_stamp then, struct file_stamp now, const char *path,
                      struct error *error)
{
    const bool same = now.is_file && now.inode == then.inode && now.bytes == then.bytes &&
                      now.modified.tv_sec == then.modified.tv_sec &&
                      now.modified.tv_nsec == then.modified.tv_nsec;
    return same ||
           BAD_INPUT(error, "%s was %s during the run; start again when nothing is changing it",
                     path, now.is_file ? "replaced or rewritten" : "removed");
}

bool stamped_files_add(struct stamped_files *files, const char *path, struct file_stamp stamp,
                       struct error *error)
{
    if (!stamp.is_file)
        return true;
    struct stamped_file *items =
        memory_grow(files->items, &files->capacity, files->count + 1, sizeof *items, error);
    if (!items)
        return false;
    files->items = items;
    items[files->count] = (struct stamped_file){memory_printf(error, "%s", path), stamp};
    return items[files->count].path && ++files->count;
}

void stamped_files_clear(struct stamped_files *files)
{
    for (size_t item = 0; item < files->count; item++)
        free(files->items[item].path);
    free(files->items);
    *files = (struct stamped_files){0};
}

bool stamped_files_check(const struct stamped_files *files, bool must_exist, struct error *error)
{
    for (size_t item = 0; item < files->count; item++) {
        const struct stamped_file *file = &files->items[item];
        const struct file_stamp now = file_stamp_of_path(file->path);
        if ((now.is_file || must_exist) && !file_stamp_check(file->stamp, now, file->path, error))
            return false;
    }
    return true;
}
