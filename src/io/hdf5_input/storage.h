/* How a dataset's values lie in its file, and whether they are all there. HDF5 reads what was never
 * written as zeros. */
#pragma once

#include "io/hdf5_input/driver.h"
#include "io/hdf5_input/objects.h"

/* Refuses storage that cannot be read here: a filter that HDF5 lacks, or raw files outside. */
bool storage_check_readable(hid_t dataset, struct error *error);

/* The largest compressed chunks that reading a dataset decodes; zeros if there are none. */
struct packing {
    size_t frames, bytes;
};

/* For any rank and layout. Refuses unless every value is there, in virtual sources too. */
bool storage_check_whole(hid_t dataset, struct packing *packing, struct error *error);

/* A dataset of two dimensions is one frame. */
void storage_frame_sizes(const struct dataset_extent *extent, size_t sizes[AXES]);

/* Of a dataset of frames that is not virtual. Unless it is chunked, it counts as one chunk. */
bool chunk_map_read(hid_t dataset, struct chunk_map *map, struct error *error);
