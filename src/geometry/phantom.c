#include "geometry/phantom.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

/* An ellipsoid as the map that takes it to the unit sphere. */
struct phantom_body {
    struct vec3 middle, map[3];
    double attenuation;
};

/* In a cylinder of radius 1 and half height 1. No two are alike and none is centred, so that a
 * mirror or a shift shows. The plane z = 0 meets all but two, for scans of a few rows. */
static const struct ellipsoid BUILT_IN[] = {
    {{0.03, -0.02, 0.00}, {0.86, 0.70, 0.94}, 25, 1.4},    /* the shell */
    {{0.04, -0.01, 0.01}, {0.80, 0.63, 0.87}, 25, -0.8},   /* its filling */
    {{-0.20, -0.05, -0.08}, {0.33, 0.17, 0.42}, 55, 0.5},  /* the stone */
    {{-0.24, -0.11, -0.04}, {0.09, 0.05, 0.16}, 55, -1.1}, /* a hollow in the stone */
    {{0.44, 0.10, 0.10}, {0.20, 0.13, 0.30}, -30, -0.6},   /* a void */
    {{0.10, 0.38, 0.06}, {0.16, 0.09, 0.34}, 10, 0.15},    /* a faint patch */
    {{0.03, -0.42, 0.02}, {0.08, 0.08, 0.12}, 0, 1.0},     /* three beads, ever smaller */
    {{0.22, -0.35, 0.01}, {0.05, 0.05, 0.08}, 0, 1.0},
    {{0.36, -0.26, 0.00}, {0.03, 0.03, 0.05}, 0, 1.0},
    {{0.05, 0.04, 0.62}, {0.22, 0.15, 0.08}, -40, 0.7},   /* a disc at one end */
    {{0.09, -0.06, -0.64}, {0.13, 0.13, 0.10}, 0, -0.35}, /* a pit at the other */
};

static struct phantom_body body_of(const struct ellipsoid *ellipsoid)
{
    const double angle = geometry_radians(ellipsoid->degrees);
    return (struct phantom_body){
        ellipsoid->middle,
        {vec3_scale((struct vec3){cos(angle), sin(angle), 0}, 1 / ellipsoid->semi_axes.x),
         vec3_scale((struct vec3){-sin(angle), cos(angle), 0}, 1 / ellipsoid->semi_axes.y),
         {0, 0, 1 / ellipsoid->semi_axes.z}},
        ellipsoid->attenuation,
    };
}

bool phantom_create(struct phantom *phantom, const struct ellipsoid *ellipsoids, size_t count,
                    struct error *error)
{
    *phantom = (struct phantom){memory_alloc(count, sizeof *phantom->bodies, error), count};
    if (!phantom->bodies)
        return false;
    for (size_t i = 0; i < count; i++)
        phantom->bodies[i] = body_of(&ellipsoids[i]);
    return true;
}

static struct vec3 stretch(struct vec3 vector, double radius, double half_height)
{
    return (struct vec3){vector.x * radius, vector.y * radius, vector.z * half_height};
}

bool phantom_create_built_in(struct phantom *phantom, double radius, double half_height,
                             struct error *error)
{
    struct ellipsoid scaled[LENGTH_OF(BUILT_IN)];
    for (size_t i = 0; i < LENGTH_OF(BUILT_IN); i++)
        scaled[i] = (struct ellipsoid){stretch(BUILT_IN[i].middle, radius, half_height),
                                       stretch(BUILT_IN[i].semi_axes, radius, half_height),
                                       BUILT_IN[i].degrees, BUILT_IN[i].attenuation / radius};
    return phantom_create(phantom, scaled, LENGTH_OF(scaled), error);
}

void phantom_destroy(struct phantom *phantom)
{
    free(phantom->bodies);
    phantom->bodies = NULL;
}

static struct vec3 map_vector(const struct phantom_body *body, struct vec3 vector)
{
    return (struct vec3){vec3_dot(body->map[0], vector), vec3_dot(body->map[1], vector),
                         vec3_dot(body->map[2], vector)};
}

/* The first of some rays. From one to the next, `step` is added to the point of parallel rays, and
 * to the direction of diverging ones. */
struct ray_row {
    struct vec3 origin, direction, step;
    int count; /* as that converts to double in every set of vector instructions */
};

struct span {
    int begin, end;
};

static struct span rays_around(double middle, double reach, int count)
{
    return (struct span){(int)fmin(fmax(ceil(middle - reach), 0), count),
                         (int)fmin(fmax(floor(middle + reach) + 1, 0), count)};
}

/* A line through p along the unit vector d passes the origin at |p x d|, and so cuts a chord of
 * 2 sqrt(1 - |p x d|^2) from the unit sphere. Along the row, what is under the root is a parabola:
 * peak - curvature (i - nearest)^2. */
static void add_parallel(const struct phantom_body *body, const struct ray_row *rays,
                         double *integrals)
{
    const struct vec3 mapped = map_vector(body, rays->direction);
    const double shrinking = sqrt(vec3_dot(mapped, mapped));
    const struct vec3 direction = vec3_scale(mapped, 1 / shrinking);
    const struct vec3 first =
        vec3_cross(map_vector(body, vec3_step(rays->origin, -1, body->middle)), direction);
    const struct vec3 step = vec3_cross(map_vector(body, rays->step), direction);

    const double curvature = vec3_dot(step, step), nearest = -vec3_dot(first, step) / curvature;
    const struct vec3 closest = vec3_step(first, nearest, step);
    const double peak = 1 - vec3_dot(closest, closest);
    if (!(peak > 0))
        return;

    const struct span span = rays_around(nearest, sqrt(peak / curvature), rays->count);
    const double weight =
        2 * body->attenuation * sqrt(vec3_dot(rays->direction, rays->direction)) / shrinking;
    for (int i = span.begin; i < span.end; i++)
        integrals[i] += weight * sqrt(fabs(peak - curvature * (i - nearest) * (i - nearest)));
}

/* a + 2 b i + c i^2 */
struct parabola {
    double a, b, c;
};

/* |first + i step|^2 */
static struct parabola squared_length(struct vec3 first, struct vec3 step)
{
    return (struct parabola){vec3_dot(first, first), vec3_dot(first, step), vec3_dot(step, step)};
}

static double parabola_at(struct parabola parabola, double i)
{
    return parabola.a + i * (2 * parabola.b + i * parabola.c);
}

/* s + t d is in the unit sphere where t |d|^2 is within sqrt(|d|^2 - |s x d|^2) of -s.d. */
static void add_diverging(const struct phantom_body *body, const struct ray_row *rays,
                          double *integrals)
{
    const struct vec3 source = map_vector(body, vec3_step(rays->origin, -1, body->middle));
    const struct vec3 first = map_vector(body, rays->direction),
                      step = map_vector(body, rays->step);
    const struct parabola length = squared_length(rays->direction, rays->step);
    const struct parabola mapped = squared_length(first, step);
    const struct parabola miss =
        squared_length(vec3_cross(source, first), vec3_cross(source, step));
    const struct parabola hit = {mapped.a - miss.a, mapped.b - miss.b, mapped.c - miss.c};

    struct span span = {0, rays->count};
    if (hit.c < 0) {
        const double middle = -hit.b / hit.c, peak = parabola_at(hit, middle);
        if (!(peak > 0))
            return;
        span = rays_around(middle, sqrt(-peak / hit.c), rays->count);
    }
    const double ahead = -vec3_dot(source, first), ahead_step = -vec3_dot(source, step);
    for (int i = span.begin; i < span.end; i++) {
        const double square = parabola_at(hit, i), half = sqrt(square > 0 ? square : 0);
        const double to_far_side = ahead + i * ahead_step + half;
        const double chord = to_far_side < 2 * half ? to_far_side : 2 * half;
        integrals[i] += body->attenuation * (chord > 0 ? chord : 0) * sqrt(parabola_at(length, i)) /
                        parabola_at(mapped, i);
    }
}

void phantom_project(const struct phantom *phantom, const struct geometry *geometry, size_t view,
                     size_t row, double *integrals)
{
    const struct line first = geometry_ray(geometry, view, (struct detector_point){0, (double)row});
    const struct ray_row rays = {first.point, first.direction, geometry->views[view].column_step,
                                 (int)geometry->columns};
    memset(integrals, 0, geometry->columns * sizeof *integrals);
    for (size_t i = 0; i < phantom->count; i++)
        (geometry->beam == BEAM_PARALLEL ? add_parallel : add_diverging)(&phantom->bodies[i], &rays,
                                                                         integrals);
}
