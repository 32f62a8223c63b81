#include "pipeline/extending.h"

#include "base/memory.h"
#include "pipeline/domain.h"

/* In radii of the field, past its rim. An extension beyond the first is a guess, and beyond the
 * second no better than the edge's value. */
static const double DOUBTFUL_OVERHANG = 1, GREATEST_OVERHANG = 2;

size_t extending_near_side(const struct job *job)
{
    const struct detector_point axis = geometry_locate(&job->geometry, 0, (struct vec3){0, 0, 0});
    return job->survey.on_its_side ? (2 * axis.row > (double)job->geometry.rows) != job->flip_rows
                                   : 2 * axis.column > (double)job->geometry.columns;
}

static bool is_unmeasured(const struct job *job, size_t side)
{
    return job->survey.truncation[side].certain &&
           !(job->trajectory.offset_detector && side == extending_near_side(job));
}

/* In the file's columns. */
static double field_radius(const struct job *job)
{
    return job->trajectory.offset_detector ? job->trajectory.orbit.far_edge * (double)job->bin
                                           : (double)job->shape.columns / 2;
}

static bool has_fit(const struct job *job, size_t side)
{
    return job->survey.truncation[side].usual_reach < GREATEST_OVERHANG * field_radius(job);
}

static double overhang_of(const struct job *job, size_t side)
{
    const struct truncation *truncation = &job->survey.truncation[side];
    return fmin(has_fit(job, side) ? truncation->reach / field_radius(job) : truncation->width - 1,
                GREATEST_OVERHANG);
}

double extending_overhang(const struct job *job)
{
    return fmax(is_unmeasured(job, 0) ? overhang_of(job, 0) : 0,
                is_unmeasured(job, 1) ? overhang_of(job, 1) : 0);
}

size_t extending_doubtful_sides(const struct job *job)
{
    size_t count = 0;
    for (size_t side = 0; side < 2; side++)
        count +=
            is_unmeasured(job, side) &&
            (job->survey.truncation[side].usual_reach > DOUBTFUL_OVERHANG * field_radius(job) ||
             (!job_iterates(job) && !job->corrections.extension.added[side]));
    return count;
}

/* The parabolas were fitted to the file's own columns and rows. */
static void place_parabolas(struct job *job)
{
    struct extension *extension = &job->corrections.extension;
    const struct range lit = job->calibrating.lit_rows;
    extension->parabolas = job->survey.parabolas;
    extension->fitted_rows = job->survey.strips.rows;
    extension->bin = job->bin;
    const double per_row =
        (double)(extension->fitted_rows - 1) / (double)size_max(range_length(lit) - 1, 1);
    const struct range first = job_file_rows(job, (struct range){0, 1});
    extension->first_place =
        ((double)(first.begin + first.end - 1) / 2 - (double)lit.begin) * per_row;
    extension->place_step = (job->flip_rows ? -1 : 1) * (double)job->row_bin * per_row;
}

static bool widen_detector(struct geometry *wide, const struct geometry *narrow,
                           const size_t added[2], struct error *error)
{
    *wide = *narrow;
    wide->columns += added[0] + added[1];
    wide->views = memory_copy(narrow->views, narrow->view_count, sizeof *narrow->views, error);
    for (struct view *view = wide->views; view && view < wide->views + wide->view_count; view++)
        view->middle =
            vec3_step(view->middle, ((double)added[1] - (double)added[0]) / 2, view->column_step);
    return wide->views;
}

bool extending_settle(struct job *job, struct error *error)
{
    size_t *added = job->corrections.extension.added;
    const bool may_extend = job->task == TASK_RECONSTRUCT &&
                            !job->settings->corrections.no_extend &&
                            (!job_iterates(job) || domain_may_grow(job));
    for (size_t side = 0; may_extend && side < 2; side++)
        if (is_unmeasured(job, side) && has_fit(job, side))
            added[side] = size_min(
                (size_t)ceil(overhang_of(job, side) * field_radius(job) / (double)job->bin),
                (MAX_COLUMNS - job->geometry.columns) / 2);
    if (added[0] || added[1])
        place_parabolas(job);

    struct trajectory *trajectory = &job->extended_trajectory;
    *trajectory = job->trajectory;
    trajectory->orbit.level.views = NULL;
    trajectory->orbit.axis += (double)added[0];
    if (!widen_detector(&job->extended, &job->geometry, added, error) ||
        !widen_detector(&trajectory->orbit.level, &job->trajectory.orbit.level, added, error))
        return false;
    trajectory->orbit.far_edge =
        geometry_far_edge(trajectory->orbit.level.columns, trajectory->orbit.axis);
    return true;
}

static bool read_widened(void *context, size_t plane, struct range rows, float *values,
                         struct error *error)
{
    const struct job *job = context;
    const size_t columns = job->corrections.columns, left = job->corrections.extension.added[0];
    const size_t width = corrections_extended_columns(&job->corrections);
    if (!job->measured_mask.read(job->measured_mask.context, plane, rows, values, error))
        return false;
    /* From the end, so that nothing is overwritten before it is read. */
    for (size_t i = range_length(rows) * width; i-- > 0;)
        values[i] =
            values[i / width * columns + size_min(size_max(i % width, left) - left, columns - 1)];
    return true;
}

struct array_source extending_mask(struct job *job, struct array_source measured)
{
    job->measured_mask = measured;
    return (struct array_source){measured.read ? read_widened : NULL, job};
}
