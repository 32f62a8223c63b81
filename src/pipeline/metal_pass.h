/* Finds the metal in a first reconstruction, and puts it back into the second. */
#pragma once

#include "pipeline/run.h"

struct metal_voxel {
    uint32_t row, column;
    float value;
};

struct metal_pass {
    const struct job *job;
    struct metal metal;
    struct metal_voxel *voxels; /* by slice, row and column */
    uint64_t *ends;             /* of each slice's voxels */
    struct sink sink;
};

/* Collective. Sets the run's count of metal voxels. Destroy the pass even on failure. */
bool metal_pass_find(struct metal_pass *pass, struct run *run, struct error *error);
void metal_pass_destroy(struct metal_pass *pass);

/* A sink that gives this one each slice with its metal. */
struct sink metal_pass_restore(struct metal_pass *pass, struct sink sink);
