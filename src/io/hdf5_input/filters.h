/* The filters that raysum undoes itself, so that no plugin is needed. */
#pragma once

#include "io/chunk_source.h"

#include <hdf5.h>

/* Lends them to HDF5, for what is read through it. */
bool filters_register(void);

/* Fills in the filters of a dataset's creation list. False if only HDF5 can undo them. */
bool filters_encoding(hid_t list, struct chunk_encoding *encoding);
