#include "pipeline/framing.h"

#include "io/volume_file.h"
#include "pipeline/extending.h"

/* Past this ratio of voxel to pixel, either way, a unit has been mistaken. */
static const double MAX_VOXEL_RATIO = 1000;

/* A near edge under this share of the far one is meant for a full turn. */
static const double LEAST_NEAR_EDGE = 0.25;

/* Edges that differ by less than this share of the far one, or by fewer columns, are as far from
 * the axis as each other. */
static const double EVEN_SHARE = 0.02, EVEN_COLUMNS = 4;

bool framing_face_volume(struct job *job, struct error *error)
{
    struct settings settings = *job->settings;
    struct geometry_settings *geometry = &settings.geometry;
    struct voxel_size voxel = {settings.volume.voxel_mm, true};
    if (voxel.length == 0 && !volume_file_voxel(settings.input.path, &voxel, error))
        return false;
    const bool has_lengths =
        geometry->pixel_mm > 0 || geometry->vectors || geometry->source_axis_mm > 0;
    if (voxel.length == 0 || (!voxel.in_millimetres && has_lengths))
        return BAD_INPUT(error,
                         "%s does not give its voxel's size in a unit of length; give --voxel",
                         settings.input.path);
    job->grid = (struct grid){job->shape.columns, job->shape.rows, job->shape.frames, voxel.length};

    const double magnification =
        geometry->source_axis_mm > 0 ? geometry->source_detector_mm / geometry->source_axis_mm : 1;
    if (voxel.in_millimetres && geometry->pixel_mm == 0 && !geometry->vectors)
        geometry->pixel_mm = voxel.length * magnification;
    const double pixel = geometry->pixel_mm > 0 ? geometry->pixel_mm : 1;
    const double pixels_a_voxel = geometry->vectors ? 1 : voxel.length * magnification / pixel;
    const double columns = (double)size_max(job->grid.nx, job->grid.ny) * pixels_a_voxel;
    const double rows = (double)job->grid.nz * (geometry->beam == BEAM_FAN ? 1 : pixels_a_voxel);
    return acquisition_plan(&job->acquisition, &settings, size_max((size_t)lround(columns), 1),
                            size_max((size_t)lround(rows), 1), error);
}

/* With its rows running upwards, a flipped detector takes the same fast kernels as any other. */
static bool place_detector(struct job *job, struct error *error)
{
    struct geometry *geometry = &job->geometry;
    if (!acquisition_geometry(&job->acquisition, geometry, error))
        return false;
    geometry_bin(geometry, job->bin);
    job->flip_rows = geometry->views[0].row_step.z < 0;
    for (size_t view = 0; job->flip_rows && view < geometry->view_count; view++)
        geometry->views[view].row_step = vec3_scale(geometry->views[view].row_step, -1);
    return trajectory_analyze(&job->trajectory, geometry, error);
}

/* `try` must show wrong centres too. */
static bool check_near_edge(const struct job *job, struct error *error)
{
    const struct orbit_fit *orbit = &job->trajectory.orbit;
    return !job->trajectory.one_sided ||
           !job->survey.truncation[extending_near_side(job)].certain ||
           orbit->near_edge >= LEAST_NEAR_EDGE * orbit->far_edge ||
           job->settings->volume.no_circle || job->one_slice ||
           BAD_INPUT(
               error,
               "the axis is %.0f columns from the detector's edge and the sample reaches past "
               "it, which needs a full turn, but this is a %s; check --angles and --center, or "
               "give --air if that edge shows only air, or --no-circle to accept wrong values",
               fmax(orbit->near_edge, 0) * (double)job->bin, trajectory_name(&job->trajectory));
}

static bool check_voxel(const struct job *job, double voxel, struct error *error)
{
    const double pixel = vec3_length(job->geometry.views[0].column_step);
    const double ratio = voxel * geometry_magnification(&job->geometry, 0) / pixel;
    return voxel == 0 || (ratio <= MAX_VOXEL_RATIO && ratio >= 1 / MAX_VOXEL_RATIO) ||
           BAD_INPUT(error, "a voxel would be %g times a pixel; check the units of both", ratio);
}

static bool choose_grid(struct job *job, struct error *error)
{
    const struct volume_settings *settings = &job->settings->volume;
    struct grid *grid = &job->grid;
    if (!check_voxel(job, job->task == TASK_PROJECT ? grid->voxel : settings->voxel_mm, error))
        return false;
    if (job->task != TASK_PROJECT)
        *grid = trajectory_grid(&job->trajectory, settings->voxel_mm);
    if (settings->grid[0])
        *grid = (struct grid){settings->grid[0], settings->grid[1], settings->grid[2], grid->voxel};
    if (job->geometry.beam == BEAM_FAN && grid->nz != job->geometry.rows)
        return BAD_INPUT(
            error, "a fan beam has a slice for each row, but these are %zu slices and %zu rows",
            grid->nz, job->geometry.rows);
    return (size_max(grid->nx, grid->ny) <= MAX_COLUMNS && grid->nz <= MAX_ROWS) ||
           BAD_INPUT(error, "a grid of %zu x %zu x %zu is past the limit of %zu x %zu x %zu",
                     grid->nx, grid->ny, grid->nz, MAX_COLUMNS, MAX_COLUMNS, MAX_ROWS);
}

static bool choose_range(struct range *range, struct range asked, size_t size, const char *option,
                         const char *things, struct error *error)
{
    *range = asked.end ? asked : (struct range){0, size};
    return range->end <= size || BAD_INPUT(error, "%s %zu:%zu reaches past the grid's %zu %s",
                                           option, range->begin, range->end, size, things);
}

/* A region in the scan's file is one of the default grid, and gives way to the options. */
static struct range asked_range(const struct job *job, struct range option, struct range stored)
{
    const struct volume_settings *settings = &job->settings->volume;
    if (option.end || settings->grid[0] || settings->voxel_mm > 0)
        return option;
    const size_t begin = stored.begin / job->bin;
    return (struct range){begin, stored.end ? size_max(stored.end / job->bin, begin + 1) : 0};
}

static bool choose_box(struct job *job, struct error *error)
{
    const struct volume_settings *settings = &job->settings->volume;
    const struct box stored = job->scan->region;
    const struct box asked = {asked_range(job, settings->region[0], stored.x),
                              asked_range(job, settings->region[1], stored.y),
                              asked_range(job, settings->slices, stored.z)};
    const struct grid *grid = &job->grid;
    struct box *box = &job->box;
    const char *region = settings->region[0].end ? "--region" : "the file's region";
    const char *slices = settings->slices.end ? "--slices" : "the file's region";
    if (!choose_range(&box->x, asked.x, grid->nx, region, "columns", error) ||
        !choose_range(&box->y, asked.y, grid->ny, region, "rows", error) ||
        !choose_range(&box->z, asked.z, grid->nz, slices, "slices", error))
        return false;
    if (job->one_slice)
        box->z = range_piece(box->z, range_length(box->z) / 2, 1);
    return true;
}

/* An upright full turn whose axis is a little off the middle. */
static bool may_mend_near_edge(const struct trajectory *trajectory)
{
    const struct orbit_fit *orbit = &trajectory->orbit;
    return trajectory->type == SCAN_CIRCULAR && trajectory->range == 360 &&
           trajectory_radius(trajectory) > 0 && !trajectory->offset_detector &&
           orbit->far_edge - orbit->near_edge > fmax(EVEN_SHARE * orbit->far_edge, EVEN_COLUMNS);
}

/* Such a turn has measured a sample that passes its near edge alone, as an offset detector does. */
static bool settle_near_edge(struct job *job, struct error *error)
{
    const size_t side = extending_near_side(job);
    const struct truncation near = job->survey.truncation[side],
                            far = job->survey.truncation[!side];
    const bool overhangs =
        trajectory_is_lopsided(&job->trajectory)
            ? near.likely
            : may_mend_near_edge(&job->trajectory) && near.certain && !far.certain;
    return (!overhangs || trajectory_allow_overhang(&job->trajectory, error)) &&
           check_near_edge(job, error);
}

bool framing_settle(struct job *job, struct error *error)
{
    return place_detector(job, error) && settle_near_edge(job, error) && choose_grid(job, error) &&
           choose_box(job, error) &&
           geometry_check_volume(&job->geometry, &job->grid, &job->box, error);
}
