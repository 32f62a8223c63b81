/* What the pipeline drives. A method makes a result of planes, a block at a time, from an input of
 * frames, which it is given in chunks. To a reconstruction the planes are slices, counted from the
 * box's first, and the frames are views, binned and turned into attenuation. */
#pragma once

#include "base/sizes.h"
#include "base/traffic.h"
#include "comm/team.h"
#include "solver/saved_states.h"

#include <stdatomic.h>

struct chunk {
    struct range planes; /* of the block that it adds to */
    struct range frames, rows;
    bool first; /* of its block, whose result then holds nothing yet */
};

struct method_limits {
    struct rank_grid ranks;
    size_t planes;       /* in a block */
    size_t frames, rows; /* in a chunk */
    /* For a coupled method that does not fit its GPU. From 1 on it works from host memory, result
     * included, and each step up halves what it holds on the device. */
    size_t streaming;
    bool roomy; /* it may keep what it would otherwise work out again */
};

/* Why work is to end early: so that it can be resumed, or because the job has failed. */
enum halt { HALT_NONE, HALT_TO_SAVE, HALT_AT_ONCE };

/* How far an iterative method has come. The main thread uses the atomic parts at any time. */
struct method_progress {
    atomic_size_t plane_iterations; /* each counted on one rank */
    _Atomic double residual;        /* |p - A x| / |p| of the block in hand */
    double *misfits; /* |p - A x|^2 after 0, 1, ... iterations; the ranks' values add up */

    /* The pipeline sets these. */
    _Atomic enum halt halt;
    atomic_size_t saves_asked;
    const char *state_folder;         /* NULL if no state is kept */
    const struct saved_state *states; /* for each plane; a block's are all the same */
};

struct method_run {
    /* From input[frame][row][column] to result[plane][y][x], both on the device. A block has at
     * least one chunk; if its rows are empty, then no frame of this rank touches the block. */
    bool (*take)(struct method_run *run, const struct chunk *chunk, const float *input,
                 float *result, struct error *error);
    /* After a block's last chunk. Leaves the whole result on each of the team's view_ranges. */
    bool (*finish)(struct method_run *run, struct range planes, float *result, struct error *error);
    void (*destroy)(struct method_run *run);
    const char *kernel;               /* the projector's */
    struct method_progress *progress; /* NULL unless it iterates */
};

/* The same on every rank, whatever the machine. */
struct method {
    size_t planes, ny, nx;   /* of the result */
    bool planar;             /* each plane rests on its own rows, the same in every frame */
    size_t frame_multiple;   /* chunks and ranges of frames start at a multiple of this */
    size_t most_planes;      /* in a block; 0 for any number */
    size_t margins[2];       /* planes before and after those that are written */
    bool coupled;            /* the planes depend on each other, so a slab is one block */
    size_t iterations, sums; /* 0 unless it iterates; then also the sums over ranks in each one */

    /* The rows of these frames that the planes need. Empty if the frames miss them. */
    struct range (*rows_needed)(const struct method *method, struct range planes,
                                struct range frames);
    /* The device memory that a run takes for itself. */
    size_t (*bytes)(const struct method *method, const struct backend *backend,
                    const struct method_limits *limits);
    /* The same for host memory. May be NULL. */
    size_t (*host_bytes)(const struct method *method, const struct backend *backend,
                         const struct method_limits *limits);
    /* Adds what each rank of the grid would send. NULL if that is one sum of the result. */
    void (*foresee)(const struct method *method, const struct method_limits *limits,
                    struct traffic *by_rank);
    /* Not collective. The method and the team must outlast the run. */
    struct method_run *(*start)(const struct method *method, struct backend *backend,
                                const struct method_limits *limits, const struct team *team,
                                struct error *error);
    void (*destroy)(struct method *method);
};

/* The planes that are written. */
struct range method_kept(const struct method *method);

/* One of `parts` shares of so many frames. */
struct range method_frames(const struct method *method, size_t frames, size_t part, size_t parts);

/* A `finish` for methods whose result is a sum over the frames. */
bool method_sum_ranks(struct backend *backend, const struct team *team, float *result, size_t count,
                      struct error *error);
