#include "base/file.h"

#include "base/name.h"
#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

bool file_install(const char *draft, const char *path, struct error *error)
{
    const struct name parent = name_parent(path);
    const int folder = open(parent.text, O_RDONLY | O_CLOEXEC);
    const bool ok = (folder >= 0 && rename(draft, path) == 0 && fsync(folder) == 0) ||
                    FAILURE(error, "cannot write %s: %s", path, file_failure_cause(parent.text));
    if (folder >= 0)
        close(folder);
    return ok;
}

/* To open a folder, the client must ask the server whether it has changed. */
void file_refresh_folder(const char *folder)
{
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
}

const char *file_failure_cause(const char *folder)
{
    const int cause = errno;
    struct statfs disk;
    if (cause == ENOSPC && statfs(folder, &disk) == 0 && disk.f_files > 0 && disk.f_ffree == 0)
        return "No space left on device: it has run out of inodes, so it can hold no more files";
    return strerror(cause);
}

static bool lies_on(int descriptor, long file_system)
{
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 && system.f_type == file_system;
}

bool shared_file_open(struct shared_file *file, const char *path, int flags, size_t writers)
{
    *file = (struct shared_file){open(path, flags | O_CLOEXEC, DEFFILEMODE), -1};
    if (file->descriptor < 0 || writers == 1 || !lies_on(file->descriptor, NFS_SUPER_MAGIC))
        return file->descriptor >= 0;
    /* If it could read too, the client would fetch the rest of each page and keep it. */
    file->exact = open(path, O_WRONLY | O_DSYNC | O_CLOEXEC);
    if (file->exact < 0)
        shared_file_close(file);
    return file->exact >= 0;
}

bool shared_file_write(const struct shared_file *file, const char *name, const void *data,
                       size_t bytes, size_t offset, struct error *error)
{
    if (file->exact < 0)
        return file_write_at(file->descriptor, name, data, bytes, offset, error);
    const size_t page = (size_t)getpagesize();
    const size_t head = size_min(size_round_up(offset, page) - offset, bytes);
    const size_t tail = (bytes - head) % page, body = bytes - head - tail;
    const char *from = data;
    return file_write_at(file->exact, name, from, head, offset, error) &&
           file_write_at(file->exact, name, from + head + body, tail, offset + head + body,
                         error) &&
           file_write_at(file->descriptor, name, from + head, body, offset + head, error);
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
bool shared_file_fill(const struct shared_file *file, const char *name, const void *data,
                      size_t bytes, size_t offset, struct error *error)
{
    return (file->exact < 0 && lies_on(file->descriptor, TMPFS_MAGIC) &&
            write_mapped(file->descriptor, data, bytes, offset)) ||
           shared_file_write(file, name, data, bytes, offset, error);
}

/* On NFS 3 the C library writes zeros instead, which must not arrive after the others' bytes. */
bool shared_file_reserve(const struct shared_file *file, size_t bytes, size_t offset)
{
    errno = posix_fallocate(file->descriptor, (off_t)offset, (off_t)bytes);
    return errno == 0 && (file->exact < 0 || shared_file_sync(file));
}

bool shared_file_sync(const struct shared_file *file)
{
    return fsync(file->descriptor) == 0;
}

void shared_file_close(struct shared_file *file)
{
    const int cause = errno;
    if (file->exact >= 0)
        close(file->exact);
    if (file->descriptor >= 0)
        close(file->descriptor);
    *file = NO_SHARED_FILE;
    errno = cause;
}
