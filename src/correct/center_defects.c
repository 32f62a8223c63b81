/* A few bad columns side by side mirror themselves sharply, and draw the centre to their middle. A
 * wire or a capillary's wall is as narrow, but it sways as the sample turns, or else it has a
 * mirror image across the axis. */
#include "correct/center_stages.h"

#include "base/memory.h"
#include "base/order.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const float SPIKE_HEIGHT = 8;  /* in mean differences between neighbouring pixels */
static const float STRIPE_HEIGHT = 3; /* the same, in the mean of the views */
enum { WIDEST_STRIPE = 4, STRIPE_WINDOW = 2 * WIDEST_STRIPE + 1 };
static const double STRIPE_QUORUM = 0.75; /* of the views; zingers and edges hide it in some */

/* Of the power of the views' changes around a narrow feature, the share that makes it a sway. */
static const double SWAY_SHARE = 0.25;

/* In pixels. The two walls of a tube are sampled differently, and the centre is still rough. */
enum { IMAGE_REACH = 2 };

static double roughness(const float *line, size_t columns)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 1; i < columns; i++)
        sum += fabsf(line[i] - line[i - 1]);
    return sum / (double)(columns - 1);
}

static float median_of_five(const float *values)
{
    const float low = fmaxf(fminf(values[0], values[1]), fminf(values[2], values[3]));
    const float high = fminf(fmaxf(values[0], values[1]), fmaxf(values[2], values[3]));
    return fmaxf(fminf(low, high), fminf(fmaxf(low, high), values[4]));
}

/* A zinger or a bad column, one or two pixels wide, would match any other in the mirror. */
static void remove_spikes(float *line, const bool *swaying, size_t columns)
{
    const float height = SPIKE_HEIGHT * (float)roughness(line, columns);
    for (size_t i = 0; i < columns; i++) {
        const float *near = line + size_min(size_max(i, 2), columns - 3) - 2;
        if (fabsf(line[i] - near[0]) <= height && fabsf(line[i] - near[4]) <= height)
            continue;
        const float median = median_of_five(near);
        if (!swaying[i] && fabsf(line[i] - median) > height)
            line[i] = median;
    }
}

/* Whether a pixel is further than `height` from the median around it, in that height's direction.
 */
static bool stands_out(const float *pixel, float height)
{
    int beyond = 0;
    for (int i = -WIDEST_STRIPE; i <= WIDEST_STRIPE; i++)
        beyond += (pixel[0] - pixel[i] - height) * height > 0;
    return beyond > WIDEST_STRIPE;
}

/* How a line's slopes around a column differ from the mean view's. */
struct change {
    double power;
    double shift; /* the part that a sideways shift would make, as a signed amplitude */
};

static struct change change_around(const float *line, const float *mean, size_t column)
{
    double power = 0, product = 0, bend_power = DBL_MIN;
    for (size_t i = column - WIDEST_STRIPE + 1; i + 2 <= column + WIDEST_STRIPE; i++) {
        const double change = line[i + 1] - line[i] - (mean[i + 1] - mean[i]);
        const double bend = mean[i + 2] - mean[i + 1] - (mean[i] - mean[i - 1]);
        power += change * change;
        product += change * bend;
        bend_power += bend * bend;
    }
    return (struct change){power, product / sqrt(bend_power)};
}

/* Flickering columns can look shifted too, but not alike in neighbouring views. */
static bool sways(const struct excerpt *excerpt, size_t row, const float *mean, size_t column)
{
    double shared = 0, power = 0;
    for (size_t s = 0; s < excerpt->seams.count; s++) {
        const struct seam *seam = &excerpt->seams.items[s];
        struct change last[SIDES] = {0};
        for (const struct seam_view *view = seam->views; view < seam->views + seam->count; view++) {
            const struct change change =
                change_around(excerpt_line(excerpt, view->slot, row), mean, column);
            shared += change.shift * last[view->side].shift;
            power += sqrt(change.power * last[view->side].power);
            last[view->side] = change;
        }
    }
    return shared > SWAY_SHARE * power;
}

/* What a column of the mean view has over its neighbours, if the views have it too. */
static float stripe_at(const struct excerpt *excerpt, size_t row, const float *mean, size_t column)
{
    float near[STRIPE_WINDOW];
    memcpy(near, mean + column - WIDEST_STRIPE, sizeof near);
    order_floats(near, STRIPE_WINDOW);
    const float stripe = mean[column] - near[WIDEST_STRIPE];
    size_t votes = 0;
    for (size_t slot = 0; slot < excerpt->seams.view_count; slot++)
        votes += stands_out(excerpt_line(excerpt, slot, row) + column, stripe / 2);
    return (double)votes > STRIPE_QUORUM * (double)excerpt->seams.view_count ? stripe : 0;
}

static void add_to_column(const struct excerpt *excerpt, size_t row, size_t column, float value)
{
    for (size_t slot = 0; slot < excerpt->seams.view_count; slot++)
        excerpt_line(excerpt, slot, row)[column] += value;
}

bool defects_remove(const struct excerpt *excerpt, size_t row, struct error *error)
{
    const size_t columns = excerpt->columns, views = excerpt->seams.view_count;
    bool *swaying = memory_alloc(columns, sizeof *swaying, error);
    if (!swaying)
        return false;
    float *mean = excerpt->means + row * columns, *stripes = excerpt->stripes + row * columns;
    for (size_t slot = 0; slot < views; slot++) {
        const float *line = excerpt_line(excerpt, slot, row);
        for (size_t i = 0; i < columns; i++)
            mean[i] += line[i] / (float)views;
    }
    const float height = STRIPE_HEIGHT * (float)roughness(mean, columns);
    for (size_t i = WIDEST_STRIPE; i + WIDEST_STRIPE < columns; i++)
        if (stands_out(mean + i, height) || stands_out(mean + i, -height)) {
            swaying[i] = sways(excerpt, row, mean, i);
            stripes[i] = swaying[i] ? 0 : stripe_at(excerpt, row, mean, i);
        }
    for (size_t i = 0; i < columns; i++)
        if (stripes[i] != 0)
            add_to_column(excerpt, row, i, -stripes[i]);
    for (size_t slot = 0; slot < views; slot++)
        remove_spikes(excerpt_line(excerpt, slot, row), swaying, columns);
    free(swaying);
    return true;
}

/* A stripe on the axis is its own image, which does not count. */
static bool has_image(const float *mean, long columns, long column, float stripe, double center)
{
    const long image = lround(2 * center) - column;
    if (labs(image - column) < WIDEST_STRIPE + IMAGE_REACH)
        return false;
    for (long i = image - IMAGE_REACH; i <= image + IMAGE_REACH; i++)
        if (i >= WIDEST_STRIPE && i + WIDEST_STRIPE < columns && stands_out(mean + i, stripe / 2))
            return true;
    return false;
}

bool defects_restore_mirrored(const struct excerpt *excerpt, double center)
{
    const size_t columns = excerpt->columns;
    bool any = false;
    for (size_t row = 0; row < excerpt->rows; row++) {
        const float *mean = excerpt->means + row * columns;
        const float *stripes = excerpt->stripes + row * columns;
        for (size_t i = 0; i < columns; i++)
            if (stripes[i] != 0 && has_image(mean, (long)columns, (long)i, stripes[i], center)) {
                add_to_column(excerpt, row, i, stripes[i]);
                any = true;
            }
    }
    return any;
}
