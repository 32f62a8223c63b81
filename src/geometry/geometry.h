/* Every scan is a list of per-view vectors. docs/geometry.md has the conventions. Lengths share one
 * unit, which the caller chooses. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"
#include "formula/rays.h"

struct vec3 {
    double x, y, z;
};

/* A fan beam is a stack of separate planes, one for each row, each with a source of its own. Its
 * row step is the distance between those planes. */
enum beam { BEAM_AUTO, BEAM_PARALLEL, BEAM_FAN, BEAM_CONE };

struct view {
    union {
        struct vec3 ray;    /* the direction of a parallel beam */
        struct vec3 source; /* of the others */
    };
    struct vec3 middle; /* of the detector */
    struct vec3 column_step, row_step;
};

struct geometry {
    enum beam beam; /* never BEAM_AUTO */
    size_t view_count, rows, columns;
    struct view *views;
};

struct detector_point {
    double column, row;
};

/* A turn about the z axis, as users describe it. Angles are degrees. */
struct orbit {
    enum beam beam; /* parallel if not set */
    const double *degrees;
    size_t view_count, rows, columns;
    double pixel;              /* on the detector */
    double center, center_row; /* the pixel on which the origin falls */
    double source_axis, source_detector;
    double tilt, roll;
    double pitch, middle_degrees;        /* the rise in a turn, and the angle at which it is zero */
    const struct detector_point *shifts; /* added to each view's centre; may be NULL */
    bool reverse, flip_columns, flip_rows;
};

struct line {
    struct vec3 point, direction;
};

/* Centred on the origin. */
struct grid {
    size_t nx, ny, nz;
    double voxel;
};

/* Part of a grid: columns, rows and slices. */
struct box {
    struct range x, y, z;
};

static inline double vec3_dot(struct vec3 a, struct vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline double vec3_length(struct vec3 a)
{
    return sqrt(vec3_dot(a, a));
}

static inline struct vec3 vec3_scale(struct vec3 a, double factor)
{
    return (struct vec3){a.x * factor, a.y * factor, a.z * factor};
}

/* a + factor b */
static inline struct vec3 vec3_step(struct vec3 a, double factor, struct vec3 b)
{
    return (struct vec3){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static inline struct vec3 vec3_cross(struct vec3 a, struct vec3 b)
{
    return (struct vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double geometry_radians(double degrees)
{
    return degrees * (M_PI / 180);
}

/* Of a line of pixels or voxels, where the first is at 0. */
static inline double geometry_middle(size_t count)
{
    return ((double)count - 1) / 2;
}

double orbit_pixel_at_axis(const struct orbit *orbit);

bool geometry_create(struct geometry *geometry, const struct orbit *orbit, struct error *error);
void geometry_destroy(struct geometry *geometry);

/* Joins factor x factor pixels into one, and drops the last rows and columns that are left over.
 * Fewer rows than that become one. */
void geometry_bin(struct geometry *geometry, size_t factor);

/* How many columns the detector's far edge lies from the one on which the axis falls. */
static inline double geometry_far_edge(size_t columns, double axis)
{
    return fmax(axis, (double)columns - 1 - axis) + 0.5;
}

/* Where the middle of a pixel is. */
struct vec3 geometry_pixel(const struct geometry *geometry, size_t view, struct detector_point at);

/* Where the ray through a point meets the detector. */
struct detector_point geometry_locate(const struct geometry *geometry, size_t view,
                                      struct vec3 point);

/* The ray that ends on a pixel. In a fan or cone beam its point is the source. */
struct line geometry_ray(const struct geometry *geometry, size_t view, struct detector_point at);

/* How much larger a thing at the origin appears on the detector. */
double geometry_magnification(const struct geometry *geometry, size_t view);

/* From the voxels of a box, counted from its corner, to the detector. A fan beam's has no row. */
struct view_matrix geometry_matrix(const struct geometry *geometry, size_t view,
                                   const struct grid *grid, const struct box *box);

/* Whether a view's rays and rows are level, and its rows as high as the first view's. */
bool geometry_is_flat(const struct geometry *geometry, size_t view);

/* Refuses an impossible view with the cause, but without its number. */
bool geometry_check_view(const struct geometry *geometry, size_t view, struct error *error);

/* Refuses a source that lies inside the box, or level with any part of it. */
bool geometry_check_volume(const struct geometry *geometry, const struct grid *grid,
                           const struct box *box, struct error *error);

/* All of it. */
static inline struct box grid_box(const struct grid *grid)
{
    return (struct box){{0, grid->nx}, {0, grid->ny}, {0, grid->nz}};
}

/* Where the middle of a voxel is. */
struct vec3 grid_point(const struct grid *grid, size_t column, size_t row, size_t slice);
