#include "io/angles.h"

#include "base/memory.h"
#include "base/name.h"
#include "base/sizes.h"
#include "io/number_table.h"
#include "io/text_file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEGREES_IN_A_RADIAN (180 / M_PI)
#define WIDEST_DOUBTFUL_SPAN 13.0 /* two turns in radians, and a little */
#define TURN_TOLERANCE 0.01
#define EXACT_DEGREES 0.05

double angles_unit(const char *name)
{
    return name_is_among(name, "|deg|degs|degree|degrees|°|") ? 1
           : name_is_among(name, "|rad|rads|radian|radians|") ? DEGREES_IN_A_RADIAN
                                                              : 0;
}

double angles_span(const double *angles, size_t count)
{
    double least = INFINITY, most = -INFINITY;
    size_t finite = 0;
    for (size_t view = 0; view < count; view++) {
        if (isfinite(angles[view])) {
            least = fmin(least, angles[view]);
            most = fmax(most, angles[view]);
            finite++;
        }
    }
    return finite > 1 ? most - least : NAN;
}

/* Whether a span is `goal` degrees, with or without the view that closes it. A goal of 0 stands for
 * any number of half turns. */
static bool spans(double span, size_t count, double goal, double tolerance)
{
    const double ends[] = {span, span * (double)count / (double)(count - 1)};
    bool found = false;
    for (size_t end = 0; end < LENGTH_OF(ends); end++)
        found |= fabs(goal > 0 ? ends[end] - goal : remainder(ends[end], 180)) <= tolerance;
    return found;
}

static bool is_half_or_full_turn(double span, size_t count)
{
    return spans(span, count, 180, TURN_TOLERANCE * 180) ||
           spans(span, count, 360, TURN_TOLERANCE * 360);
}

/* Of the numbers themselves. Nobody scans a few degrees, or dozens of turns in round radians. */
static bool suits_other_unit(double span, size_t count, double unit)
{
    const double least_scan = 120, thousandths = 1000 * span / (double)size_max(count - 1, 1);
    return unit == 1 ? span * DEGREES_IN_A_RADIAN > least_scan && span < 2 * M_PI
                     : span > least_scan && fabs(thousandths - round(thousandths)) < 1e-4;
}

/* Numbers that make half a turn or a full one in the other unit are in that unit. Only a scan of
 * some 28 or 57 turns in radians does so by chance, and that ends on a half turn of its own. */
bool angles_check_unit(const double *angles, size_t count, double unit, const char *source,
                       struct error *error)
{
    const double span = angles_span(angles, count), stated = span * unit;
    const double other = span * (unit == 1 ? DEGREES_IN_A_RADIAN : 1);
    if (!(is_half_or_full_turn(other, count) || suits_other_unit(span, count, unit)) ||
        spans(stated, count, 0, EXACT_DEGREES))
        return true;
    return BAD_INPUT(error,
                     "the angles from %s span %g, which is a scan in %s, but their unit is %s; "
                     "correct the unit, or give a range such as --angles 0:%.0f",
                     source, span, unit == 1 ? "radians" : "degrees",
                     unit == 1 ? "degrees" : "radians",
                     other + other / (double)size_max(count - 1, 1));
}

bool angles_to_degrees(double *angles, size_t count, double unit, const char *source,
                       const char *remedy, struct error *error)
{
    const double span = angles_span(angles, count);
    if (unit != 0 && !angles_check_unit(angles, count, unit, source, error))
        return false;
    if (unit == 0 && span > 0 && span <= WIDEST_DOUBTFUL_SPAN) {
        if (!is_half_or_full_turn(span * DEGREES_IN_A_RADIAN, count))
            return BAD_INPUT(error,
                             "the angles from %s span %g, which may be degrees or radians; %s",
                             source, span, remedy);
        unit = DEGREES_IN_A_RADIAN;
    }
    for (size_t view = 0; unit != 0 && view < count; view++)
        angles[view] *= unit;
    return true;
}

/* The one unit that a title such as "theta (rad)" names; else 0. Cuts the title up. */
static double unit_in_title(char *title)
{
    double unit = 0;
    for (const char *word; (word = strsep(&title, " \t\"_-/.,;:=()[]"));) {
        const double named = angles_unit(word);
        if (named != 0 && unit != 0 && named != unit)
            return 0;
        unit = fmax(unit, named);
    }
    return unit;
}

static bool check_count(const char *source, size_t given, size_t views, struct error *error)
{
    if (views && given != views)
        return BAD_INPUT(error, "%s gives %zu angles, but the scan has %zu projections", source,
                         given, views);
    return given <= MAX_VIEWS ||
           BAD_INPUT(error, "%s gives %zu angles; the limit is %zu", source, given, MAX_VIEWS);
}

bool angles_close_circle(double span, double step)
{
    return fabs(fabs(span) - 360) < fabs(step) / 2;
}

/* Leaves the angles alone of lines that also count the frames from 1. */
static bool drop_frame_numbers(const char *path, struct number_table *table, struct error *error)
{
    if (table->columns != 2)
        return true;
    for (size_t row = 0; row < table->rows; row++) {
        if (table->values[2 * row] != (double)row + 1)
            return BAD_INPUT(error, "%s has frame %g where frame %zu is due", path,
                             table->values[2 * row], row + 1);
        table->values[row] = table->values[2 * row + 1];
    }
    table->columns = 1;
    return true;
}

/* Nikon's .ang has lines like "2: 0.1435", and often one more that closes the circle. */
static bool read_stage_log(const char *path, size_t views, struct number_table *table,
                           struct error *error)
{
    char *text = text_file_read(path, MAX_TABLE_BYTES, error);
    for (char *colon = text; colon && (colon = strchr(colon, ':'));)
        *colon = ';';
    const bool ok = text && number_table_parse(text, path, table, error) &&
                    drop_frame_numbers(path, table, error);
    free(text);
    if (ok && views > 1 && table->rows == views + 1 && table->columns == 1) {
        double span = 0;
        for (size_t view = 0; view < views; view++)
            span += remainder(table->values[view + 1] - table->values[view], 360);
        table->rows -= angles_close_circle(span, span / (double)views);
    }
    return ok;
}

static double *read_angles(const char *path, size_t *count, struct error *error)
{
    struct number_table table = {0};
    const bool is_log = name_ends_in(path, ".ang");
    if (is_log ? !read_stage_log(path, *count, &table, error)
               : !number_table_read(path, &table, error)) {
        free(table.values);
        return NULL;
    }
    const size_t given = table.rows * table.columns;
    if (table.rows > 1 && table.columns > 1) {
        error_set(error, STATUS_BAD_INPUT,
                  "%s has %zu rows of %zu numbers; angles must be one column or one row", path,
                  table.rows, table.columns);
    } else if (check_count(path, given, *count, error) &&
               angles_to_degrees(table.values, given, is_log ? 1 : unit_in_title(table.heading),
                                 path, "write \"# degrees\" or \"# radians\" above the numbers",
                                 error)) {
        *count = given;
        return table.values;
    }
    free(table.values);
    return NULL;
}

static bool check_range(const struct angles_request *request, size_t given, struct error *error)
{
    if (given == 0)
        return BAD_INPUT(error, "--angles needs the number of views here, as in 0:180:900");
    const double span = request->last - request->first;
    return (isfinite(span) && (span != 0 || given == 1)) ||
           BAD_INPUT(error, "--angles needs two different, finite ends, as in 0:180");
}

static double *spread_angles(const struct angles_request *request, size_t *count,
                             struct error *error)
{
    const size_t given = request->count ? request->count : *count;
    if (!check_range(request, given, error) || !check_count("--angles", given, *count, error))
        return NULL;
    double *degrees = memory_alloc(given, sizeof *degrees, error);
    if (!degrees)
        return NULL;
    const size_t steps = request->form == ANGLES_END_INCLUDED ? size_max(given - 1, 1) : given;
    for (size_t view = 0; view < given; view++)
        degrees[view] =
            request->first + (request->last - request->first) * (double)view / (double)steps;
    *count = given;
    return degrees;
}

double *angles_resolve(const struct angles_request *request, size_t *count, struct error *error)
{
    if (request->form == ANGLES_NOT_GIVEN) {
        error_set(error, STATUS_BAD_INPUT, "the angles are unknown; give --angles");
        return NULL;
    }
    return request->form == ANGLES_FILE ? read_angles(request->path, count, error)
                                        : spread_angles(request, count, error);
}
