/* Chooses the views, columns and rows whose opposite rays were measured too. */
#include "correct/upright.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    MAX_PLANES = 128, /* that are offered to the survey */
    MAX_CONE_ROWS = 16,
};

/* In degrees. */
static const double MAX_ROLL = 15;
static const double HELIX_CLEARANCE = 30; /* from where a view changes its partner */

static const double LEAST_WINDOW = 0.25; /* of the detector's width, in a short scan */

/* From the source to the detector in pixels, within the plane of the source's circle. */
static double focal_length(const struct orbit *orbit)
{
    return orbit->beam == BEAM_PARALLEL
               ? INFINITY
               : orbit->source_detector / orbit->pixel / cos(geometry_radians(orbit->tilt));
}

double upright_lag(const struct orbit *orbit, double column)
{
    const double degrees = atan((column - orbit->center) / focal_length(orbit)) * (180 / M_PI);
    return orbit->reverse != orbit->flip_columns ? -degrees : degrees;
}

double upright_climb(const struct orbit *orbit, double column, bool onward)
{
    const double lag = upright_lag(orbit, column);
    const double rise = orbit->pitch * ((onward ? 180 : -180) - 2 * lag) / 360;
    return (orbit->flip_rows ? -rise : rise) /
           (2 * orbit_pixel_at_axis(orbit) * pow(cos(geometry_radians(lag)), 2));
}

double upright_roll(const struct orbit *orbit)
{
    return geometry_radians(orbit->flip_columns != orbit->flip_rows ? -orbit->roll : orbit->roll);
}

struct interval {
    double least, most;
};

/* Where a place lies on the detector in every view, after its shift and a further margin. */
static struct interval always_seen(const struct orbit *orbit, bool rows, double margin)
{
    const double last = (double)(rows ? orbit->rows : orbit->columns) - 1;
    struct interval shifts = {orbit->shifts ? INFINITY : 0, orbit->shifts ? -INFINITY : 0};
    for (size_t view = 0; orbit->shifts && view < orbit->view_count; view++) {
        const double shift = rows ? orbit->shifts[view].row : orbit->shifts[view].column;
        shifts = (struct interval){fmin(shifts.least, shift), fmax(shifts.most, shift)};
    }
    return (struct interval){margin - shifts.least, last - margin - shifts.most};
}

/* In a cone, rays meet their opposites only in the plane of the source. Nearby rows are off by less
 * than a pixel within the sample, and those above make up for those below. */
static struct interval near_source_plane(const struct orbit *orbit, struct interval seen)
{
    const double below = focal_length(orbit) * sin(geometry_radians(orbit->tilt));
    const double plane = orbit->center_row + (orbit->flip_rows ? below : -below);
    const double near =
        fmin(fmax(focal_length(orbit) / (double)orbit->columns, 1), MAX_CONE_ROWS / 2.0);
    const double reach = fmin(near, fmin(plane - seen.least, seen.most - plane));
    const double lowest = ceil(plane - reach), highest = floor(plane + reach);
    return reach >= 0 && lowest > highest ? (struct interval){plane, plane}
                                          : (struct interval){lowest, highest};
}

static bool choose_rows(struct upright *upright, struct error *error)
{
    const struct orbit *orbit = &upright->orbit;
    const double last = (double)orbit->columns - 1;
    double margin = 0;
    for (int side = 0; side < 4; side++)
        margin = fmax(margin, fabs(upright_climb(orbit, side % 2 * last, side / 2)));
    margin += fabs(sin(upright_roll(orbit))) * fmax(orbit->center, last - orbit->center);
    struct interval rows = always_seen(orbit, true, margin);
    rows = orbit->beam == BEAM_CONE ? near_source_plane(orbit, rows)
                                    : (struct interval){ceil(rows.least), floor(rows.most)};
    if (!(rows.least <= rows.most))
        return BAD_INPUT(error, "no row of the detector sees the same rays from both sides");
    const size_t count = (size_t)(rows.most - rows.least) + 1,
                 step = size_divide_up(count, MAX_PLANES);
    upright->source.rows = size_divide_up(count, step);
    upright->first_height = rows.least - orbit->center_row;
    upright->height_step = (double)step;
    return true;
}

static bool choose_columns(struct upright *upright, struct error *error)
{
    const struct orbit *orbit = &upright->orbit;
    const double last_height =
        upright->first_height + upright->height_step * (double)upright->source.rows;
    const double height =
        fmax(fabs(upright->first_height), fabs(last_height)) + fabs(upright_climb(orbit, 0, true));
    struct interval columns = always_seen(orbit, false, height * fabs(sin(upright_roll(orbit))));

    /* Each degree past a half turn shows both sides of half a degree more of the fan. */
    const double spare = (upright_span(upright) - 180) / 2;
    if (orbit->beam != BEAM_PARALLEL && !upright_is_closed(upright) && spare < 90) {
        const double reach = focal_length(orbit) * tan(geometry_radians(spare));
        if (2 * reach < LEAST_WINDOW * (double)orbit->columns)
            return BAD_INPUT(error,
                             "in %.4g degrees, too few rays of the fan are seen from both sides",
                             upright_span(upright));
        columns = (struct interval){fmax(columns.least, orbit->center - reach),
                                    fmin(columns.most, orbit->center + reach)};
    }
    upright->source.first_column = ceil(columns.least);
    upright->source.columns = (size_t)fmax(floor(columns.most) - ceil(columns.least) + 1, 0);
    return true;
}

/* A helix gives one turn about its middle, whose halves are each other's partners. */
static bool is_whole_view(const struct upright *upright, double degrees)
{
    const struct center_source *source = &upright->source;
    const double from_middle = fabs(degrees - upright_middle(upright));
    if (upright->orbit.pitch != 0 && fabs(from_middle - 90) > 90 - HELIX_CLEARANCE)
        return false;
    const double first = upright_lag(&upright->orbit, source->first_column);
    const double last =
        upright_lag(&upright->orbit, source->first_column + (double)source->columns - 1);
    return upright_covers(upright, degrees + fmin(first, last), degrees + fmax(first, last));
}

/* Parallel views stay as they are. New ones are spread so that each has an exact opposite. */
static bool choose_views(struct upright *upright, struct error *error)
{
    const bool parallel = upright->orbit.beam == BEAM_PARALLEL;
    const size_t quarter = (size_t)fmax(round(90 / upright->step), 1);
    const size_t count =
        parallel ? upright->station_count - upright_is_closed(upright) : 4 * quarter;
    double *angles = memory_alloc(count, sizeof *angles, error);
    upright->source.degrees = angles;
    if (!angles)
        return false;
    for (size_t i = 0; i < count; i++) {
        const double degrees =
            parallel ? upright->stations[i].degrees
                     : upright_middle(upright) - 180 + 90 * (double)i / (double)quarter;
        if (is_whole_view(upright, degrees))
            angles[upright->source.view_count++] = degrees;
    }
    return upright->source.view_count > 0 ||
           BAD_INPUT(error, "the views are too few, or have too many gaps");
}

bool upright_create(struct upright *upright, const struct center_source *scan,
                    const struct orbit *orbit, struct error *error)
{
    *upright = (struct upright){
        .scan = scan, .orbit = *orbit, .source = {.read = upright_read, .context = upright}};
    if (orbit->tilt != 0 && (orbit->beam != BEAM_CONE || orbit->pitch != 0))
        return BAD_INPUT(error, "with --tilt, no ray is seen from both sides");
    if (fabs(orbit->roll) > MAX_ROLL)
        return BAD_INPUT(error, "the detector is rolled by more than %g degrees", MAX_ROLL);
    if (!upright_place_stations(upright, error))
        return false;
    return choose_rows(upright, error) && choose_columns(upright, error) &&
           choose_views(upright, error);
}

void upright_destroy(struct upright *upright)
{
    free(upright->stations);
    free((void *)upright->source.degrees);
}
