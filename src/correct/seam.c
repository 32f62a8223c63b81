#include "correct/seam.h"

#include "base/memory.h"
#include "base/order.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* All in degrees. */
static const double WIDEST_GAP = 20; /* that a seam can bridge */
static const double REACH = 40;      /* of a seam, to either side */
static const double SEAM_SPACING = 180.0 / MAX_SEAMS - 1e-6;

struct direction {
    double degrees; /* 0 to 360 */
    size_t view;
};

struct circle {
    struct direction *directions; /* ascending */
    size_t count;
    double step; /* between neighbours, not counting views that repeat a direction */
};

/* Midway between a view and the opposite of another. */
struct meeting {
    double degrees, gap;
};

static int by_degrees(const void *first, const void *second)
{
    const struct direction *a = first, *b = second;
    return a->degrees != b->degrees ? ORDER(a->degrees, b->degrees) : ORDER(a->view, b->view);
}

static int by_gap(const void *first, const void *second)
{
    const struct meeting *a = first, *b = second;
    return a->gap != b->gap ? ORDER(a->gap, b->gap) : ORDER(a->degrees, b->degrees);
}

static double fold(double degrees)
{
    return remainder(degrees - 180, 360) + 180;
}

/* The mean gap, with each weighed by its length. */
static double circle_step(const struct circle *circle)
{
    double sum = 0, squares = 0;
    for (size_t i = 1; i < circle->count; i++) {
        const double gap = circle->directions[i].degrees - circle->directions[i - 1].degrees;
        if (gap <= WIDEST_GAP)
            sum += gap, squares += gap * gap;
    }
    return sum > 0 ? squares / sum : WIDEST_GAP;
}

/* A walk outwards from one direction, which meets the views nearest first. */
struct walk {
    const struct circle *circle;
    double origin;
    size_t ahead, behind;
};

static struct walk walk_start(const struct circle *circle, double origin)
{
    const double folded = fold(origin);
    size_t low = 0, high = circle->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (circle->directions[middle].degrees < folded)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct walk){circle, origin, low, low + 2 * circle->count - 1};
}

/* Its degrees count from the origin. */
static struct direction walk_next(struct walk *walk)
{
    const struct circle *circle = walk->circle;
    struct direction ahead = circle->directions[walk->ahead % circle->count];
    struct direction behind = circle->directions[walk->behind % circle->count];
    ahead.degrees = remainder(ahead.degrees - walk->origin, 360);
    behind.degrees = remainder(behind.degrees - walk->origin, 360);
    if (fabs(ahead.degrees) <= fabs(behind.degrees)) {
        walk->ahead++;
        return ahead;
    }
    walk->behind--;
    return behind;
}

static void list_meetings(const struct circle *circle, struct meeting *meetings)
{
    for (size_t i = 0; i < circle->count; i++) {
        const double degrees = circle->directions[i].degrees;
        struct walk walk = walk_start(circle, degrees + 180);
        const double offset = walk_next(&walk).degrees;
        /* Rounded, so that the equal gaps of a regular scan stay in the order of their angles. */
        meetings[i] = (struct meeting){degrees + offset / 2, round(fabs(offset) * 1e3) / 1e3};
    }
    qsort(meetings, circle->count, sizeof *meetings, by_gap);
}

/* Moves the closest meetings that lie apart to the head of the list, and counts them. */
static size_t choose_meetings(const struct circle *circle, struct meeting *meetings)
{
    const double widest = meetings[0].gap + 0.75 * circle->step;
    size_t count = 1;
    for (size_t i = 1; i < circle->count && count < MAX_SEAMS && meetings[i].gap <= widest; i++) {
        bool apart = true;
        for (size_t j = 0; j < count; j++)
            apart &= fabs(remainder(meetings[i].degrees - meetings[j].degrees, 180)) > SEAM_SPACING;
        if (apart)
            meetings[count++] = meetings[i];
    }
    return count;
}

/* Leaves the index of each view in its slot. Views that repeat a direction, as later turns do, say
 * nothing of the motion, so they are passed over. */
static void gather_side(struct seam *seam, const struct circle *circle, double degrees,
                        enum side side, size_t wanted)
{
    const size_t first = seam->count;
    struct walk walk = walk_start(circle, side == SIDE_FRONT ? degrees : degrees + 180);
    for (size_t i = 0; i < circle->count && seam->count - first < wanted; i++) {
        const struct direction next = walk_next(&walk);
        if (fabs(next.degrees) > REACH)
            break;
        const double radians = next.degrees * M_PI / 180;
        bool repeats = false;
        for (size_t j = first; j < seam->count; j++)
            repeats |= fabs(radians - seam->views[j].radians) < circle->step / 4 * M_PI / 180;
        if (!repeats)
            seam->views[seam->count++] = (struct seam_view){next.view, side, radians};
    }
}

static int by_index(const void *a, const void *b)
{
    return ORDER(*(const size_t *)a, *(const size_t *)b);
}

static void assign_slots(struct seams *seams)
{
    size_t listed = 0;
    for (size_t s = 0; s < seams->count; s++)
        for (size_t i = 0; i < seams->items[s].count; i++)
            seams->views[listed++] = seams->items[s].views[i].slot;
    qsort(seams->views, listed, sizeof *seams->views, by_index);
    for (size_t i = 0; i < listed; i++)
        if (i == 0 || seams->views[i] != seams->views[seams->view_count - 1])
            seams->views[seams->view_count++] = seams->views[i];

    for (size_t s = 0; s < seams->count; s++)
        for (size_t i = 0; i < seams->items[s].count; i++) {
            size_t *slot = &seams->items[s].views[i].slot;
            const size_t *found =
                bsearch(slot, seams->views, seams->view_count, sizeof *slot, by_index);
            *slot = (size_t)(found - seams->views);
        }
}

static bool lay_seams(struct seams *seams, const struct circle *circle, struct meeting *meetings,
                      struct error *error)
{
    list_meetings(circle, meetings);
    if (meetings[0].gap > WIDEST_GAP)
        return BAD_INPUT(error,
                         "the scan is %.4g degrees short of a half turn, so no two views face each "
                         "other",
                         meetings[0].gap);
    *seams = (struct seams){.count = choose_meetings(circle, meetings)};
    const size_t wanted = size_min(MAX_SEAM_VIEWS, MAX_VIEWS_IN_SEAMS / seams->count) / SIDES;
    for (size_t s = 0; s < seams->count; s++)
        for (enum side side = 0; side < SIDES; side++)
            gather_side(&seams->items[s], circle, meetings[s].degrees, side, wanted);
    assign_slots(seams);
    return true;
}

bool seams_find(struct seams *seams, const double *degrees, size_t count, struct error *error)
{
    struct circle circle = {memory_alloc(count, sizeof *circle.directions, error), count, 0};
    struct meeting *meetings = memory_alloc(count, sizeof *meetings, error);
    bool ok = circle.directions && meetings;
    if (ok) {
        for (size_t view = 0; view < count; view++)
            circle.directions[view] = (struct direction){fold(degrees[view]), view};
        qsort(circle.directions, count, sizeof *circle.directions, by_degrees);
        circle.step = circle_step(&circle);
        ok = lay_seams(seams, &circle, meetings, error);
    }
    free(circle.directions);
    free(meetings);
    return ok;
}
