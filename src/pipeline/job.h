/* A task as the settings and the input define it, whatever machine runs it. */
#pragma once

#include "correct/corrector.h"
#include "geometry/trajectory.h"
#include "io/frame_cache.h"
#include "io/number_table.h"
#include "pipeline/acquisition.h"
#include "pipeline/arrays.h"
#include "pipeline/calibrating.h"
#include "pipeline/digest.h"
#include "pipeline/survey.h"
#include "solver/method.h"

/* To TASK_PROJECT the input's frames are a volume's slices, and the result is a scan. */
enum task { TASK_RECONSTRUCT, TASK_BACKPROJECT, TASK_PROJECT };

struct job {
    enum task task;
    const struct settings *settings;

    /* The input, and what happens to it on its way to the method. */
    struct scan *scan;
    struct stack_shape shape; /* of the projections */
    size_t bin, row_bin;      /* the second is less only if there are fewer rows */
    bool flip_rows;
    struct frame_cache *frame_cache; /* of the projections, which own it; may be NULL */
    struct calibrating calibrating;
    struct calibration calibration;
    struct digest digest;
    struct survey survey;
    struct corrections corrections;
    double energy_kev, distance_mm; /* with which the phase is retrieved, or 0 */

    struct acquisition acquisition;
    struct geometry geometry; /* of the binned detector, with its rows running upwards */
    struct trajectory trajectory;
    /* The same two with the extended rows, as the method sees them. The second borrows all but its
     * level detector. */
    struct geometry extended;
    struct trajectory extended_trajectory;
    struct grid grid;
    struct box box;
    bool one_slice; /* the box is only the middle one of the slices asked for */

    struct method *method;
    struct number_table gains;             /* of FBP's window */
    struct array_file arrays[ARRAY_ROLES]; /* the rest is for solvers */
    struct array_source measured_mask;
    size_t *order;
    struct recipe recipe;
    struct grid domain;
    struct geometry layered; /* if rows are averaged into slices */

    /* What an earlier run left, for each of the method's planes. NULL unless work can be saved. */
    bool *finished;
    struct saved_state *states;
};

/* Opens the inputs. Collective; the ranks agree on the result. Close the job even on failure. */
bool job_open(struct job *job, const struct comm *comm, enum task task,
              const struct settings *settings, struct error *error);

/* Looks at the data, unless it has done so. Collective; every rank gets the same. */
bool job_survey(struct job *job, const struct comm *comm, const struct machine *machine,
                struct error *error);

/* Works out the rest, once the acquisition has its centre. Collective; every rank gets the same. */
bool job_define(struct job *job, const struct comm *comm, struct error *error);

/* A second job on the lender's open scan, under settings that name the same scan and binning.
 * Release it even on failure. */
bool job_borrow(struct job *job, const struct job *lender, const struct settings *settings,
                struct error *error);

/* Frees all but the open files, and what was read of them. */
void job_release(struct job *job);

/* Starts again from the open files, for one slice under settings that name the same files and the
 * same binning. */
bool job_vary(struct job *job, const struct settings *settings, struct error *error);

/* Whether a solver does the work. */
bool job_iterates(const struct job *job);

/* Whether the input is a scan, and neither a volume nor only a detector's size. */
bool job_has_measurements(const struct job *job);

/* The deviation of a binned pixel's attenuation. */
double job_noise(const struct job *job);

void job_close(struct job *job);

size_t job_plane_bytes(const struct job *job);

/* The rows of the file behind the rows that the method knows. */
struct range job_file_rows(const struct job *job, struct range rows);

/* The shape of the flats or darks has no frames where there are none. */
struct stack_shape job_stack_shape(const struct job *job, enum stack_role role);

/* Describes rows of each whole stack as a block. */
struct raw_block job_raw_block(const struct job *job, void *const samples[STACK_ROLES],
                               size_t rows);
