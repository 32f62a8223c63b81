/* A file that many threads read. A scan may lie in more files than a process may hold open; those
 * past the limit are opened again for each read. */
#pragma once

#include "io/file_stamp.h"

#include <stddef.h>

struct input_file {
    size_t bytes;
    struct file_stamp stamp;
    int descriptor; /* or -1 */
    char path[];
};

struct input_file *input_file_open(const char *path, struct error *error);
void input_file_close(struct input_file *file);

bool input_file_read(const struct input_file *file, void *data, size_t bytes, size_t offset,
                     struct error *error);

/* Refuses a file that has changed since its opening, as the cause of whatever was read from it. */
bool input_file_check(const struct input_file *file, struct error *error);

static inline bool input_file_holds(const struct input_file *file, size_t bytes, size_t offset)
{
    return offset <= file->bytes && bytes <= file->bytes - offset;
}
