/* What a NeXus volume, or raysum's TIFF slices, say of themselves. Their voxels are read as a
 * scan's frames are. */
#pragma once

#include "base/error.h"

#define VOLUME_DATASET "/entry/data/data"

struct voxel_size {
    double length;       /* 0 unless raysum wrote it as NeXus */
    bool in_millimetres; /* if not, in pixels of the scan that it came from */
};

/* Refuses a volume whose stored numbers are not its values. */
bool volume_file_check(const char *path, struct error *error);

enum volume_unit { UNIT_UNKNOWN, UNIT_PER_MM, UNIT_PER_PIXEL, UNIT_LENGTH };

struct volume_scale {
    enum volume_unit unit; /* of the values; a back projection's is a length */
    double voxel;          /* in the length of that unit; 0 if the file does not say */
};

bool volume_file_scale(const char *path, struct volume_scale *scale, struct error *error);

bool volume_file_voxel(const char *path, struct voxel_size *voxel, struct error *error);
