/* Leaves out the views that --skip-views names, and checks the rest. */
#include "io/scan_format.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VIEW_KEPT, VIEW_SKIPPED };

static bool mark_skipped(struct range_list skipped, signed char *labels, size_t views,
                         struct error *error)
{
    for (size_t item = 0; item < skipped.count; item++) {
        const struct range range = skipped.items[item];
        if (range.end > views)
            return BAD_INPUT(error, "--skip-views names view %zu, but the projections are 0 to %zu",
                             range.end - 1, views - 1);
        for (size_t view = range.begin; view < range.end; view++)
            labels[view] = VIEW_SKIPPED;
    }
    return memchr(labels, VIEW_KEPT, views) ||
           BAD_INPUT(error, "--skip-views leaves none of the %zu projections", views);
}

static bool keep_views(struct scan *scan, const signed char *labels, struct error *error)
{
    struct stack *all = scan->stacks[STACK_PROJECTIONS];
    for (size_t view = 0, kept = 0; view < stack_shape(all).frames; view++) {
        if (labels[view] == VIEW_SKIPPED)
            continue;
        if (!scan_check_frame(scan, STACK_PROJECTIONS, view, error))
            return false;
        if (scan->degrees && !isfinite(scan->degrees[view]))
            return BAD_INPUT(error,
                             "the angle of projection %zu is not a finite number; give --angles, "
                             "or leave it out with --skip-views",
                             view);
        if (scan->degrees)
            scan->degrees[kept] = scan->degrees[view];
        scan->view_numbers[kept++] = view;
    }
    scan->stacks[STACK_PROJECTIONS] = stack_select(all, labels, VIEW_KEPT, error);
    stack_destroy(all);
    return scan->stacks[STACK_PROJECTIONS] != NULL;
}

/* A format counts the skipped projections too. */
static void settle_flat_places(struct scan *scan)
{
    if (!scan->stacks[STACK_FLATS]) {
        free(scan->flat_places);
        scan->flat_places = NULL;
    }
    if (!scan->flat_places)
        return;
    const size_t views = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    const size_t flats = stack_shape(scan->stacks[STACK_FLATS]).frames;
    for (size_t flat = 0, before = 0; flat < flats; flat++) {
        while (before < views && (double)scan->view_numbers[before] < scan->flat_places[flat])
            before++;
        scan->flat_places[flat] = (double)before - 0.5;
    }
}

bool scan_settle_views(const struct scan_request *request, struct scan *scan, struct error *error)
{
    const size_t views = stack_shape(scan->stacks[STACK_PROJECTIONS]).frames;
    signed char *labels = memory_alloc(views, 1, error);
    scan->view_numbers = memory_alloc(views, sizeof *scan->view_numbers, error);
    const bool ok = labels && scan->view_numbers &&
                    mark_skipped(request->skipped_views, labels, views, error) &&
                    keep_views(scan, labels, error);
    free(labels);
    if (ok)
        settle_flat_places(scan);
    return ok;
}
