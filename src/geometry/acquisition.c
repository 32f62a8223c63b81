#include "geometry/acquisition.h"

#include "base/memory.h"

#include <stdlib.h>

void acquisition_close(struct acquisition *acquisition)
{
    free((void *)acquisition->orbit.degrees);
    free((void *)acquisition->orbit.shifts);
    free(acquisition->vectors);
    free(acquisition->view_numbers);
    *acquisition = (struct acquisition){0};
}

void orbit_unwrap_helix(struct orbit *orbit)
{
    double *degrees = (double *)orbit->degrees;
    double least = INFINITY, most = -INFINITY, first = NAN, last = NAN;
    for (size_t view = 0; view < orbit->view_count; view++)
        if (isfinite(degrees[view])) {
            least = fmin(least, degrees[view]);
            most = fmax(most, degrees[view]);
        }
    for (size_t view = 0; view < orbit->view_count; view++) {
        if (!isfinite(degrees[view])) /* of a skipped view */
            continue;
        if (isnan(first))
            first = degrees[view];
        else if (most - least <= 361) /* an encoder may overshoot before it wraps */
            degrees[view] -= 360 * nearbyint((degrees[view] - last) / 360);
        last = degrees[view];
    }
    orbit->middle_degrees = (first + last) / 2;
}

struct geometry acquisition_vectors(const struct acquisition *acquisition)
{
    const struct orbit *orbit = &acquisition->orbit;
    return (struct geometry){.beam = orbit->beam,
                             .view_count = orbit->view_count,
                             .rows = orbit->rows,
                             .columns = orbit->columns,
                             .views = acquisition->vectors};
}

static bool make_views(const struct acquisition *acquisition, struct geometry *geometry,
                       struct error *error)
{
    const struct orbit *orbit = &acquisition->orbit;
    if (!acquisition->vectors)
        return geometry_create(geometry, orbit, error);
    *geometry = acquisition_vectors(acquisition);
    geometry->views =
        memory_copy(acquisition->vectors, orbit->view_count, sizeof(struct view), error);
    return geometry->views;
}

bool acquisition_geometry(const struct acquisition *acquisition, struct geometry *geometry,
                          struct error *error)
{
    if (!make_views(acquisition, geometry, error))
        return false;
    for (size_t view = 0; view < geometry->view_count; view++)
        if (!geometry_check_view(geometry, view, error)) {
            error_prefix(error, "view %zu",
                         acquisition->view_numbers ? acquisition->view_numbers[view] : view);
            return false;
        }
    return true;
}
