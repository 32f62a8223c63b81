/* HDF5's default driver, with three of its calls wrapped. Links and virtual datasets hand it on to
 * the files that they open. As everywhere in this folder, the caller holds the HDF5 lock. */
#pragma once

#include "io/chunk_source.h"
#include "io/scan.h"

#include <hdf5.h>

/* Read-only. Fails as H5Fopen does. */
hid_t driver_open(const char *path);

/* Adds every file that HDF5 opens to the scan's list, until it is called with NULL. */
void driver_note_files(struct scan *scan);

/* Adds memory that HDF5 takes to that scan's library_bytes. */
void driver_note_bytes(size_t bytes);

/* Likewise adds every file to a list of stamps, until it is called with NULL. */
void driver_stamp_files(struct stamped_files *files);

/* The errno of the last file that exists but would not open, or 0; clears it. HDF5 itself reads
 * such a source of a virtual dataset as zeros. */
int driver_take_failure(void);

/* Whether the object's file was opened through this driver, which locating a chunk needs. */
bool driver_serves(hid_t object);

/* H5Dget_chunk_info walks the whole index for each chunk, and H5Dchunk_iter is not in HDF5 1.10.8.
 * So this asks H5Dread_chunk, which searches the index, and notes the read in place of doing it. */
struct chunk_place driver_locate_chunk(hid_t dataset, const hsize_t *corner);
