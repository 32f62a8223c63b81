/* An HDF5 file that all ranks write. Parallel HDF5 lays it out and closes it; then any thread fills
 * its large, contiguous datasets at their offsets, without the library. */
#pragma once

#include "io/output/hdf5_layout.h"
#include "io/output/staging.h"

/* The endings that hdf5_writer_accepts, for messages. */
#define HDF5_ENDINGS ".h5, .hdf5, .nxs or .nx"

extern const struct product hdf5_product;

bool hdf5_writer_accepts(const char *path);

/* Whether the file opens, and its root has an attribute with this text. */
bool hdf5_has_mark(const char *path, const char *attribute, const char *text);

struct hdf5_writer {
    const char *name; /* for messages */
    struct shared_file file;
};

/* Makes the same hdf5_put calls on every rank. Their failures are noted in the layout. */
typedef void hdf5_layout_function(struct hdf5_layout *layout, void *context);

/* Collective; the ranks agree on the result. Writes the staging's hdf5_product, whose large
 * datasets take `bytes` in all. Success needs an hdf5_writer_close. */
bool hdf5_writer_open(struct hdf5_writer *writer, const struct staging *staging, size_t bytes,
                      hdf5_layout_function *lay_out, void *context, struct error *error);

/* The same for a file that an earlier run laid out. */
bool hdf5_writer_reopen(struct hdf5_writer *writer, const struct staging *staging,
                        struct error *error);

/* Many threads may call it at a time. */
bool hdf5_writer_write(const struct hdf5_writer *writer, const void *data, size_t bytes,
                       size_t offset, struct error *error);

/* If `ok`, syncs what this rank wrote; if not, leaves the error as it is. */
bool hdf5_writer_close(struct hdf5_writer *writer, bool ok, struct error *error);
