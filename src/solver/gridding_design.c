#include "solver/gridding_design.h"

#include "base/memory.h"
#include "base/order.h"

#include <stdlib.h>

/* In cycles a column. Up to half a cycle the gain is that of linear interpolation. From there it
 * fades out, which keeps the interpolation short. */
static const double BAND = 0.625;

enum { LENGTH_MULTIPLE = 8, SECTORS_A_SPOKE = 8 };

/* From the box's middle voxel. */
static struct planar_view view_of(const struct fbp_design *design, size_t view)
{
    const struct box *box = &design->request.box;
    struct planar_view planar =
        planar_view_of(geometry_matrix(&design->filtered, view, &design->request.grid, box));
    const size_t x = range_length(box->x) / 2, y = range_length(box->y) / 2;
    planar.origin = planar_column(planar, (double)x, (double)y);
    return planar;
}

/* The most columns that a voxel spans in any view. */
static double widest_voxel(const struct fbp_design *design)
{
    double widest = 0;
    for (size_t view = 0; view < design->filtered.view_count; view++) {
        const struct planar_view planar = view_of(design, view);
        widest = fmax(widest, hypot(planar.per_x, planar.per_y));
    }
    return widest;
}

struct gridding_shape gridding_shape(const struct fbp_design *design)
{
    const struct fbp_request *request = &design->request;
    const size_t middle_x = range_length(request->box.x) / 2,
                 middle_y = range_length(request->box.y) / 2;
    const struct circle circle = xray_circle(&request->grid, &request->box, request->radius);
    const double half_x = fmax((double)middle_x, 1), half_y = fmax((double)middle_y, 1);
    const double farthest =
        fmin(hypot(half_x, half_y),
             circle.radius + hypot(circle.x - (double)middle_x, circle.y - (double)middle_y));

    /* The grid spans 3 half sides if the voxels lie in the box's inner ellipse, and 3.83 if its
     * corners count. The voxel over that ellipse is not worth a longer transform. */
    const double corner = fmin(fmax((farthest - 1) / fmin(half_x, half_y), 1), M_SQRT2);
    const double spanned = 1 + 2 * corner, voxel = widest_voxel(design);
    struct gridding_shape shape = {
        .circle = circle,
        .length = fft_fast_length(2 * ((size_t)ceil(farthest * voxel) + GRIDDING_MARGIN),
                                  LENGTH_MULTIPLE),
        .columns = fft_fast_length((size_t)ceil(spanned * half_x), LENGTH_MULTIPLE),
        .rows = fft_fast_length((size_t)ceil(spanned * half_y), LENGTH_MULTIPLE)};
    shape.samples = 2 * (size_t)(BAND * (double)shape.length) + 1;

    const double periods = BAND * voxel + BLOB_RADIUS / (double)size_min(shape.columns, shape.rows);
    shape.reach_x = (int)ceil(periods * (double)shape.columns);
    shape.reach_y = (int)ceil(periods * (double)shape.rows);
    return shape;
}

size_t gridding_sectors(size_t spokes)
{
    return SECTORS_A_SPOKE * (spokes + 1);
}

static double interpolation_gain(double frequency)
{
    const double sinc = frequency == 0 ? 1 : sin(M_PI * frequency) / (M_PI * frequency);
    return sinc * sinc * (0.5 + 0.5 * cos(M_PI * fmax(frequency - 0.5, 0) / (BAND - 0.5)));
}

static struct spoke spoke_of(struct planar_view planar, const struct gridding_shape *shape,
                             size_t view)
{
    const double x = planar.per_x * (double)shape->columns / (double)shape->length;
    const double y = planar.per_y * (double)shape->rows / (double)shape->length;
    const double step = hypot(x, y);
    return (struct spoke){x / (step * BLOB_RADIUS), y / (step * BLOB_RADIUS), BLOB_RADIUS / step,
                          (float)(step / BLOB_RADIUS), (uint32_t)view};
}

static float spoke_turn(const struct spoke *spoke)
{
    return line_turn((float)spoke->x, (float)spoke->y);
}

static int compare_spokes(const void *first, const void *second)
{
    const struct spoke *a = first, *b = second;
    const int order = ORDER(spoke_turn(a), spoke_turn(b));
    return order ? order : ORDER(a->view, b->view);
}

static void index_spokes(struct gridding_tables *tables, size_t count)
{
    const struct wheel wheel = {.sectors = (uint32_t)gridding_sectors(count)};
    const struct spoke *spokes = tables->spokes;
    qsort(tables->spokes, count, sizeof *spokes, compare_spokes);
    for (uint32_t sector = 0, i = 0; sector < wheel.sectors + 2; sector++) {
        while (i < count && sector_of(wheel, (float)spokes[i].x, (float)spokes[i].y) < sector)
            i++;
        tables->starts[sector] = i;
    }
}

bool gridding_tables_create(struct gridding_tables *tables, const struct fbp_design *design,
                            const struct gridding_shape *shape, struct range views,
                            struct error *error)
{
    const size_t count = range_length(views), middle = shape->samples / 2;
    *tables = (struct gridding_tables){0};
    if (!(tables->anchors = memory_alloc(count, sizeof *tables->anchors, error)) ||
        !(tables->spokes = memory_alloc(count, sizeof *tables->spokes, error)) ||
        !(tables->starts = memory_alloc(gridding_sectors(count) + 2, sizeof(uint32_t), error)) ||
        !(tables->gains = memory_alloc(shape->samples, sizeof *tables->gains, error)))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct planar_view planar = view_of(design, views.begin + i);
        const double column = round(planar.origin);
        tables->anchors[i] = (struct anchor){(int)column, (float)(planar.origin - column)};
        tables->spokes[i] = spoke_of(planar, shape, i);
    }
    index_spokes(tables, count);
    const double length = (double)shape->length;
    for (size_t i = 0; i <= middle; i++)
        tables->gains[middle + i] = tables->gains[middle - i] =
            (float)(interpolation_gain((double)i / length) / length);
    return true;
}

void gridding_tables_destroy(struct gridding_tables *tables)
{
    free(tables->anchors);
    free(tables->spokes);
    free(tables->starts);
    free(tables->gains);
}

/* At f cycles a cell, q^k transforms to pi R^2 times the sum over j of
 * (-(pi R f)^2)^j k! / (j! (j + k + 1)!). */
void gridding_blob_transform(float terms[BLOB_TRANSFORM_TERMS])
{
    for (int j = 0; j < BLOB_TRANSFORM_TERMS; j++) {
        double sum = 0;
        for (int k = 1; k <= BLOB_DEGREE; k++)
            sum += blob_coefficient(k) * tgamma(k + 1) / (tgamma(j + 1) * tgamma(j + k + 2));
        const double area = M_PI * BLOB_RADIUS * BLOB_RADIUS;
        terms[j] = (float)(area * pow(-M_PI * area, j) * sum);
    }
}
