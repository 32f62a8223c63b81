/* Finds the column on which the rotation axis falls. */
#pragma once

#include "estimate/samples.h"
#include "geometry/geometry.h"

struct index_list {
    const size_t *items; /* ascending */
    size_t count;
};

/* Fills attenuation[view][row][column] with finite values. Each call may have to inflate every view
 * that it names, and the flats and darks too. */
typedef bool center_reader(void *context, struct index_list views, struct index_list rows,
                           float *attenuation, struct error *error);

struct center_source {
    size_t view_count, rows, columns;
    const double *degrees;
    center_reader *read;
    void *context;
    double first_column; /* the number of the first, if the detector has more */
};

static inline struct center_source center_source_of(const struct orbit *orbit, center_reader *read,
                                                    void *context)
{
    return (struct center_source){
        orbit->view_count, orbit->rows, orbit->columns, orbit->degrees, read, context, 0};
}

/* In an upright parallel scan. An estimate that cannot be trusted is bad input, with a message that
 * says to give --center; `center` is then left alone, or is a rough guess. */
bool center_find(const struct center_source *source, size_t threads, double *center,
                 struct error *error);

/* The same for any orbit, whose own centre is not used. */
bool center_find_in_orbit(const struct center_source *source, const struct orbit *orbit,
                          size_t threads, double *center, struct error *error);

/* Whether a search failed for want of trust, and not of readable data or memory. */
bool center_was_refused(const struct error *error);
