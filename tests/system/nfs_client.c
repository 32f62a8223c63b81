/* For LD_PRELOAD: makes each rank's writes to the files that ranks share as harmful as those of an
 * NFS client with a stale cache. Without O_DSYNC, a write zeroes the rest of its pages. MPI-IO is
 * left alone, as it locks what it writes. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_raysum(const void *caller)
{
    Dl_info object;
    return dladdr(caller, &object) && strstr(basename(object.dli_fname), "raysum");
}

static bool is_shared(int descriptor)
{
    char link[PATH_MAX], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".partial/") &&
           (strcmp(basename(path), "new") == 0 || strstr(basename(path), "state_"));
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int fstatfs(int descriptor, struct statfs *system)
{
    const int result = (int)syscall(SYS_fstatfs, descriptor, system);
    if (is_raysum(__builtin_return_address(0)))
        system->f_type = NFS_SUPER_MAGIC;
    return result;
}

ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    if (is_raysum(__builtin_return_address(0)) && is_shared(descriptor) &&
        !(fcntl(descriptor, F_GETFL) & O_DSYNC)) {
        const off_t page = getpagesize(), begin = offset / page * page;
        const off_t end = (offset + (off_t)bytes + page - 1) / page * page;
        const off_t length = lseek(descriptor, 0, SEEK_END), last = end < length ? end : length;
        void *zeros = calloc((size_t)(end - begin), 1);
        if (last > begin)
            syscall(SYS_pwrite64, descriptor, zeros, last - begin, begin);
        free(zeros);
    }
    return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
