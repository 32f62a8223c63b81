#include "pipeline/survey.h"

#include "base/memory.h"
#include "base/order.h"
#include "operator/xray.h"
#include "pipeline/probe.h"

#include <stdlib.h>

enum { VIEWS = 12, INNER_ROWS = 16, EDGE_COLUMNS = 4, STRIPS = 64 };

/* A very wide detector gives fewer rows, so that the sample stays small. */
enum { VIEW_PIXELS = 1 << 18, FEWEST_ROWS = 4 };

/* A brief look has an odd number of views, so that none in a full turn mirrors another, and takes
 * the noise from few values, as sorting all would cost more than reading them. */
enum { BRIEF_VIEWS = 7, BRIEF_BENDS = 2048 };

/* An edge holds the sample if it has this share of the mean attenuation, well above the noise. */
static const double EDGE_SHARE = 0.15, EDGE_SIGMAS = 5;

/* The cost of solving for a wider sample grows as the square of this. */
static const double GREATEST_WIDTH = 3;

/* The median magnitude of a second difference of unit Gaussian noise: 0.6745 sqrt(6). */
static const double SECOND_DIFFERENCE_MEDIAN = 1.652;

struct sample {
    size_t views, rows, columns;
    size_t view_numbers[VIEWS], row_numbers[INNER_ROWS];
    double noise;
    float values[]; /* [view][row][column] */
};

static bool measure_noise(struct sample *sample, bool brief, struct error *error)
{
    const size_t triples = sample->columns / 3, all = sample->views * sample->rows * triples;
    const size_t count = brief ? size_min(all, BRIEF_BENDS) : all;
    float *bends = memory_alloc(count, sizeof *bends, error);
    if (!bends)
        return false;
    for (size_t i = 0; i < count; i++) {
        const size_t pick = i * all / count;
        const float *at = sample->values + pick / triples * sample->columns + pick % triples * 3;
        bends[i] = fabsf(at[0] - 2 * at[1] + at[2]);
    }
    order_floats(bends, count);
    sample->noise = bends[count / 2] / SECOND_DIFFERENCE_MEDIAN;
    free(bends);
    return true;
}

static double patch_mean(const struct sample *sample, size_t view, struct range rows,
                         struct range columns)
{
    double sum = 0;
    for (size_t row = rows.begin; row < rows.end; row++)
        for (size_t column = columns.begin; column < columns.end; column++)
            sum += sample->values[(view * sample->rows + row) * sample->columns + column];
    return sum / (double)(range_length(rows) * range_length(columns));
}

static double noise_bound(const struct sample *sample, struct range rows, struct range columns)
{
    return EDGE_SIGMAS * sample->noise / sqrt((double)(range_length(rows) * range_length(columns)));
}

/* What a patch reads over the air's level, or 0 if that is too little to be the sample. */
static double over_air(const struct sample *sample, size_t view, struct range rows,
                       struct range columns, double air)
{
    const double mean = patch_mean(sample, view, (struct range){0, sample->rows},
                                   (struct range){0, sample->columns});
    const double excess = patch_mean(sample, view, rows, columns) - air;
    return excess > fmax(EDGE_SHARE * (mean - air), noise_bound(sample, rows, columns)) ? excess
                                                                                        : 0;
}

static bool holds_sample(const struct sample *sample, size_t view, struct range rows,
                         struct range columns)
{
    return over_air(sample, view, rows, columns, 0) > 0;
}

/* As if the sample were an even cylinder, whose chords at the edge and at the axis tell its width.
 */
static double width_from(double at_edge, double at_axis)
{
    const double ratio = at_edge / fmax(at_axis, at_edge);
    return fmin(1 / sqrt(1 - ratio * ratio), GREATEST_WIDTH);
}

static struct range end_of(size_t count, size_t side, size_t length)
{
    return side ? (struct range){count - length, count} : (struct range){0, length};
}

static struct range edge_columns(const struct sample *sample, size_t side)
{
    return end_of(sample->columns, side,
                  size_min(EDGE_COLUMNS, size_divide_up(sample->columns, STRIPS)));
}

/* Then its sides are its first and last rows. */
static bool lies_on_its_side(const struct job *job)
{
    const struct vec3 step = job->geometry.views[0].column_step;
    return fabs(step.z) > hypot(step.x, step.y);
}

size_t survey_near_side(const struct job *job)
{
    const struct detector_point axis = geometry_locate(&job->geometry, 0, (struct vec3){0, 0, 0});
    return lies_on_its_side(job) ? (2 * axis.row > (double)job->geometry.rows) != job->flip_rows
                                 : 2 * axis.column > (double)job->geometry.columns;
}

static void judge_edges(struct survey *survey, const struct sample *sample, const struct job *job)
{
    const struct range rows = {0, sample->rows}, columns = {0, sample->columns};
    const struct range sides[] = {edge_columns(sample, 0), edge_columns(sample, 1)};
    /* An offset detector's near edge is always in the sample. */
    const bool offset = job->trajectory.offset_detector;
    const size_t near = survey_near_side(job);
    const struct range middle =
        offset ? sides[near] : (struct range){columns.end * 3 / 8, columns.end * 5 / 8 + 1};
    for (size_t view = 0; view < sample->views; view++) {
        for (size_t side = 0; side < LENGTH_OF(sides); side++)
            if (!(offset && side == near) && holds_sample(sample, view, rows, sides[side]))
                survey->width =
                    fmax(survey->width, width_from(patch_mean(sample, view, rows, sides[side]),
                                                   patch_mean(sample, view, rows, middle)));
        survey->too_tall |=
            holds_sample(sample, view, (struct range){0, 1}, columns) ||
            holds_sample(sample, view, (struct range){rows.end - 1, rows.end}, columns);
    }
}

static double distance_from_axis(const struct job *job, size_t view, size_t column)
{
    const struct detector_point at = {(double)column / (double)job->bin,
                                      (double)job->geometry.rows / 2};
    const struct line ray = geometry_ray(&job->geometry, view, at);
    return fabs(vec3_cross(ray.point, ray.direction).z) / hypot(ray.direction.x, ray.direction.y);
}

static double find_reach(const struct sample *sample, const struct job *job)
{
    const struct range rows = {0, sample->rows}, columns = {0, sample->columns};
    const size_t width = size_divide_up(sample->columns, STRIPS);
    double reach = 0;
    for (size_t view = 0; view < sample->views; view++)
        for (size_t first = 0; first < columns.end; first += width) {
            const struct range strip = range_piece(columns, first / width, width);
            if (holds_sample(sample, view, rows, strip))
                reach = fmax(reach, distance_from_axis(job, sample->view_numbers[view],
                                                       (strip.begin + strip.end - 1) / 2));
        }
    return reach;
}

static bool shows_beyond_grid(const struct sample *sample, const struct job *job)
{
    const size_t *row_numbers = sample->row_numbers;
    const struct xray_setup setup =
        xray_setup(&job->geometry, job->grid, job->settings->method.samples);
    const struct box whole = grid_box(&job->grid);
    const struct range shadow = job_file_rows(
        job, xray_shadow(&setup, &whole, (struct range){0, job->geometry.view_count}));
    const struct range columns = {0, sample->columns};
    /* Binning may leave the last rows unused. */
    const size_t used = job->geometry.rows * job->row_bin;
    for (size_t row = 0; row < sample->rows && row_numbers[row] < used; row++)
        if (row_numbers[row] < shadow.begin || row_numbers[row] >= shadow.end)
            for (size_t view = 0; view < sample->views; view++)
                if (holds_sample(sample, view, (struct range){row, row + 1}, columns))
                    return true;
    return false;
}

static bool take_sample(struct job *job, const struct machine *machine, bool brief,
                        struct error *error)
{
    const size_t most_views = brief ? BRIEF_VIEWS : VIEWS;
    const size_t most_rows =
        size_min(size_max(VIEW_PIXELS / job->shape.columns, FEWEST_ROWS), INNER_ROWS);
    const size_t most_values = most_views * most_rows * job->shape.columns;
    struct sample *sample = job->sample =
        memory_alloc(1, sizeof *sample + most_values * sizeof *sample->values, error);
    if (!sample)
        return false;
    const struct index_list views =
        probe_spread(job->shape.frames, most_views, sample->view_numbers);
    const struct index_list rows = probe_spread(job->shape.rows, most_rows, sample->row_numbers);
    sample->row_numbers[0] = 0;
    sample->row_numbers[rows.count - 1] = job->shape.rows - 1;
    sample->views = views.count;
    sample->rows = rows.count;
    sample->columns = job->shape.columns;
    return probe_read(&(struct probe){job, machine, brief}, views, rows, sample->values, error) &&
           measure_noise(sample, brief, error);
}

/* Collective. Afterwards rank 0 has the sample. */
static bool need_sample(struct job *job, const struct comm *comm, const struct machine *machine,
                        bool brief, struct error *error)
{
    return comm_agree(
        comm, comm->rank > 0 || job->sample || take_sample(job, machine, brief, error), error);
}

static struct survey judge(const struct sample *sample, const struct job *job)
{
    struct survey survey = {.noise = sample->noise / sqrt((double)(job->bin * job->row_bin)),
                            .reach = find_reach(sample, job),
                            .beyond_grid = shows_beyond_grid(sample, job)};
    judge_edges(&survey, sample, job);
    return survey;
}

bool survey_scan(struct job *job, const struct comm *comm, const struct machine *machine,
                 struct error *error)
{
    if (!need_sample(job, comm, machine, false, error))
        return false;
    if (job->sample)
        job->survey = judge(job->sample, job);
    comm_broadcast(comm, &job->survey, sizeof job->survey);
    return true;
}

/* What --air will subtract, if it names one side alone. */
static double air_level(const struct sample *sample, size_t view, const size_t air[2])
{
    const size_t side = air[1] > 0, columns = size_min(air[side], sample->columns);
    return columns ? patch_mean(sample, view, (struct range){0, sample->rows},
                                end_of(sample->columns, side, columns))
                   : 0;
}

static void judge_side(struct overhang *overhang, const struct job *job, size_t side)
{
    const struct sample *sample = job->sample;
    const size_t *air = job->settings->corrections.air;
    struct range rows = {0, sample->rows}, columns = {0, sample->columns};
    if (lies_on_its_side(job))
        rows = end_of(sample->rows, side, 1);
    else if (air[side])
        return;
    else
        columns = edge_columns(sample, side);
    const double noise = noise_bound(sample, rows, columns);
    for (size_t view = 0; view < sample->views; view++) {
        const double edge = over_air(sample, view, rows, columns, air_level(sample, view, air));
        overhang->likely[side] |= edge > 0;
        overhang->certain[side] |= edge > UNEVEN_BEAM + noise;
    }
}

bool survey_overhang(struct job *job, const struct comm *comm, const struct machine *machine,
                     bool brief, struct error *error)
{
    struct overhang *overhang = &job->overhang;
    if (overhang->known)
        return true;
    if (!need_sample(job, comm, machine, brief, error))
        return false;
    for (size_t side = 0; job->sample && side < LENGTH_OF(overhang->likely); side++)
        judge_side(overhang, job, side);
    overhang->known = true;
    comm_broadcast(comm, overhang, sizeof *overhang);
    return true;
}

size_t survey_unmeasured_sides(const struct job *job)
{
    const bool *certain = job->overhang.certain;
    const size_t near = survey_near_side(job);
    return (size_t)certain[!near] + (certain[near] && !job->trajectory.offset_detector);
}
