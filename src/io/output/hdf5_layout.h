/* The objects of a new HDF5 file. Every rank makes every call, even after a failure, as the calls
 * are collective. Paths start at the root, and missing groups on the way are made. */
#pragma once

#include "base/file.h"
#include "base/sizes.h"
#include "formula/sample.h"

#include <hdf5.h>

/* Ample for the groups and attributes of one of our files. */
#define HDF5_METADATA_BYTES (64 * KIB)

struct hdf5_layout {
    hid_t file;
    bool leads;                      /* this rank writes the values of the small datasets */
    const struct shared_file *bytes; /* the same file, without the library */
    size_t reserved;  /* the bytes up to here have their room, or belong to a large dataset */
    const char *name; /* for messages */
    bool failed;      /* and then `error` tells of the first failure */
    struct error error;
};

/* Notes the failure of the library call that returned `result`, if that is negative. */
hid_t hdf5_layout_note(struct hdf5_layout *layout, hid_t result);

/* Takes the room on the disk for all that the library has yet to write. */
void hdf5_layout_reserve(struct hdf5_layout *layout);

void hdf5_put_group(struct hdf5_layout *layout, const char *path, const char *nexus_class);
void hdf5_put_text(struct hdf5_layout *layout, const char *path, const char *text);

/* `units` may be NULL. */
void hdf5_put_number(struct hdf5_layout *layout, const char *path, double number,
                     const char *units);
void hdf5_put_numbers(struct hdf5_layout *layout, const char *path, const double *numbers,
                      size_t count, const char *units);
void hdf5_put_table(struct hdf5_layout *layout, const char *path, const void *doubles, size_t rows,
                    size_t columns, const char *units);

/* A list of doubles, left unfilled. Returns its offset in the file. */
size_t hdf5_put_blank_numbers(struct hdf5_layout *layout, const char *path, size_t count);

/* A large dataset of uint8, uint16 or float32, left unfilled. Returns its offset in the file.
 * Stacks come after all other datasets. */
size_t hdf5_put_stack(struct hdf5_layout *layout, const char *path, enum sample_type type,
                      size_t frames, size_t rows, size_t columns);
size_t hdf5_put_typed_stack(struct hdf5_layout *layout, const char *path, hid_t type, size_t frames,
                            size_t rows, size_t columns);

void hdf5_put_attribute(struct hdf5_layout *layout, const char *path, const char *name,
                        const char *text);

/* One value is stored as a scalar. */
void hdf5_put_text_attribute(struct hdf5_layout *layout, const char *path, const char *name,
                             const char *const *texts, size_t count);
void hdf5_put_typed_attribute(struct hdf5_layout *layout, const char *path, const char *name,
                              hid_t type, const void *values, size_t count);
