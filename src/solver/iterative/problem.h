/* What a solver works on: vectors and an operator. It knows nothing of ranks, devices or geometry.
 * p is the data, s the sinogram mask and m the volume mask; products go element by element. */
#pragma once

#include "operator/system.h"
#include "solver/iterative/recipe.h"
#include "solver/method.h"

enum { MOST_OWN_VECTORS = 6, OWN_SUMS = 3, GAINS = 3 };

struct problem {
    const struct recipe *recipe;
    struct backend *backend;
    struct system *system;
    bool planar, coupled;
    bool masks_volume, masks_data, has_start;
    struct slab_place place;
    size_t skipped_slices; /* of the grid, before those that are solved */
    size_t scan_views;
    float ray_density;           /* rays of a view through a voxel on the axis */
    const struct range *subsets; /* among this rank's views */
    size_t *order;               /* room for one pass's */

    struct extent extents[2]; /* by space */
    struct vector data, data_mask, x, mask;
    struct freedom freedom;
    struct vector residual, change; /* scratch, in the data's space and in the volume's */
    struct vector own[MOST_OWN_VECTORS];

    /* A number for each slice; see system_sum. */
    double *norms;   /* |s p|^2 */
    double *misfits; /* |s (p - A x)|^2, which each step sets for the x that it began with */
    double *live;    /* 1, or 0 once the slice has met the tolerance */
    double *sums[OWN_SUMS];
    float *gains, *gains_staged; /* GAINS of them on the device, and one in host memory */
    size_t iteration;
    double *history; /* the misfits of each step so far */
    size_t history_room;

    bool roomy;   /* as in struct method_limits */
    bool resumes; /* a saved state will replace what `start` leaves in x */
    const _Atomic enum halt *halt;
    enum halt heeds; /* the least that is obeyed in the middle of a sweep */
};

/* What one step leaves for the next, besides x and sums[0]. */
struct carried {
    struct vector volumes[MOST_OWN_VECTORS], data;
    size_t volume_count;
    bool has_data;
};

struct solver {
    size_t (*halo)(const struct recipe *recipe); /* NULL if slices do not see each other */
    void (*lay_out)(struct problem *problem, struct arena *arena);
    bool (*start)(struct problem *problem, struct error *error);
    bool (*step)(struct problem *problem, struct error *error);
    bool (*conclude)(struct problem *problem, struct error *error); /* may be NULL */
    struct carried (*carried)(const struct problem *problem);       /* may be NULL */
};

extern const struct solver sirt_solver, em_solver, cgls_solver, tv_solver, dart_solver;

struct range problem_all(struct vector vector);

double *problem_history(const struct problem *problem, size_t iteration);

/* False, with no message of its own, if the pipeline has called a halt. */
bool problem_may_go_on(const struct problem *problem, struct error *error);

/* The extent of weights that rest on masks or not: one slice will do if all slices are alike. */
struct extent problem_weights_extent(const struct problem *problem, enum space space, bool masked);

/* residual = s (p - A x) in these views, with its squares noted for problem_sum_misfits. */
bool problem_residual(struct problem *problem, struct range views, struct vector x,
                      struct error *error);
bool problem_sum_misfits(struct problem *problem, struct error *error);

bool problem_dot(struct problem *problem, enum space space, struct vector a, struct vector b,
                 double *sums, struct error *error);

/* Sends a number for each slice to the device, where it lasts until that slot is used again. Call
 * it only straight after a sum, when the device has nothing in hand. */
bool problem_gains(struct problem *problem, size_t slot, const double *values, struct error *error);
struct gain problem_gain(const struct problem *problem, size_t slot, enum space space,
                         float factor);

/* sums = A mask, and sums = B s over some views. An absent mask is ones. They use the scratch. */
bool problem_row_sums(struct problem *problem, struct vector mask, struct vector sums,
                      struct error *error);
bool problem_column_sums(struct problem *problem, struct range views, struct vector sums,
                         struct error *error);
