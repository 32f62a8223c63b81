/* A task from start to end. The calls that can fail are collective, and the ranks agree on their
 * results. */
#pragma once

#include "io/output.h"
#include "pipeline/centering.h"
#include "pipeline/inflated.h"
#include "pipeline/storer.h"

/* Reading, computing and writing overlap. */
enum phase {
    PHASE_START,
    PHASE_CENTER,
    PHASE_INFLATE,
    PHASE_READ,
    PHASE_COMPUTE,
    PHASE_WRITE,
    PHASE_FINISH,
    PHASES,
};

/* What --resume found. */
struct resumption {
    bool whole; /* the output is finished, so there is nothing to do */
    size_t slices, iterations;
};

struct run {
    const struct comm *comm;
    struct job job;
    struct machine machine;
    struct plan plan;
    enum transport chosen_transport;
    struct inflated inflated;
    struct output_target target;
    struct center_doubt doubt;
    struct volume_description volume; /* these are of a run to a volume */
    struct output *output;
    struct checkpoint *checkpoint;
    struct resumption resumed;

    /* Known after the run. */
    const char *kernel;        /* NULL if this rank ran none */
    struct pixel_tally pixels; /* of all ranks */
    size_t metal_voxels;
    double *residuals; /* |p - A x| after 0, 1, ... iterations */
    size_t residual_count;
    double seconds[PHASES]; /* of the slowest rank */
};

/* Opens the input, and refuses an output that must not be written. Close it even on failure. */
bool run_open(struct run *run, const struct comm *comm, enum task task,
              const struct settings *settings, struct error *error);

/* Opens the device, surveys the data, finds the centre and plans. */
bool run_prepare(struct run *run, bool will_run, struct error *error);

/* The same, step by step. After job_vary, the last two are repeated. */
bool run_start(struct run *run, struct error *error);
bool run_settle_center(struct run *run, struct error *error);
bool run_plan(struct run *run, struct error *error);

/* Plans the same job again, once some of its planes are known to be finished. */
bool run_replan(struct run *run, struct error *error);

/* In place of run_prepare: plans for the machine that --ranks describes. Nothing can be run. */
bool run_imagine(struct run *run, struct error *error);

/* The volume's size and place, without the parameters and the record. */
struct volume_description run_volume(const struct run *run);

bool run_to_sink(struct run *run, struct sink sink, progress_function *progress,
                 struct error *error);

/* Creates the output, or takes up an earlier run's. Unless that is whole, run_to_volume must
 * follow. */
bool run_open_volume(struct run *run, const struct volume_description *volume, struct error *error);
bool run_to_volume(struct run *run, progress_function *progress, struct error *error);

bool run_to_scan(struct run *run, progress_function *progress, struct error *error);

void run_close(struct run *run);
