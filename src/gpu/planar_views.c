#include "gpu/planar_views.h"

#include "base/order.h"
#include "base/sizes.h"

#include <limits.h>
#include <stdlib.h>

enum { TILE_RAYS = BLOCK_RAYS / 4 };

/* Each length that is tried is one part in PATCH_STEPS shorter than the last. */
enum { LONGEST_PATCH = 1024, SHORTEST_PATCH = 100, PATCH_STEPS = 10 };

/* Views with more drift than this between them gain nothing from sharing a block. */
static const double GAP_COLUMNS = BLOCK_RAYS / 2.0;

/* The arguments are shares of the box's sides. */
static double column_at(const struct projection *projection, struct view_matrix view, double across,
                        double down)
{
    const double x = across * (double)(projection->size.nx - 1);
    const double y = down * (double)(projection->size.ny - 1);
    return affine_at(view.column, x, y, 0) / affine_at(view.depth, x, y, 0);
}

/* Zero along the column's ray, so its x and y are normal to that ray. */
static struct affine ray_equation(struct view_matrix view, double column)
{
    return affine_add(view.column, -column, view.depth);
}

struct view_survey planar_survey(const struct projection *projection)
{
    const double last_x = (double)(projection->size.nx - 1);
    const double last_y = (double)(projection->size.ny - 1);
    struct view_survey survey = {.least_depth = INFINITY, .narrowest = INFINITY};
    for (size_t i = 0; i < projection->size.views; i++) {
        const struct view_matrix view = projection->views[i];
        const struct affine depth = view.depth;
        const struct affine ray = ray_equation(view, column_at(projection, view, 0.5, 0.5));
        const double width =
            fmax(fabs(ray.x), fabs(ray.y)) / affine_at(depth, last_x / 2, last_y / 2, 0);
        survey.fan |= depth.x != 0 || depth.y != 0 || depth.constant != 1;
        survey.least_depth = fmin(survey.least_depth, affine_at(depth, depth.x < 0 ? last_x : 0,
                                                                depth.y < 0 ? last_y : 0, 0));
        survey.narrowest = fmin(survey.narrowest, width);
        survey.widest = fmax(survey.widest, width);
    }
    return survey;
}

/* True if the first and last rays lie well between the same two diagonals, around the other axis.
 */
static bool lacks_major(struct view_matrix view, size_t columns, int major)
{
    const double margin = 1 + 1e-5;
    const struct affine ends[] = {ray_equation(view, 0), ray_equation(view, (double)(columns - 1))};
    double larger[2];
    for (int end = 0; end < 2; end++) {
        larger[end] = major ? ends[end].y : ends[end].x;
        if (fabs(larger[end]) <= margin * fabs(major ? ends[end].x : ends[end].y))
            return false;
    }
    return larger[0] * larger[1] > 0;
}

static int compare_angles(const void *first, const void *second)
{
    const struct sorted_view *a = first, *b = second;
    return a->angle != b->angle ? ORDER(a->angle, b->angle) : a->view - b->view;
}

static double drift(const struct projection *projection, int from, int to)
{
    const double near = 0.2, far = 1 - near;
    double sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        const double across = corner % 2 ? far : near, down = corner / 2 ? far : near;
        sum += fabs(column_at(projection, projection->views[to], across, down) -
                    column_at(projection, projection->views[from], across, down));
    }
    return sum / 4;
}

static size_t sort_views(const struct projection *projection, int major, struct sorted_view *sorted)
{
    const size_t columns = projection->size.columns;
    size_t count = 0;
    for (size_t i = 0; i < projection->size.views; i++) {
        const struct view_matrix view = projection->views[i];
        if (lacks_major(view, columns, major))
            continue;
        /* The angle wraps around on the other axis, where few of these views are. */
        const struct affine ray = ray_equation(view, (double)columns / 2);
        const double angle = major ? atan2(ray.x, ray.y) : atan2(ray.y, ray.x);
        sorted[count++] = (struct sorted_view){angle, GAP_COLUMNS, (int)i};
    }
    qsort(sorted, count, sizeof *sorted, compare_angles);
    for (size_t i = 1; i < count; i++)
        sorted[i].drift = fmin(drift(projection, sorted[i - 1].view, sorted[i].view), GAP_COLUMNS);
    return count;
}

/* A block of V views is about BLOCK_RAYS / V + V drift columns wide. */
static int best_block_views(const struct sorted_view *sorted, size_t count)
{
    double drifts = 0;
    for (size_t i = 0; i < count; i++)
        drifts += sorted[i].drift;
    int views = 1;
    while (views < MAX_BLOCK_VIEWS && 2 * views * views * drifts < BLOCK_RAYS * (double)count)
        views *= 2;
    return views;
}

static void end_block(struct view_order *order)
{
    while (order->length % order->block_views != 0)
        order->views[order->length++] = NO_VIEW;
}

static void fill_blocks(struct view_order *order, size_t count)
{
    order->length = 0;
    for (size_t i = 0; i < count; i++) {
        if (order->scratch[i].drift >= GAP_COLUMNS)
            end_block(order);
        order->views[order->length++] = order->scratch[i].view;
    }
    end_block(order);
}

/* The views' middle rays, as they cross the lines. Changes are means from one view to the next. */
struct crossing {
    size_t lines, samples, columns;
    double spacing, least_spacing; /* of the rays, in samples */
    double drift, slope_change;    /* in samples, and in samples a line */
};

static struct crossing measure_crossing(const struct projection *projection, int major,
                                        const struct sorted_view *sorted, size_t count)
{
    const struct projection_size size = projection->size;
    struct crossing crossing = {major ? size.ny : size.nx, major ? size.nx : size.ny, size.columns,
                                .least_spacing = INFINITY};
    double last_slope = 0;
    for (size_t i = 0; i < count; i++) {
        const struct affine ray =
            ray_equation(projection->views[sorted[i].view], (double)size.columns / 2);
        const double a_sample = major ? ray.x : ray.y, a_line = major ? ray.y : ray.x;
        const double spacing = 1 / fmax(fabs(a_sample), fabs(a_line) / RAY_TIE);
        const double slope = a_line * copysign(spacing, a_sample);
        crossing.spacing += spacing / (double)count;
        crossing.least_spacing = fmin(crossing.least_spacing, spacing);
        if (sorted[i].drift < GAP_COLUMNS) {
            crossing.drift += sorted[i].drift * spacing / (double)count;
            crossing.slope_change += fabs(slope - last_slope) / (double)count;
        }
        last_slope = slope;
    }
    return crossing;
}

static double ceiling_integral(double end)
{
    return ceil(end) * (end - (ceil(end) - 1) / 2);
}

static double mean_ceiling(double from, double to)
{
    return (ceiling_integral(to) - ceiling_integral(from)) / (to - from);
}

/* A model of the time, in dense products. A block without rays takes half as long to start. */
static double cost(const struct crossing *crossing, const struct view_order *order)
{
    const double ends = 2, block_start_and_end = 85, sparse_product = 1.4, copied_row = 0.004;
    const double views = order->block_views, tile_views = ceil(views / 2);
    const double lines = (double)crossing->lines;
    double busy = ceil((double)crossing->columns * views / BLOCK_RAYS), starts = busy;
    double drift = crossing->drift;
    const struct patches patches = order->patches;
    if (patches.lines > 0) {
        busy = fmin(busy + 1, patches.across);
        starts = ceil(lines / patches.lines) * (busy + patches.across) / 2;
        drift = crossing->slope_change * patches.lines / 4;
    }
    /* A tile's span grows from where its views cross, and never stays quite the same. */
    const double least = (TILE_RAYS / tile_views - 1) * crossing->spacing + ends;
    const double most = least + 2 * (tile_views - 1) * drift + 0.1;
    const double products =
        order->sparse ? sparse_product * mean_ceiling(least / SPARSE_ROWS, most / SPARSE_ROWS)
                      : mean_ceiling(least / DENSE_ROWS, most / DENSE_ROWS);
    const double window = BLOCK_RAYS / views * crossing->spacing + (views - 1) * drift;
    return order->length / views *
           (busy * lines * (products + window * copied_row) + starts * block_start_and_end);
}

static void keep_cheaper(const struct crossing *crossing, struct view_order trial,
                         bool may_be_sparse, struct view_order *best, double *least)
{
    for (int sparse = 0; sparse <= may_be_sparse; sparse++) {
        trial.sparse = sparse;
        if (cost(crossing, &trial) < *least) {
            *least = cost(crossing, &trial);
            *best = trial;
        }
    }
}

/* Changes the order to the cheapest that the choices allow. */
static void improve(const struct crossing *crossing, struct order_choices choices,
                    struct view_order *order, size_t count)
{
    struct view_order trial = *order;
    double least = INFINITY;
    keep_cheaper(crossing, trial, choices.sparse, order, &least);
    for (trial.block_views = 2; trial.block_views <= MAX_BLOCK_VIEWS; trial.block_views *= 2) {
        fill_blocks(&trial, count);
        trial.patches = (struct patches){0};
        keep_cheaper(crossing, trial, choices.sparse, order, &least);
        const double width = PATCH_RAYS(trial.block_views) * crossing->least_spacing;
        for (int most = LONGEST_PATCH; choices.patches && most >= SHORTEST_PATCH;
             most -= most / PATCH_STEPS) {
            const int lines = (int)size_even_share(crossing->lines, (size_t)most);
            const double covered = (double)crossing->samples + 2 * PATCH_MARGIN(lines);
            trial.patches = (struct patches){lines, (int)fmin(ceil(covered / width), INT_MAX)};
            keep_cheaper(crossing, trial, choices.sparse, order, &least);
        }
    }
}

void planar_order(const struct projection *projection, int major, struct order_choices choices,
                  struct view_order *order)
{
    const size_t count = sort_views(projection, major, order->scratch);
    order->block_views = best_block_views(order->scratch, count);
    order->patches = (struct patches){0};
    order->sparse = false;
    fill_blocks(order, count);
    if (!choices.tensor_cores)
        return;
    const struct crossing crossing = measure_crossing(projection, major, order->scratch, count);
    improve(&crossing, choices, order, count);
    fill_blocks(order, count);
}
