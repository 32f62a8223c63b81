/* The angles are folded into one period and sorted. Views that lie close together become one
 * direction, the trapezoid rule weighs the directions, and each shares its weight equally. */
#include "geometry/coverage.h"

#include "base/memory.h"
#include "base/order.h"
#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

/* A run of views is one direction if it is narrow, in degrees and against the gaps on both sides of
 * it. The second test needs no step, so it holds in dense and sparse sectors alike. */
static const double WIDEST_DIRECTION = 5, WIDTH_PER_GAP = 0.6;

/* A gap is a wedge if it takes a `share` of the period and is `factor` times the gap of a given
 * rank (0 is the longest). The long gaps are the measure, and not the mean, since random angles and
 * sparse sectors have many of them. The more a gap takes, the less it need stand out. */
static const struct wedge_rule {
    double share;
    size_t rank;
    double factor;
} WEDGE_RULES[] = {{0.025, 5, 8}, {0.125, 1, 5.5}, {0.24, 1, 3.5}, {0.48, 1, 1.5}};

struct folded_view {
    double angle;
    double gap;  /* to the next view */
    size_t view; /* its index in the scan */
    size_t last; /* the last view of the widest direction that starts here */
};

struct direction {
    struct range views;
    double angle, width;
    double gap; /* to the next direction */
};

static int by_angle(const void *left, const void *right)
{
    const struct folded_view *a = left, *b = right;
    return ORDER(a->angle, b->angle);
}

static int longest_first(const void *left, const void *right)
{
    return ORDER(*(const double *)right, *(const double *)left);
}

static double fold(double degrees, double period)
{
    const double angle = fmod(degrees, period);
    return angle < 0 ? angle + period : angle;
}

/* Sorts the views and returns the first one after the longest gap. */
static size_t sort_views(struct folded_view *views, size_t count, double period)
{
    qsort(views, count, sizeof *views, by_angle);
    size_t longest = 0;
    for (size_t index = 0; index < count; index++) {
        const double next = index + 1 < count ? views[index + 1].angle : views[0].angle + period;
        views[index].gap = next - views[index].angle;
        if (views[index].gap > views[longest].gap)
            longest = index;
    }
    return longest + 1;
}

/* The views in rising order, with the longest gap last so that no direction spans the ends. */
static struct folded_view *fold_views(const double *degrees, size_t count, double period,
                                      struct error *error)
{
    struct folded_view *sorted = memory_alloc(count, sizeof *sorted, error);
    struct folded_view *views = sorted ? memory_alloc(count, sizeof *views, error) : NULL;
    if (views) {
        for (size_t view = 0; view < count; view++)
            sorted[view] = (struct folded_view){.angle = fold(degrees[view], period), .view = view};
        const size_t start = sort_views(sorted, count, period);
        for (size_t index = 0; index < count; index++) {
            views[index] = sorted[(start + index) % count];
            views[index].angle += start + index < count ? 0 : period;
            views[index].last = index;
        }
    }
    free(sorted);
    return views;
}

/* Tries every run whose inner gaps are shorter than its outer two. There are fewer of these than
 * views, and a stack of the gaps that no later one has exceeded yields them, narrowest first. */
static bool mark_directions(struct folded_view *views, size_t count, struct error *error)
{
    size_t *stack = memory_alloc(count, sizeof *stack, error);
    if (!stack)
        return false;
    for (size_t last = 0, depth = 0; last < count; last++) {
        while (depth > 0 && views[stack[depth - 1]].gap <= views[last].gap) {
            depth--;
            const size_t before = depth > 0 ? stack[depth - 1] : count - 1;
            struct folded_view *first = &views[(before + 1) % count];
            const double room = fmin(views[before].gap, views[last].gap);
            if (views[last].angle - first->angle < fmin(WIDTH_PER_GAP * room, WIDEST_DIRECTION))
                first->last = last;
        }
        stack[depth++] = last;
    }
    free(stack);
    return true;
}

static struct direction direction_from(const struct folded_view *views, size_t first)
{
    const struct range run = {first, views[first].last + 1};
    double offsets = 0;
    for (size_t index = run.begin; index < run.end; index++)
        offsets += views[index].angle - views[first].angle;
    return (struct direction){.views = run,
                              .angle = views[first].angle + offsets / (double)range_length(run),
                              .width = views[run.end - 1].angle - views[first].angle};
}

/* Returns their number. */
static size_t list_directions(const struct folded_view *views, size_t view_count, double period,
                              struct direction *directions)
{
    size_t count = 0;
    for (size_t first = 0; first < view_count; first = views[first].last + 1)
        directions[count++] = direction_from(views, first);
    for (size_t index = 0; index + 1 < count; index++)
        directions[index].gap = directions[index + 1].angle - directions[index].angle;
    directions[count - 1].gap = directions[0].angle + period - directions[count - 1].angle;
    return count;
}

/* Of two or more gaps, longest first. */
static double shortest_wedge(const double *gaps, size_t count, double period)
{
    double shortest = INFINITY;
    for (size_t index = 0; index < LENGTH_OF(WEDGE_RULES); index++) {
        const struct wedge_rule rule = WEDGE_RULES[index];
        const double measure = gaps[size_min(rule.rank, count / 2)];
        shortest = fmin(shortest, fmax(rule.share * period, rule.factor * measure));
    }
    return shortest;
}

/* Measures the coverage, and cuts each wedge down to one step. */
static bool close_wedges(struct direction *directions, size_t count, double period,
                         struct coverage *coverage, struct error *error)
{
    if (count == 1) {
        *coverage = (struct coverage){.step = period, .wedge = period};
        return true;
    }
    double *gaps = memory_alloc(count, sizeof *gaps, error);
    if (!gaps)
        return false;
    for (size_t index = 0; index < count; index++)
        gaps[index] = directions[index].gap;
    qsort(gaps, count, sizeof *gaps, longest_first);
    const double wedge = shortest_wedge(gaps, count, period);
    *coverage = (struct coverage){.step = gaps[count / 2]};
    free(gaps);
    for (size_t index = 0; index < count; index++) {
        if (directions[index].gap >= wedge) {
            coverage->wedge += directions[index].gap - coverage->step;
            directions[index].gap = coverage->step;
        }
    }
    return true;
}

/* A narrow sector between two wedges passes for one direction, but keeps its width. */
static double covered_angle(const struct direction *directions, size_t count, size_t index)
{
    const double gaps = directions[(index + count - 1) % count].gap + directions[index].gap;
    return fmax(gaps / 2, directions[index].width);
}

static void share_weights(const struct folded_view *views, const struct direction *directions,
                          size_t count, double *weights)
{
    double total = 0;
    for (size_t index = 0; index < count; index++)
        total += covered_angle(directions, count, index);
    for (size_t index = 0; index < count; index++) {
        const struct range run = directions[index].views;
        const double weight = M_PI * covered_angle(directions, count, index) / total;
        for (size_t member = run.begin; member < run.end; member++)
            weights[views[member].view] = weight / (double)range_length(run);
    }
}

bool coverage_weigh(const double *degrees, size_t count, enum period period, double *weights,
                    struct coverage *coverage, struct error *error)
{
    if (count == 0)
        return BAD_INPUT(error, "the scan has no views");
    struct folded_view *views = fold_views(degrees, count, period, error);
    struct direction *directions = views ? memory_alloc(count, sizeof *directions, error) : NULL;
    bool done = directions && mark_directions(views, count, error);
    if (done) {
        const size_t direction_count = list_directions(views, count, period, directions);
        done = close_wedges(directions, direction_count, period, coverage, error);
        if (done && weights)
            share_weights(views, directions, direction_count, weights);
    }
    free(directions);
    free(views);
    return done;
}
