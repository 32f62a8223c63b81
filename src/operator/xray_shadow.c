/* The rows of the detector on which a box of voxels falls. */
#include "operator/xray.h"

struct interval {
    double low, high;
};

enum { CORNERS = 8 };

static void at_corners(struct affine map, struct vec3 middle, const struct vec3 half_sides[3],
                       double values[CORNERS])
{
    values[0] = affine_at(map, middle.x, middle.y, middle.z);
    for (unsigned side = 0; side < 3; side++) {
        const double step = vec3_dot((struct vec3){map.x, map.y, map.z}, half_sides[side]);
        for (unsigned corner = 0; corner < 1U << side; corner++) {
            values[corner + (1U << side)] = values[corner] + step;
            values[corner] -= step;
        }
    }
}

/* The rows on which the corners of a block fall. It spans middle +- each half side, in voxels. A
 * large plan comes here millions of times, and fmin and fmax would be calls. */
static struct interval block_rows(const struct view_matrix *matrix, struct vec3 middle,
                                  const struct vec3 half_sides[3])
{
    double depths[CORNERS], heights[CORNERS];
    at_corners(matrix->depth, middle, half_sides, depths);
    at_corners(matrix->row, middle, half_sides, heights);
    struct interval rows = {INFINITY, -INFINITY};
    for (unsigned corner = 0; corner < CORNERS; corner++) {
        if (depths[corner] <= 0)
            return (struct interval){-INFINITY, INFINITY};
        const double row = heights[corner] / depths[corner];
        rows.low = row < rows.low ? row : rows.low;
        rows.high = row > rows.high ? row : rows.high;
    }
    return rows;
}

struct circle xray_circle(const struct grid *grid, const struct box *box, double radius)
{
    const struct vec3 corner = grid_point(grid, box->x.begin, box->y.begin, 0);
    return (struct circle){-corner.x / grid->voxel, corner.y / grid->voxel,
                           radius > 0 ? radius / grid->voxel : INFINITY};
}

static struct interval view_shadow(const struct xray_setup *setup, const struct box *box,
                                   double radius, size_t view)
{
    /* A voxel weighs on rays up to one voxel away, and supersampling moves it. */
    const double margin = setup->samples.voxel > 1 ? 1.5 : 1;
    const struct view_matrix matrix = geometry_matrix(setup->geometry, view, &setup->grid, box);
    const struct vec3 middle = {geometry_middle(range_length(box->x)),
                                geometry_middle(range_length(box->y)),
                                geometry_middle(range_length(box->z))};
    const struct vec3 sides[] = {
        {middle.x + margin, 0, 0}, {0, middle.y + margin, 0}, {0, 0, middle.z + margin}};
    const struct interval rows = block_rows(&matrix, middle, sides);
    if (radius == 0)
        return rows;

    /* The square around the circle that faces the source. */
    const struct circle circle = xray_circle(&setup->grid, box, radius);
    const struct vec3 facing = {matrix.depth.x, matrix.depth.y, 0};
    const double length = sqrt(vec3_dot(facing, facing)), reach = circle.radius + margin;
    const struct vec3 along =
        length > 0 ? vec3_scale(facing, reach / length) : (struct vec3){reach, 0, 0};
    const struct vec3 square[] = {along, {-along.y, along.x, 0}, sides[2]};
    const struct interval within =
        block_rows(&matrix, (struct vec3){circle.x, circle.y, middle.z}, square);
    return (struct interval){fmax(rows.low, within.low), fmin(rows.high, within.high)};
}

struct range xray_shadow_within(const struct xray_setup *setup, const struct box *box,
                                double radius, struct range views)
{
    if (setup->planar)
        return (struct range){box->z.begin + setup->first_row, box->z.end + setup->first_row};
    const double margin = setup->samples.pixel > 1 ? 1.5 : 1, rows = (double)setup->geometry->rows;
    double begin = rows, end = 0;
    for (size_t view = views.begin; view < views.end; view++) {
        const struct interval shadow = view_shadow(setup, box, radius, view);
        const double lowest = floor(shadow.low - margin) + 1, highest = ceil(shadow.high + margin);
        if (lowest < rows && highest > 0) {
            begin = fmin(begin, fmax(lowest, 0));
            end = fmax(end, fmin(highest, rows));
        }
    }
    return begin < end ? (struct range){(size_t)begin, (size_t)end} : (struct range){0, 0};
}

struct range xray_shadow(const struct xray_setup *setup, const struct box *box, struct range views)
{
    return xray_shadow_within(setup, box, 0, views);
}
