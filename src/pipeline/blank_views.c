#include "pipeline/blank_views.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { LIST_BYTES = 400, LONGEST_ITEM = 48 };

/* In a longer step, the shadow of metal may cross a whole stretch of a line. */
static const double LONGEST_STEP_DEGREES = 5, LONGEST_STEP_PIXELS = 1;

/* Shares of a row's pixels that are dead or at the dark level. Noise about it leaves half so. */
static const double LEAST_BAD_IF_BLANK = 0.25, MOST_BAD_IF_SOUND = 0.125;

static void mark_blank(const uint64_t *sums, size_t views, bool backwards, bool *blank)
{
    float sound = 0;
    for (size_t i = 0; i < views; i++) {
        const size_t view = backwards ? views - 1 - i : i;
        const uint64_t *beam = sums + view * BEAM_SUMS;
        if (beam[BEAM_OPEN] == 0)
            continue;
        const float transmission = (float)beam[BEAM_SHOWN] / (float)beam[BEAM_OPEN];
        if (is_blank_beside(transmission, sound))
            blank[view] = true;
        else
            sound = transmission;
    }
}

static bool is_short_step(const struct job *job, size_t view, size_t other)
{
    const double *degrees = job->trajectory.orbit.degrees;
    const struct detector_point from = geometry_locate(&job->geometry, view, (struct vec3){0});
    const struct detector_point to = geometry_locate(&job->geometry, other, (struct vec3){0});
    return fabs(remainder(degrees[view] - degrees[other], 360)) <= LONGEST_STEP_DEGREES &&
           hypot(to.column - from.column, to.row - from.row) <= LONGEST_STEP_PIXELS;
}

/* Whether most of the view's faint stretches are lit in the one beside it, which has fewer. A
 * shadow that moves up or down changes only a few, or keeps their number. */
static bool is_cut_beside(const struct job *job, const uint64_t *sums, size_t view, size_t other)
{
    const uint64_t *beam = sums + view * BEAM_SUMS;
    const uint64_t cut = beam[other < view ? BEAM_FALLEN : BEAM_RISING];
    return 2 * cut > beam[BEAM_STRETCHES] && cut > sums[other * BEAM_SUMS + BEAM_STRETCHES] &&
           is_short_step(job, view, other);
}

/* From each view in which a part goes dark, or else from the first, until it comes back. */
static void mark_partly_blank(const struct job *job, const uint64_t *sums, bool *blank)
{
    const size_t views = job->shape.frames;
    bool dark = false;
    for (size_t view = 0, unmarked = 0; view < views; view++) {
        if (!dark && view > 0 && is_cut_beside(job, sums, view, view - 1))
            dark = true, unmarked = view;
        if (view + 1 < views ? is_cut_beside(job, sums, view, view + 1) : dark)
            for (dark = false; unmarked <= view; unmarked++)
                blank[unmarked] = true;
    }
}

/* As --skip-views takes them. Returns whether there are any. */
static bool list_blank(const bool *blank, const size_t *numbers, size_t views, char *list)
{
    int length = 0;
    for (size_t view = 0; view < views; view++) {
        if (!blank[view])
            continue;
        if (length > LIST_BYTES - LONGEST_ITEM) {
            snprintf(list + length, (size_t)(LIST_BYTES - length), ",...");
            break;
        }
        const size_t first = view;
        while (view + 1 < views && blank[view + 1])
            view++;
        length += snprintf(list + length, (size_t)(LIST_BYTES - length),
                           view > first ? "%s%zu:%zu" : "%s%zu", length ? "," : "", numbers[first],
                           numbers[view] + 1);
    }
    return length > 0;
}

static bool check_views(const struct job *job, const uint64_t *sums, bool *blank,
                        struct error *error)
{
    const size_t views = job->shape.frames;
    mark_blank(sums, views, false, blank);
    mark_blank(sums, views, true, blank);
    char list[LIST_BYTES];
    const bool wholly = list_blank(blank, job->scan->view_numbers, views, list);
    if (!job->settings->corrections.allow_blanks && job->trajectory.type != SCAN_FREE)
        mark_partly_blank(job, sums, blank);
    return !list_blank(blank, job->scan->view_numbers, views, list) ||
           BAD_INPUT(error, "%s: some views %s; leave them out with --skip-views %s%s%s",
                     job->settings->input.path,
                     wholly ? "show next to no beam, as behind a shutter or after an aborted scan"
                            : "are partly blank, as when the camera loses a part of a frame",
                     list, views < job->scan->file_views ? " and those skipped already" : "",
                     wholly ? "" : " or give --allow-blanks if the darkness is the sample's");
}

static bool is_lit(const uint64_t *row)
{
    return 2 * row[ROW_LIT] > row[ROW_LINES];
}

/* NaN for a row that was not read. */
static double bad_share(const uint64_t *row)
{
    return (double)row[ROW_BAD] / (double)(row[ROW_LINES] * BEAM_SAMPLES);
}

/* Blank rows that reach the detector's edge lie behind a slit or the sample's holder. */
static bool check_rows(const struct job *job, const uint64_t *sums, struct error *error)
{
    for (size_t row = 0, first = 0; row < job->shape.rows; row++) {
        const uint64_t *own = sums + row * ROW_SUMS;
        if (!is_lit(own) && bad_share(own) >= LEAST_BAD_IF_BLANK)
            continue;
        const bool sound = is_lit(own) && bad_share(own) <= MOST_BAD_IF_SOUND;
        if (sound && first > 0 && row - first > WIDEST_DEFECT)
            return BAD_INPUT(error,
                             "%s: the detector's rows %zu:%zu are dead or show no beam, and only "
                             "%d together can be repaired; take --slices on either side of them, "
                             "or give --allow-blanks and disregard the slices that they cross",
                             job->settings->input.path, first, row, WIDEST_DEFECT);
        first = sound ? row + 1 : 0;
    }
    return true;
}

bool blank_views_check(const struct job *job, const struct comm *comm,
                       const struct corrector *corrector, struct error *error)
{
    if (job->scan->values == VALUES_ATTENUATION)
        return true;
    const size_t of_views = job->shape.frames * BEAM_SUMS;
    const size_t count = of_views + job->shape.rows * ROW_SUMS;
    uint64_t *sums = memory_alloc(count, sizeof *sums, error);
    bool *blank = memory_alloc(job->shape.frames, sizeof *blank, error);
    bool ok = sums && blank && (!corrector || corrector_beam(corrector, sums, error));
    ok = comm_agree(comm, ok, error) && ok;
    if (ok) {
        comm_sum(comm, sums, count);
        ok = (job->settings->corrections.allow_blanks || check_rows(job, sums + of_views, error)) &&
             check_views(job, sums, blank, error);
    }
    free(sums);
    free(blank);
    return ok;
}
