/* The iterative solvers as a method. */
#pragma once

#include "operator/xray.h"
#include "solver/iterative/recipe.h"
#include "solver/method.h"

/* Arrays that the user supplies. All but the last lie on the `given` box, and the bounds and the
 * start are in the result's unit. */
enum array_role {
    ARRAY_START,
    ARRAY_MASK,
    ARRAY_FLOORS,
    ARRAY_CEILINGS,
    ARRAY_DATA_MASK,
    ARRAY_ROLES
};

struct array_source {
    /* Fills values[row][column] in host memory. NULL if there is no such array. */
    bool (*read)(void *context, size_t plane, struct range rows, float *values,
                 struct error *error);
    void *context;
};

/* The boxes are of the set-up's grid. */
struct iterative_request {
    struct recipe recipe;
    struct xray_setup setup;
    struct layers
        layers; /* how the set-up's rows come from the scan's; a step of 0 if they are those */
    struct box domain; /* what is solved for: whole planes, and in a spatial set-up all of them */
    struct box given, kept;
    double radius;  /* the result is zero further from the z axis; 0 for no limit */
    double support; /* the same for what is solved for */
    struct array_source arrays[ARRAY_ROLES];
    struct method *start; /* makes the start on the domain; may be NULL */
};

/* Some of the method's planes, as a box of the grid. */
static inline struct box iterative_box(const struct iterative_request *request, struct range planes)
{
    struct box box = request->domain;
    box.z = (struct range){box.z.begin + planes.begin, box.z.begin + planes.end};
    return box;
}

/* How many slices on each side a step looks at. */
size_t iterative_halo(const struct recipe *recipe);

/* The scan's rows behind some of the set-up's. */
struct range iterative_scan_rows(const struct iterative_request *request, struct range rows);

/* Copies the request and takes over its `start`, even on failure. All else that the request points
 * to must outlast the method. */
struct method *iterative_method(const struct iterative_request *request, struct error *error);
