#include "solver/rebinning.h"

#include "base/memory.h"
#include "formula/weigh.h"

#include <stdlib.h>
#include <string.h>

/* A detector within so many pixels of the level one is that one. This takes in vectors that were
 * typed with six digits. */
static const double LEVEL_TOLERANCE = 5e-3;

static bool rays_are_level(const struct geometry *geometry)
{
    for (size_t view = 0; view < geometry->view_count; view++) {
        const struct vec3 ray = geometry->views[view].ray;
        if (fabs(ray.z) * (double)geometry->columns > LEVEL_TOLERANCE * vec3_length(ray))
            return false;
    }
    return true;
}

static void put_rows_on_slices(struct geometry *level, const struct grid *grid)
{
    level->rows = grid->nz;
    for (size_t view = 0; view < level->view_count; view++) {
        level->views[view].ray.z = level->views[view].middle.z = 0;
        level->views[view].row_step = (struct vec3){0, 0, grid->voxel};
    }
}

/* A thin cone sees its outer slices whole. Where they fall in the outer half of an outer row, they
 * would be interpolated with the zeros beyond it. */
static bool slices_pass_outer_rows(const struct orbit_fit *orbit, const struct grid *grid)
{
    const double top = geometry_middle(grid->nz) * grid->voxel / orbit->row_pixel;
    const double middle = geometry_middle(orbit->level.rows);
    const double past =
        top + fabs(geometry_locate(&orbit->level, 0, (struct vec3){0}).row - middle) - middle;
    const double spread = top * orbit->far_edge * orbit->pixel / orbit->source_radius;
    return orbit->level.beam == BEAM_CONE && !orbit->laminography && spread < 1 &&
           past > LEVEL_TOLERANCE && past <= 0.5;
}

static double row_of_helix(const struct geometry *level, const struct orbit_fit *orbit, size_t view)
{
    return geometry_locate(level, view, (struct vec3){0, 0, orbit_fit_height(orbit, view)}).row;
}

/* The turns of a helix share their weights by row, which holds only if the rows rise evenly. */
static void put_rows_on_helix(struct geometry *level, const struct orbit_fit *orbit)
{
    double mean_row = 0;
    for (size_t view = 0; view < level->view_count; view++)
        mean_row += row_of_helix(level, orbit, view) / (double)level->view_count;
    for (size_t view = 0; view < level->view_count; view++) {
        struct view *vectors = &level->views[view];
        const double stray = row_of_helix(level, orbit, view) - mean_row;
        vectors->middle = vec3_step(vectors->middle, stray, vectors->row_step);
    }
}

/* From places in space, whose y the matrices of a grid turn over, to a detector's pixels. */
static struct affine on_detector(struct affine map, struct vec3 corner, const struct view *view)
{
    const struct vec3 slope = {map.x, -map.y, map.z};
    return (struct affine){vec3_dot(slope, view->column_step), vec3_dot(slope, view->row_step), 0,
                           map.constant + vec3_dot(slope, corner)};
}

static struct view_matrix map_to_real(const struct rebinning *rebinning, size_t view)
{
    const struct view_matrix real = geometry_matrix(
        rebinning->real, view, &(struct grid){1, 1, 1, 1}, &(struct box){{0, 1}, {0, 1}, {0, 1}});
    const struct vec3 corner = geometry_pixel(&rebinning->level, view, (struct detector_point){0});
    const struct view *level = &rebinning->level.views[view];
    return (struct view_matrix){on_detector(real.column, corner, level),
                                on_detector(real.row, corner, level),
                                on_detector(real.depth, corner, level)};
}

static struct real_place place_of(const struct rebinning *rebinning, size_t view, double column,
                                  double row)
{
    return real_place_of(&rebinning->maps[view], rebinning->level.beam == BEAM_FAN, column, row);
}

static void compare_detectors(struct rebinning *rebinning)
{
    const struct geometry *level = &rebinning->level, *real = rebinning->real;
    const double offset = rebinning->planar ? round(place_of(rebinning, 0, 0, 0).row) : 0;
    double across = 0, up = 0;
    for (size_t view = 0; view < level->view_count; view++) {
        for (unsigned corner = 0; corner < 4; corner++) {
            const double column = corner & 1 ? (double)level->columns - 1 : 0;
            const double row = corner & 2 ? (double)level->rows - 1 : 0;
            const struct real_place place = place_of(rebinning, view, column, row);
            across = fmax(across, fabs(place.column - column));
            up = fmax(up, fabs(place.row - row - offset));
        }
    }
    rebinning->resamples = fmax(across, up) > LEVEL_TOLERANCE || offset < 0 ||
                           offset + (double)level->rows > (double)real->rows;
    if (rebinning->resamples)
        rebinning->slack = (size_t)fmin(2 * ceil(up), (double)level->rows);
    else
        rebinning->row_offset = (size_t)offset;
}

static bool within(double place, size_t count)
{
    return fabs(place - geometry_middle(count)) <= (double)count / 2 + PIXEL_TOLERANCE;
}

/* The slices whose middles fall on the real detector, in the mean over the views. */
static struct range seen_slices(const struct rebinning *rebinning, double axis)
{
    const size_t views = rebinning->level.view_count;
    struct view_matrix mean = {.depth.constant = 1};
    for (size_t view = 0; view < views; view++) {
        mean.column = affine_add(mean.column, 1 / (double)views, rebinning->maps[view].column);
        mean.row = affine_add(mean.row, 1 / (double)views, rebinning->maps[view].row);
    }
    struct range seen = {0, 0};
    for (size_t slice = 0; slice < rebinning->level.rows; slice++) {
        const struct real_place place = real_place_of(&mean, false, axis, (double)slice);
        if (within(place.row, rebinning->real->rows) &&
            within(place.column, rebinning->real->columns))
            seen = (struct range){seen.end ? seen.begin : slice, slice + 1};
    }
    return seen;
}

bool rebinning_create(struct rebinning *rebinning, const struct geometry *geometry,
                      const struct trajectory *trajectory, const struct grid *grid,
                      size_t voxel_samples, struct error *error)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    const size_t views = geometry->view_count;
    const bool helical = trajectory->type == SCAN_HELICAL;
    const bool slices = geometry->beam == BEAM_PARALLEL && !helical && rays_are_level(geometry);
    *rebinning = (struct rebinning){.real = geometry,
                                    .level = orbit->level,
                                    .planar = slices || geometry->beam == BEAM_FAN,
                                    .row_samples = slices ? size_max(voxel_samples, 1) : 1};
    struct geometry *level = &rebinning->level;
    level->views = memory_alloc(views, sizeof *level->views, error);
    rebinning->maps = memory_alloc(views, sizeof *rebinning->maps, error);
    if (!level->views || !rebinning->maps)
        return false;
    memcpy(level->views, orbit->level.views, views * sizeof *level->views);
    if (slices)
        put_rows_on_slices(level, grid);
    if (helical)
        put_rows_on_helix(level, orbit);
    else if (slices_pass_outer_rows(orbit, grid))
        level->rows += 2; /* which repeat the outer ones */
    for (size_t view = 0; view < views; view++)
        rebinning->maps[view] = map_to_real(rebinning, view);
    compare_detectors(rebinning);
    rebinning->seen = slices && rebinning->resamples ? seen_slices(rebinning, orbit->axis)
                                                     : (struct range){0, level->rows};
    return true;
}

void rebinning_destroy(struct rebinning *rebinning)
{
    geometry_destroy(&rebinning->level);
    free(rebinning->maps);
}

struct range rebinning_real_rows(const struct rebinning *rebinning, struct range rows,
                                 struct range views)
{
    rows = range_overlap(rows, rebinning->seen);
    if (range_length(rows) == 0 || range_length(views) == 0)
        return (struct range){0, 0};
    if (!rebinning->resamples)
        return (struct range){rows.begin + rebinning->row_offset, rows.end + rebinning->row_offset};

    const double offset = first_sample_offset(rebinning->row_samples);
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t view = views.begin; view < views.end; view++) {
        for (unsigned corner = 0; corner < 4; corner++) {
            const double column = corner & 1 ? (double)rebinning->level.columns - 1 : 0;
            const double row =
                corner & 2 ? (double)rows.end - 1 - offset : (double)rows.begin + offset;
            const double real_row = place_of(rebinning, view, column, row).row;
            lowest = fmin(lowest, real_row);
            highest = fmax(highest, real_row);
        }
    }
    return (struct range){neighbours_of(lowest, 0, rebinning->real->rows).lower,
                          neighbours_of(highest, 0, rebinning->real->rows).upper + 1};
}
