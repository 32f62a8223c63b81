#include "io/input_file.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DESCRIPTORS_WANTED = 1 << 15, DESCRIPTORS_FOR_OTHERS = 256 };

static size_t most_kept;
static atomic_size_t kept;

/* The usual soft limit of 1024 is less than a scan has frames, and on a cluster's file system each
 * opening asks a server. */
static void claim_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = size_max(limit.rlim_cur, size_min(limit.rlim_max, DESCRIPTORS_WANTED));
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > DESCRIPTORS_FOR_OTHERS)
        most_kept = size_min(limit.rlim_cur - DESCRIPTORS_FOR_OTHERS, DESCRIPTORS_WANTED) / 2;
}

/* Does not wait for a pipe's writer. */
static int open_path(const char *path, struct error *error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0 && errno == ENOENT)
        error_set(error, STATUS_BAD_INPUT, "%s is missing", path);
    else if (descriptor < 0)
        error_set(error, STATUS_BAD_INPUT, "cannot open %s: %s", path, strerror(errno));
    return descriptor;
}

struct input_file *input_file_open(const char *path, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, claim_descriptors);
    const int descriptor = open_path(path, error);
    if (descriptor < 0)
        return NULL;
    struct stat status;
    struct input_file *file = NULL;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        file = memory_alloc(1, sizeof *file + strlen(path) + 1, error);
    else
        error_set(error, STATUS_BAD_INPUT, "%s is not a plain file", path);
    const bool keep = kept++ < most_kept && file;
    if (!keep) {
        kept--;
        close(descriptor);
    }
    if (file) {
        file->bytes = (size_t)status.st_size;
        file->stamp = file_stamp_of_status(&status);
        file->descriptor = keep ? descriptor : -1;
        memcpy(file->path, path, strlen(path) + 1);
    }
    return file;
}

void input_file_close(struct input_file *file)
{
    if (file && file->descriptor >= 0) {
        close(file->descriptor);
        kept--;
    }
    free(file);
}

bool input_file_read(const struct input_file *file, void *data, size_t bytes, size_t offset,
                     struct error *error)
{
    const int descriptor = file->descriptor < 0 ? open_path(file->path, error) : file->descriptor;
    if (descriptor < 0)
        return false;
    const bool ok = file_read_at(descriptor, file->path, data, bytes, offset, error);
    if (file->descriptor < 0)
        close(descriptor);
    return ok;
}

bool input_file_check(const struct input_file *file, struct error *error)
{
    struct stat status;
    const bool is_open = file->descriptor >= 0 && fstat(file->descriptor, &status) == 0;
    return file_stamp_check(
        file->stamp, is_open ? file_stamp_of_status(&status) : file_stamp_of_path(file->path),
        file->path, error);
}
