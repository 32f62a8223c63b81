#include "io/output/staging.h"

#include "base/interrupt.h"
#include "base/memory.h"
#include "comm/hints.h"
#include "io/output/lock.h"
#include "io/output/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Among the saved work while whole products get their names. */
#define WHOLE_SUFFIX SAVED_SUFFIX "/whole"

static struct name partial_path(const struct destination *destination)
{
    return destination_path(destination, PARTIAL_SUFFIX);
}

struct name staging_path(const struct staging *staging, const struct product *product)
{
    return name_printf("%s/new%s", partial_path(&staging->destination).text, product->suffix);
}

static bool stop_at_content(void *found, const char *path, const struct stat *status, size_t depth,
                            struct error *error)
{
    (void)path, (void)status, (void)error;
    *(bool *)found = depth > 0;
    return depth == 0;
}

bool staging_has_saved_work(const struct destination *destination)
{
    bool found = false;
    struct error ignored;
    tree_walk(destination_path(destination, SAVED_SUFFIX).text, stop_at_content, &found, &ignored);
    return found;
}

bool staging_check(const struct destination *destination, struct error *error)
{
    const struct output_target *target = destination->target;
    if (!lock_check_free(destination, error))
        return false;
    if (!target->resume && !target->overwrite && staging_has_saved_work(destination))
        return BAD_INPUT(error,
                         "%s holds the saved work of an unfinished run; give --resume to go on "
                         "with it, or --overwrite to discard it",
                         partial_path(destination).text);
    return destination_check(destination, error);
}

/* In one step, so that no record outlives the slices that it lists. */
static bool disown_saved_work(const struct destination *destination, struct error *error)
{
    const struct name saved = destination_path(destination, SAVED_SUFFIX);
    return rename(saved.text, destination_path(destination, PARTIAL_SUFFIX "/discarded").text) ==
               0 ||
           errno == ENOENT || FAILURE(error, "cannot remove %s: %s", saved.text, strerror(errno));
}

/* Whatever cannot be removed keeps its lock file, so that the next job knows it and tries again. */
void staging_abandon(const struct staging *staging)
{
    const struct name partial = partial_path(&staging->destination);
    struct error ignored;
    if (!staging_has_saved_work(&staging->destination) &&
        tree_clear(partial.text, LOCK_NAME, &ignored))
        unlink(lock_path(&staging->destination).text);
    close(staging->lock);
    rmdir(partial.text);
}

static bool check_room(const struct destination *destination, size_t bytes, struct error *error)
{
    /* Some file systems, such as a tmpfs without a limit, report no size at all. */
    struct statvfs disk;
    if (statvfs(partial_path(destination).text, &disk) != 0 || disk.f_blocks == 0 ||
        bytes / disk.f_frsize <= disk.f_bavail)
        return true;
    return FAILURE(error, "%s needs %s, but its disk has only %s free", destination->target->path,
                   memory_size_text(bytes).text,
                   memory_size_text(disk.f_bavail * disk.f_frsize).text);
}

static bool create_file(const char *path, struct error *error)
{
    const int descriptor = creat(path, DEFFILEMODE);
    return (descriptor >= 0 && close(descriptor) == 0) || destination_refuse_creation(path, error);
}

static bool create_product(const struct staging *staging, const struct product *product,
                           struct error *error)
{
    const struct name path = staging_path(staging, product);
    if (product->is_folder)
        return mkdir(path.text, ACCESSPERMS) == 0 || destination_refuse_creation(path.text, error);
    const char *hints = staging->destination.target->hints;
    return hints ? hints_create_file(path.text, hints, error) : create_file(path.text, error);
}

bool staging_renew_products(const struct staging *staging, struct error *error)
{
    for (size_t i = 0; i < staging->destination.product_count; i++) {
        const struct product *product = staging->destination.products[i];
        const struct name path = staging_path(staging, product);
        if (!tree_clear(path.text, "", error))
            return false;
        if (remove(path.text) != 0 && errno != ENOENT)
            return FAILURE(error, "cannot remove %s: %s", path.text, strerror(errno));
        if (!create_product(staging, product, error))
            return false;
    }
    return true;
}

static bool start_afresh(const struct staging *staging, size_t bytes, struct error *error)
{
    const struct destination *destination = &staging->destination;
    const struct name saved = destination_path(destination, SAVED_SUFFIX);
    bool ok =
        disown_saved_work(destination, error) &&
        tree_clear(partial_path(destination).text, LOCK_NAME, error) &&
        check_room(destination, bytes, error) &&
        (mkdir(saved.text, ACCESSPERMS) == 0 || destination_refuse_creation(saved.text, error));
    for (size_t i = 0; ok && i < destination->product_count; i++)
        ok = create_product(staging, destination->products[i], error);
    return ok;
}

static bool prepare(struct staging *staging, size_t bytes, struct error *error)
{
    const struct destination *destination = &staging->destination;
    if (!staging_check(destination, error) || !lock_take(destination, &staging->lock, error))
        return false;
    staging->resumed = destination->target->resume && staging_has_saved_work(destination);
    if (staging->resumed || start_afresh(staging, bytes, error))
        return true;
    staging_abandon(staging);
    return false;
}

bool staging_begin(struct staging *staging, const struct comm *comm,
                   const struct destination *destination, size_t bytes, struct error *error)
{
    *staging = (struct staging){.comm = comm, .destination = *destination, .lock = -1};
    const bool ok = comm->rank != 0 || prepare(staging, bytes, error);
    comm_broadcast(comm, &staging->resumed, sizeof staging->resumed);
    return comm_agree(comm, ok, error);
}

void staging_refresh(const struct staging *staging)
{
    file_refresh_folder(destination_parent(&staging->destination).text);
    file_refresh_folder(partial_path(&staging->destination).text);
}

static bool refuse_opening(const struct staging *staging, const char *path, struct error *error)
{
    return FAILURE(error, "rank %zu cannot open %s: %s; all ranks must share the output's disk",
                   staging->comm->rank, path, strerror(errno));
}

bool staging_open_folder(const struct staging *staging, const struct product *product, int *folder,
                         struct error *error)
{
    const struct name path = staging_path(staging, product);
    staging_refresh(staging);
    *folder = open(path.text, O_RDONLY | O_CLOEXEC);
    return *folder >= 0 || refuse_opening(staging, path.text, error);
}

bool staging_open_file(const struct staging *staging, const struct product *product,
                       struct shared_file *file, struct error *error)
{
    const struct name path = staging_path(staging, product);
    staging_refresh(staging);
    return shared_file_open(file, path.text, O_RDWR, staging->comm->ranks) ||
           refuse_opening(staging, path.text, error);
}

bool staging_write_failure(const struct staging *staging, struct error *error)
{
    return FAILURE(error, "cannot write %s: %s", staging_name(staging),
                   file_failure_cause(partial_path(&staging->destination).text));
}

bool staging_close(const struct staging *staging, int descriptor, bool ok, struct error *error)
{
    const bool closed = descriptor < 0 || close(descriptor) == 0;
    return ok && (closed || staging_write_failure(staging, error));
}

bool staging_close_folder(const struct staging *staging, int folder, bool ok, struct error *error)
{
    /* One call for all the files: a sync of each would wait for the disk thousands of times. */
    ok = ok && (syncfs(folder) == 0 || staging_write_failure(staging, error));
    return staging_close(staging, folder, ok, error);
}

bool staging_sync(const struct staging *staging, struct error *error)
{
    const int folder = open(partial_path(&staging->destination).text, O_RDONLY | O_CLOEXEC);
    return folder >= 0 ? staging_close_folder(staging, folder, true, error)
                       : staging_write_failure(staging, error);
}

bool staging_may_go_on(const struct staging *staging, struct error *error)
{
    return !staging->has_saved_slices || !interrupt_is_raised() || interrupt_obey(error);
}

static bool install(const struct staging *staging, const struct product *product,
                    struct error *error)
{
    const struct name staged = staging_path(staging, product);
    const struct name name = destination_path(&staging->destination, product->suffix);
    const struct name earlier = destination_path(&staging->destination, PARTIAL_SUFFIX "/earlier");

    /* What the user made private stays so. */
    struct stat status;
    const bool replacing = stat(name.text, &status) == 0;
    if (replacing)
        chmod(staged.text, status.st_mode & ALLPERMS);

    /* A rename replaces a file, but not a folder that holds something. */
    const bool displaced = replacing && product->is_folder && rename(name.text, earlier.text) == 0;
    if (rename(staged.text, name.text) == 0)
        return true;
    error_set(error, STATUS_FAILED, "cannot give %s its name: %s", name.text, strerror(errno));
    if (displaced)
        rename(earlier.text, name.text);
    return false;
}

/* The output already has its name, so a failure here has nothing to undo. */
static void sync_names(const struct destination *destination)
{
    const int folder = open(destination_parent(destination).text, O_RDONLY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

static bool commit(const struct staging *staging, struct error *error)
{
    /* Something else may have taken one of the names during a long run. */
    const struct destination *destination = &staging->destination;
    const struct name whole = destination_path(destination, WHOLE_SUFFIX);
    bool ok = destination_check(destination, error) && create_file(whole.text, error);
    for (size_t i = 0; ok && i < destination->product_count; i++)
        ok = install(staging, destination->products[i], error);
    sync_names(destination);
    return ok && disown_saved_work(destination, error);
}

bool staging_is_half_named(const struct destination *destination)
{
    return access(destination_path(destination, WHOLE_SUFFIX).text, F_OK) == 0;
}

bool staging_recover(const struct destination *destination, struct error *error)
{
    /* The job that made them had leave to replace what is ours. */
    struct output_target target = *destination->target;
    target.overwrite = true;
    struct staging staging = {.destination.target = &target};
    if (!lock_take(&staging.destination, &staging.lock, error))
        return false;
    struct destination *left = &staging.destination;
    for (size_t i = 0; i < destination->product_count; i++)
        if (access(staging_path(&staging, destination->products[i]).text, F_OK) == 0)
            left->products[left->product_count++] = destination->products[i];
    const bool ok = commit(&staging, error);
    staging_abandon(&staging);
    return ok;
}

bool staging_finish(struct staging *staging, bool ok, struct error *error)
{
    ok = comm_agree(staging->comm, ok, error);
    if (staging->comm->rank == 0) {
        ok = ok && commit(staging, error);
        staging_abandon(staging);
    }
    return comm_agree(staging->comm, ok, error);
}
