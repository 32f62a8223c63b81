#include "geometry/field.h"

enum edge { EDGE_LEFT, EDGE_RIGHT, EDGE_BOTTOM, EDGE_TOP, EDGES };

/* The thickness of a plate, as a share of its width. */
static const double PLATE_SHARE = 0.125;

/* The plane of the rays along one edge of the detector. */
struct wall {
    double level, upright; /* the parts of its unit normal */
    double distance;       /* from the origin; negative if that is outside */
};

static struct wall wall_of(const struct geometry *geometry, size_t view, enum edge edge)
{
    const struct view *vectors = &geometry->views[view];
    const bool side = edge < EDGE_BOTTOM, last = edge == EDGE_RIGHT || edge == EDGE_TOP;
    const struct line ray =
        geometry_ray(geometry, view,
                     (struct detector_point){last ? (double)geometry->columns - 0.5 : -0.5,
                                             last ? (double)geometry->rows - 0.5 : -0.5});
    struct vec3 normal = vec3_cross(ray.direction, side ? vectors->row_step : vectors->column_step);
    const bool outward =
        (vec3_dot(normal, side ? vectors->column_step : vectors->row_step) > 0) == last;
    normal = vec3_scale(normal, (outward ? 1 : -1) / vec3_length(normal));
    return (struct wall){hypot(normal.x, normal.y), fabs(normal.z), vec3_dot(normal, ray.point)};
}

/* The factor by which a field can grow before it meets one of these edges in any view. */
static double room_for(struct field_of_view field, const struct geometry *geometry, enum edge first,
                       enum edge last)
{
    double room = INFINITY;
    for (size_t view = 0; view < geometry->view_count; view++)
        for (enum edge edge = first; edge <= last; edge++) {
            const struct wall wall = wall_of(geometry, view, edge);
            room = fmin(room, wall.distance / hypot(field.radius * wall.level,
                                                    field.half_height * wall.upright));
        }
    return room;
}

static double half_travel(const struct geometry *geometry)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (size_t view = 0; view < geometry->view_count; view++) {
        lowest = fmin(lowest, geometry->views[view].middle.z);
        highest = fmax(highest, geometry->views[view].middle.z);
    }
    return (highest - lowest) / 2;
}

struct field_of_view field_of_scan(const struct acquisition *acquisition,
                                   const struct geometry *geometry)
{
    struct field_of_view field = {
        room_for((struct field_of_view){1, 1}, geometry, EDGE_LEFT, EDGE_RIGHT),
        room_for((struct field_of_view){1, 1}, geometry, EDGE_BOTTOM, EDGE_TOP)};
    if (acquisition->orbit.pitch != 0 || (acquisition->vectors && field.half_height <= 0))
        return (struct field_of_view){field.radius, fmax(field.half_height, half_travel(geometry))};
    if (field.radius <= 0 || field.half_height <= 0)
        return field;
    if (acquisition->orbit.tilt != 0)
        field.half_height = fmin(field.half_height, PLATE_SHARE * field.radius);
    const double room = fmin(room_for(field, geometry, EDGE_LEFT, EDGE_TOP), 1);
    return (struct field_of_view){room * field.radius, room * field.half_height};
}
