#include "pipeline/bench_error.h"

#include "base/memory.h"
#include "base/workers.h"
#include "operator/reference.h"
#include "solver/filter.h"

#include <stdlib.h>

enum { SAMPLES = 96 };

struct check {
    struct backend *backend;
    const struct xray_setup *setup;
    enum bench_work work;
    struct projection projection;
    struct filter_layout layout;
    double *taps;
    const float *result;
    double misfits[SAMPLES], references[SAMPLES];
};

static double plain_noise(const void *context, size_t index)
{
    (void)context;
    return noise_value(index);
}

/* One value of the projections, weighted and convolved with the ramp directly. */
static double filtered_noise(const void *context, size_t index)
{
    const struct check *check = context;
    const struct geometry *geometry = check->setup->geometry;
    const size_t columns = geometry->columns, length = check->layout.length;
    const size_t line = index / check->layout.columns;
    const ptrdiff_t column =
        (ptrdiff_t)(index % check->layout.columns) + check->layout.first_column;

    /* The cosine of a ray's angle is that to the detector's middle over its own length. */
    const struct view *view = geometry->views;
    const double distance = vec3_length(vec3_step(view->middle, -1, view->source));
    const double slope =
        geometry->beam == BEAM_CONE ? vec3_length(view->column_step) / distance : 0;
    const double up = slope * ((double)(line % geometry->rows) - geometry_middle(geometry->rows));
    double sum = 0;
    for (size_t i = 0, tap = (size_t)((ptrdiff_t)length - column) % length; i < length; i++) {
        const size_t source = i < columns ? i : (i < check->layout.seam ? columns - 1 : 0);
        const double across = slope * ((double)source - geometry_middle(columns));
        const double value = check->taps[tap] * noise_value(line * columns + source);
        sum += slope > 0 && value != 0 ? value / sqrt(1 + across * across + up * up) : value;
        tap = tap + 1 < length ? tap + 1 : 0;
    }
    return sum;
}

static bool widen_for_filter(struct check *check, struct view_matrix *views, struct error *error)
{
    struct projection_size *size = &check->projection.size;
    check->layout = filter_layout(size->columns, geometry_middle(size->columns), INFINITY);
    size->columns = check->layout.columns;
    for (struct view_matrix *view = views; view < views + size->views; view++)
        view->column = affine_add(view->column, -(double)check->layout.first_column, view->depth);

    const size_t length = check->layout.length;
    check->taps = memory_alloc(length, sizeof *check->taps, error);
    for (size_t i = 0; check->taps && i < length; i++)
        check->taps[i] = filter_ramp_tap(size_min(i, length - i)) * M_PI / (double)size->views;
    return check->taps;
}

static bool check_sample(void *context, size_t sample, size_t worker, struct error *error)
{
    (void)worker;
    struct check *check = context;
    const struct projection_size size = check->projection.size;
    const bool forward = check->work == BENCH_FORWARD;
    const size_t count =
        forward ? size.views * size.rows * size.columns : size.nx * size.ny * size.nz;
    const size_t large_prime = 2654435761, index = (sample + 1) * large_prime % count;
    const struct reference_input input = {check->taps ? filtered_noise : plain_noise, check};
    const double exact = (forward ? reference_forward : reference_back)(
        &check->projection, check->setup->planar, input, index);
    float value;
    if (!check->backend->ops->copy(check->backend, &value, check->result + index, sizeof value,
                                   error))
        return false;
    check->misfits[sample] = value - exact;
    check->references[sample] = exact;
    return true;
}

bool bench_error(struct backend *backend, const struct xray_setup *setup,
                 const struct xray_part *part, enum bench_work work, const float *result,
                 size_t threads, double *misfit, struct error *error)
{
    const struct geometry *geometry = setup->geometry;
    struct view_matrix *views = memory_alloc(geometry->view_count, sizeof *views, error);
    if (!views)
        return false;
    for (size_t view = 0; view < geometry->view_count; view++)
        views[view] = xray_matrix(setup, part, view);
    struct check check = {
        .backend = backend,
        .setup = setup,
        .work = work,
        .projection = {.size = {geometry->view_count, geometry->rows, geometry->columns,
                                setup->grid.nx, setup->grid.ny, setup->grid.nz},
                       .views = views,
                       .weights = part->weights,
                       .circle.radius = INFINITY},
        .result = result,
    };
    const bool ok = (work != BENCH_FILTERED || widen_for_filter(&check, views, error)) &&
                    workers_run(threads, SAMPLES, check_sample, &check, error);
    double misfits = 0, references = 0;
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        misfits = hypot(misfits, check.misfits[sample]);
        references = hypot(references, check.references[sample]);
    }
    *misfit = misfits / references;
    free(check.taps);
    free(views);
    return ok;
}
