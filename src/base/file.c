#include "base/file.h"

#include "base/name.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>

/* Linux has it from 5.14, and refuses it before. Older C libraries lack the name. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

bool file_read_at(int descriptor, const char *name, void *data, size_t bytes, size_t offset,
                  struct error *error)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t count =
            pread(descriptor, (char *)data + done, bytes - done, (off_t)(offset + done));
        if (count == 0)
            return BAD_INPUT(error, "%s is cut off: it ends before byte %zu", name, offset + bytes);
        if (count > 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return FAILURE(error, "cannot read %s: %s", name, strerror(errno));
    }
    return true;
}

bool file_write_at(int descriptor, const char *name, const void *data, size_t bytes, size_t offset,
                   struct error *error)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t count =
            pwrite(descriptor, (const char *)data + done, bytes - done, (off_t)(offset + done));
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return FAILURE(error, "cannot write %s: %s", name, strerror(errno));
    }
    return true;
}

/* Asking for the pages first makes a full disk an error, and not a signal. */
static bool write_mapped(int descriptor, const void *data, size_t bytes, size_t offset)
{
    const size_t lead = offset % (size_t)getpagesize();
    char *pages =
        mmap(NULL, lead + bytes, PROT_WRITE, MAP_SHARED, descriptor, (off_t)(offset - lead));
    if (pages == MAP_FAILED)
        return false;
    const bool ok = madvise(pages, lead + bytes, MADV_POPULATE_WRITE) == 0;
    if (ok)
        memcpy(pages + lead, data, bytes);
    munmap(pages, lead + bytes);
    return ok;
}

/* In tmpfs, writes to one file take turns, while page faults do not. Elsewhere a mapping may be
 * slow, or lose what another node wrote to the same page. A write then names the cause of a
 * failure. */
bool file_fill_at(int descriptor, const char *name, const void *data, size_t bytes, size_t offset,
                  struct error *error)
{
    struct statfs system;
    return (fstatfs(descriptor, &system) == 0 && system.f_type == TMPFS_MAGIC &&
            write_mapped(descriptor, data, bytes, offset)) ||
           file_write_at(descriptor, name, data, bytes, offset, error);
}

bool file_install(const char *draft, const char *path, struct error *error)
{
    const int folder = open(name_parent(path).text, O_RDONLY | O_CLOEXEC);
    const bool ok = (folder >= 0 && rename(draft, path) == 0 && fsync(folder) == 0) ||
                    FAILURE(error, "cannot write %s: %s", path, strerror(errno));
    if (folder >= 0)
        close(folder);
    return ok;
}
