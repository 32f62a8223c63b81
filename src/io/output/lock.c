#include "io/output/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct name lock_path(const struct destination *destination)
{
    return destination_path(destination, PARTIAL_SUFFIX "/" LOCK_NAME);
}

static bool refuse_second_job(const struct destination *destination, struct error *error)
{
    return FAILURE(error, "another job is writing %s; wait for it or choose another output",
                   destination->target->path);
}

static bool is_locked(const struct destination *destination)
{
    const int descriptor = open(lock_path(destination).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK};
    const bool locked = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    return locked;
}

bool lock_check_free(const struct destination *destination, struct error *error)
{
    return !is_locked(destination) || refuse_second_job(destination, error);
}

/* Unlike flock, a record lock holds across nodes on every common cluster file system. */
static bool lock_file(const struct destination *destination, int descriptor, struct error *error)
{
    const struct name path = lock_path(destination);
    if (fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0)
        return errno == EAGAIN || errno == EACCES
                   ? refuse_second_job(destination, error)
                   : FAILURE(error, "cannot lock %s: %s", path.text, strerror(errno));

    /* A job that ended since we opened the file has removed it, and its lock is worth nothing. */
    struct stat held, named;
    return (fstat(descriptor, &held) == 0 && stat(path.text, &named) == 0 &&
            held.st_ino == named.st_ino) ||
           refuse_second_job(destination, error);
}

bool lock_take(const struct destination *destination, int *held, struct error *error)
{
    const struct name partial = destination_path(destination, PARTIAL_SUFFIX);
    const struct name lock = lock_path(destination);
    if (mkdir(partial.text, ACCESSPERMS) != 0 && errno != EEXIST)
        return destination_refuse_creation(partial.text, error);
    const int descriptor = open(lock.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
    if (descriptor < 0) {
        destination_refuse_creation(lock.text, error);
        rmdir(partial.text);
        return false;
    }
    if (!lock_file(destination, descriptor, error)) {
        close(descriptor);
        return false;
    }
    *held = descriptor;
    return true;
}
