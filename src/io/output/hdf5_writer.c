#include "io/output/hdf5_writer.h"

#include "base/file.h"
#include "comm/comm_mpi.h"
#include "comm/deadline.h"
#include "config.h"
#include "io/hdf5_input/metadata.h"
#include "io/hdf5_lock.h"

#include <errno.h>
#include <string.h>

#define PAGE_BYTES (4 * KIB)

bool hdf5_has_mark(const char *path, const char *attribute, const char *text)
{
    hdf5_lock();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    /* A viewer's lock does not make the file someone else's. */
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_file_locking(access, false, true);
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    const bool has = file >= 0 && strcmp(metadata_attribute(file, "/", attribute).text, text) == 0;
    H5Fclose(file);
    H5Pclose(access);
    hdf5_unlock();
    return has;
}

static bool is_ours(const char *path)
{
    return hdf5_has_mark(path, "creator", CREATOR);
}

const struct product hdf5_product = {.suffix = "", .is_ours = is_ours};

bool hdf5_writer_accepts(const char *path)
{
    static const char *const endings[] = {".h5", ".hdf5", ".nxs", ".nx"};
    for (size_t i = 0; i < LENGTH_OF(endings); i++)
        if (name_ends_in(path, endings[i]))
            return true;
    return false;
}

static bool write_failure(const struct hdf5_writer *writer, struct error *error)
{
    return FAILURE(error, "cannot write %s: %s", writer->name, strerror(errno));
}

/* HDF5 cannot recover from a failure within a collective call, so the likely ones are met here
 * first: a rank that does not see the file, a limit on its size, and a full disk or quota. */
static bool rehearse(struct hdf5_writer *writer, const struct staging *staging, size_t bytes,
                     struct error *error)
{
    return staging_open_file(staging, &hdf5_product, &writer->file, error) &&
           shared_file_write(&writer->file, writer->name, "", 1, bytes + HDF5_METADATA_BYTES,
                             error) &&
           (staging->comm->rank != 0 ||
            shared_file_reserve(&writer->file, HDF5_METADATA_BYTES, 0) ||
            write_failure(writer, error));
}

static void create_file(const struct comm *comm, struct hdf5_layout *layout, const char *path)
{
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hdf5_layout_note(layout, H5Pset_fapl_mpio(access, comm_communicator(comm), MPI_INFO_NULL));
    H5Pset_alignment(access, PAGE_BYTES, PAGE_BYTES);
    layout->file = hdf5_layout_note(
        layout, H5Fcreate(comm_file_name(path).text, H5F_ACC_TRUNC, H5P_DEFAULT, access));
    H5Pclose(access);
}

static void close_file(const struct deadline *deadline, struct hdf5_layout *layout)
{
    /* A failed close frees the file but keeps its ID, on which HDF5 crashes as it shuts down. */
    const bool closed = hdf5_layout_note(layout, H5Fclose(layout->file)) >= 0;
    if (!comm_agree(deadline->comm, closed, &layout->error))
        deadline_abort(deadline, &layout->error);
}

static bool lay_out_file(const struct deadline *deadline, struct hdf5_layout *layout,
                         const char *path, hdf5_layout_function *lay_out, void *context)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    create_file(deadline->comm, layout, path);
    if (!comm_agree(deadline->comm, !layout->failed, &layout->error))
        return false;
    hdf5_put_attribute(layout, "/", "creator", CREATOR);
    hdf5_put_attribute(layout, "/", "creator_version", PACKAGE_VERSION);
    lay_out(layout, context);
    hdf5_layout_reserve(layout);
    close_file(deadline, layout);
    return comm_agree(deadline->comm, !layout->failed, &layout->error);
}

static void abandon(const void *staging)
{
    staging_abandon(staging);
}

bool hdf5_writer_open(struct hdf5_writer *writer, const struct staging *staging, size_t bytes,
                      hdf5_layout_function *lay_out, void *context, struct error *error)
{
    const struct comm *comm = staging->comm;
    const struct name path = staging_path(staging, &hdf5_product);
    writer->name = staging->destination.target->path;
    if (!comm_agree(comm, rehearse(writer, staging, bytes, error), error))
        return hdf5_writer_close(writer, false, error);

    struct hdf5_layout layout = {
        .leads = comm->rank == 0, .bytes = &writer->file, .name = writer->name};
    struct deadline deadline = {.comm = comm, .clean_up = abandon, .context = staging};
    error_set(&deadline.stuck, STATUS_FAILED,
              "cannot write %s: parallel HDF5 is stuck, as it is when the disk fails for one rank",
              writer->name);
    hdf5_lock();
    deadline_start(&deadline);
    const bool ok = lay_out_file(&deadline, &layout, path.text, lay_out, context);
    deadline_stop(&deadline);
    hdf5_unlock();
    if (ok)
        return true;
    *error = layout.error;
    return hdf5_writer_close(writer, false, error);
}

bool hdf5_writer_reopen(struct hdf5_writer *writer, const struct staging *staging,
                        struct error *error)
{
    writer->name = staging_name(staging);
    const bool ok = staging_open_file(staging, &hdf5_product, &writer->file, error);
    return comm_agree(staging->comm, ok, error) || hdf5_writer_close(writer, false, error);
}

bool hdf5_writer_write(const struct hdf5_writer *writer, const void *data, size_t bytes,
                       size_t offset, struct error *error)
{
    return shared_file_fill(&writer->file, writer->name, data, bytes, offset, error);
}

bool hdf5_writer_close(struct hdf5_writer *writer, bool ok, struct error *error)
{
    ok = ok && (shared_file_sync(&writer->file) || write_failure(writer, error));
    shared_file_close(&writer->file);
    return ok;
}
