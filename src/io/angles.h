/* Angles as a user gives them. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum angles_form {
    ANGLES_NOT_GIVEN,
    ANGLES_END_LEFT_OUT, /* A:B */
    ANGLES_END_INCLUDED, /* A..B */
    ANGLES_FILE,         /* a text file */
};

struct angles_request {
    enum angles_form form;
    double first, last;
    size_t count; /* of A:B:COUNT or A..B:COUNT; else 0 */
    const char *path;
};

/* Returns the degrees, for the caller to free. `count` is the number of views that the scan has, or
 * 0 if the request decides; it is set to the number returned. A mismatch is refused. */
double *angles_resolve(const struct angles_request *request, size_t *count, struct error *error);

/* The degrees in a unit such as "rad"; 0 if it is none. */
double angles_unit(const char *name);

/* From the least finite angle to the greatest; NaN unless there are two. */
double angles_span(const double *angles, size_t count);

/* Refuses angles that cannot be in their stated unit, which is one from angles_unit. */
bool angles_check_unit(const double *angles, size_t count, double unit, const char *source,
                       struct error *error);

/* Converts in place, and checks the unit. If `unit` is 0 the span decides, or the message ends in
 * `remedy`. */
bool angles_to_degrees(double *angles, size_t count, double unit, const char *source,
                       const char *remedy, struct error *error);

/* Whether a view, `span` degrees on from the first, repeats that one. */
bool angles_close_circle(double span, double step);
