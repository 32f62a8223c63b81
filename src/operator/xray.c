#include "operator/xray.h"

#include "base/memory.h"

#include <stdlib.h>

/* In rows or columns, across the whole grid. Vectors typed with six digits stay within it. */
static const double PLANAR_TOLERANCE = 2e-3;

struct xray {
    struct xray_setup setup;
    struct projector *projector;
    struct view_matrix *centred, *shifted; /* for each view of a part */
};

static bool rows_follow_slices(const struct geometry *geometry, const struct grid *grid,
                               struct layers layers, size_t view)
{
    const struct box box = grid_box(grid);
    const struct view_matrix matrix = geometry_matrix(geometry, view, grid, &box);
    const double drift =
        fabs(matrix.row.x) * (double)grid->nx + fabs(matrix.row.y) * (double)grid->ny +
        (fabs(matrix.row.z - layers.step) + fabs(matrix.column.z)) * (double)(grid->nz - 1);
    return drift + fabs(matrix.row.constant - layers.first) < PLANAR_TOLERANCE;
}

static bool has_layers(const struct geometry *geometry, const struct grid *grid,
                       struct layers layers)
{
    bool follow = geometry->beam == BEAM_PARALLEL && layers.step > 0;
    for (size_t view = 0; follow && view < geometry->view_count; view++)
        follow = rows_follow_slices(geometry, grid, layers, view);
    return follow;
}

struct layers xray_layers(const struct geometry *geometry, const struct grid *grid)
{
    const struct box box = grid_box(grid);
    const struct affine row = geometry_matrix(geometry, 0, grid, &box).row;
    const struct layers layers = {row.constant, row.z, geometry->rows};
    return has_layers(geometry, grid, layers) ? layers : (struct layers){0};
}

struct xray_setup xray_setup(const struct geometry *geometry, struct grid grid,
                             struct supersampling samples)
{
    struct xray_setup setup = {.geometry = geometry,
                               .grid = grid,
                               .samples = {size_max(samples.pixel, 1), size_max(samples.voxel, 1)},
                               .planar = geometry->beam == BEAM_FAN};
    if (geometry->beam != BEAM_PARALLEL)
        return setup;
    const double first_row = round(geometry_locate(geometry, 0, grid_point(&grid, 0, 0, 0)).row);
    setup.planar = first_row >= 0 && first_row + (double)grid.nz <= (double)geometry->rows &&
                   has_layers(geometry, &grid, (struct layers){first_row, 1, geometry->rows});
    setup.first_row = setup.planar ? (size_t)first_row : 0;
    return setup;
}

size_t xray_bytes(const struct backend *backend, const struct xray_setup *setup, bool forwards,
                  struct projection_size most)
{
    return backend->ops->projector_bytes(backend,
                                         &(struct projector_spec){setup->planar, forwards, most});
}

struct xray *xray_create(struct backend *backend, const struct xray_setup *setup, bool forwards,
                         struct projection_size most, struct error *error)
{
    struct xray *xray = memory_alloc(1, sizeof *xray, error);
    if (!xray)
        return NULL;
    const struct projector_spec spec = {setup->planar, forwards, most};
    xray->setup = *setup;
    if ((xray->centred = memory_alloc(most.views, sizeof *xray->centred, error)) &&
        (xray->shifted = memory_alloc(most.views, sizeof *xray->shifted, error)) &&
        (xray->projector = backend->ops->projector_create(backend, &spec, error)))
        return xray;
    xray_destroy(xray);
    return NULL;
}

void xray_destroy(struct xray *xray)
{
    if (!xray)
        return;
    if (xray->projector)
        xray->projector->destroy(xray->projector);
    free(xray->centred);
    free(xray->shifted);
    free(xray);
}

const char *xray_kernel(const struct xray *xray)
{
    return xray->projector->kernel;
}

struct view_matrix xray_matrix(const struct xray_setup *setup, const struct xray_part *part,
                               size_t view)
{
    struct box box = part->box;
    if (setup->planar)
        box.z.begin = 0; /* so that every block rounds alike */
    struct view_matrix matrix = geometry_matrix(setup->geometry, view, &setup->grid, &box);
    matrix.row = affine_add(matrix.row, -(double)part->rows.begin, matrix.depth);
    return matrix;
}

/* Takes the next digit from the sample's number, and returns its place between -1/2 and 1/2. */
static double next_offset(size_t *sample, size_t count)
{
    const size_t digit = *sample % count;
    *sample /= count;
    return ((double)digit + 0.5) / (double)count - 0.5;
}

static size_t sample_count(const struct xray_setup *setup)
{
    const size_t pixel = setup->samples.pixel, voxel = setup->samples.voxel;
    return pixel * voxel * voxel * (setup->planar ? 1 : pixel * voxel);
}

static struct view_matrix shift_matrix(const struct xray_setup *setup, struct view_matrix matrix,
                                       size_t sample)
{
    const struct supersampling samples = setup->samples;
    const double column = next_offset(&sample, samples.pixel);
    const double x = next_offset(&sample, samples.voxel), y = next_offset(&sample, samples.voxel);
    const double z = setup->planar ? 0 : next_offset(&sample, samples.voxel);
    const double row = setup->planar ? 0 : next_offset(&sample, samples.pixel);
    matrix.column.constant = affine_at(matrix.column, x, y, z);
    matrix.row.constant = affine_at(matrix.row, x, y, z);
    matrix.depth.constant = affine_at(matrix.depth, x, y, z);
    matrix.column = affine_add(matrix.column, -column, matrix.depth);
    matrix.row = affine_add(matrix.row, -row, matrix.depth);
    return matrix;
}

static struct projection pose(const struct xray *xray, const struct xray_part *part)
{
    const struct xray_setup *setup = &xray->setup;
    const struct box *box = &part->box;
    struct projection projection = {
        .size = {range_length(part->views), range_length(part->rows), setup->geometry->columns,
                 range_length(box->x), range_length(box->y), range_length(box->z)},
        .views = xray->shifted,
        .scale = part->scale / (float)sample_count(setup),
        .add = part->add,
        .weights = part->weights,
        .circle = xray_circle(&setup->grid, box, part->radius),
        .gains = part->gains,
        .helix = part->helix,
        .turns = part->turns ? part->turns + part->views.begin : NULL,
    };
    projection.helix.middle_row -= (float)part->rows.begin;
    return projection;
}

static bool project(struct xray *xray, const struct xray_part *part, bool forward,
                    const float *input, float *result, struct error *error)
{
    struct projector *projector = xray->projector;
    struct projection projection = pose(xray, part);
    for (size_t i = 0; i < projection.size.views; i++)
        xray->centred[i] = xray_matrix(&xray->setup, part, part->views.begin + i);
    for (size_t sample = 0; sample < sample_count(&xray->setup); sample++) {
        for (size_t i = 0; i < projection.size.views; i++)
            xray->shifted[i] = shift_matrix(&xray->setup, xray->centred[i], sample);
        if (!(forward ? projector->forward : projector->back)(projector, &projection, input, result,
                                                              error))
            return false;
        projection.add = true;
    }
    return true;
}

bool xray_forward(struct xray *xray, const struct xray_part *part, const float *volume,
                  float *projections, struct error *error)
{
    return project(xray, part, true, volume, projections, error);
}

bool xray_back(struct xray *xray, const struct xray_part *part, const float *projections,
               float *volume, struct error *error)
{
    return project(xray, part, false, projections, volume, error);
}
