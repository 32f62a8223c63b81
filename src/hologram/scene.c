#include "hologram/scene.h"

#include "base/memory.h"

#include <stdlib.h>

/* From here a double still gives the phase to a thousandth of a radian. */
static const double MOST_WAVELENGTHS_AWAY = 1e11;

/* What a run may leave out of a pixel's phase, in radians. */
static const double RUN_TOLERANCE = 2e-4;

static const double EXACT_COST = 8;

static bool check_wavelength(const struct optics *optics, double wavelength, struct error *error)
{
    const double pitch =
        fmin(numbers_along(&optics->pitch, 0, 0), numbers_along(&optics->pitch, 1, 0));
    return wavelength < 2 * pitch ||
           BAD_INPUT(error,
                     "the wavelength %g nm is too long for the pitch of %g nm: it must be under "
                     "twice the pitch; check the units of --wavelengths and --pixel",
                     wavelength * 1e9, pitch * 1e9);
}

bool scene_check_optics(const struct optics *optics, struct error *error)
{
    const char *missing = !optics->grid[0]             ? "--grid NX,NY"
                          : !optics->pitch.count       ? "--pixel LENGTH"
                          : !optics->wavelengths.count ? "--wavelengths LENGTH,..."
                                                       : NULL;
    if (missing)
        return BAD_INPUT(error, "a hologram needs %s, or a --config file that gives it", missing);
    if (optics->window && optics->field_length.values[0] == 0)
        return BAD_INPUT(error, "--window needs --field-length, and one that is not 0");
    for (size_t i = 0; i < optics->wavelengths.count; i++)
        if (!check_wavelength(optics, optics->wavelengths.values[i], error))
            return false;
    return true;
}

static double place_along(const struct optics *optics, const struct point *point, size_t axis)
{
    const double field = optics->field_length.values[0], given = point->place[axis];
    const double seen = optics->window ? field * given / (field - given) : given;
    return numbers_along(&optics->scale, axis, 1) * seen +
           (axis == 2 ? numbers_along(&optics->distance, 0, 0) : 0);
}

static bool check_point(const struct optics *optics, const struct point *point, struct error *error)
{
    for (size_t axis = 0; axis < 3; axis++)
        if (!isfinite(place_along(optics, point, axis)))
            return BAD_INPUT(error, "%s takes its %c to infinity",
                             optics->window ? "the viewing window" : "--scale", "xyz"[axis]);
    const double z = place_along(optics, point, 2);
    for (size_t i = 0; i < optics->wavelengths.count; i++) {
        const double wavelengths = fabs(z) / optics->wavelengths.values[i];
        if (wavelengths < 1)
            return BAD_INPUT(error, "it lies in the hologram's plane, or within a wavelength of "
                                    "it; move the cloud with --distance");
        if (wavelengths > MOST_WAVELENGTHS_AWAY)
            return BAD_INPUT(error, "at %g m it is too far away to have a phase; check --scale", z);
    }
    return true;
}

bool scene_check_cloud(const struct optics *optics, const struct cloud *cloud, struct error *error)
{
    for (size_t i = 0; i < cloud->count; i++) {
        const double *place = cloud->points[i].place;
        if (!check_point(optics, &cloud->points[i], error)) {
            error_prefix(error, "vertex %zu at (%g, %g, %g)", i, place[0], place[1], place[2]);
            return false;
        }
    }
    return true;
}

static double steepest_slope(const struct optics *optics, double wavelength, double pitch)
{
    const double sine = wavelength / (2 * pitch);
    return optics->method == DIFFRACTION_FRESNEL ? sine : sine / sqrt(1 - sine * sine);
}

static struct wave_plane plane_of(const struct optics *optics, double wavelength)
{
    const double columns = (double)optics->grid[0], rows = (double)optics->grid[1];
    const double pitch_x = numbers_along(&optics->pitch, 0, 0);
    const double pitch_y = numbers_along(&optics->pitch, 1, 0);
    return (struct wave_plane){
        .columns = (int)columns,
        .rows = (int)rows,
        .first_x = (numbers_along(&optics->offset, 0, 0) - 1 - columns / 2) * pitch_x,
        .first_y = (numbers_along(&optics->offset, 1, 0) + rows / 2) * pitch_y,
        .pitch_x = pitch_x,
        .pitch_y = pitch_y,
        .turns_a_metre = 1 / wavelength,
        .slope_x = steepest_slope(optics, wavelength, pitch_x),
        .slope_y = steepest_slope(optics, wavelength, pitch_y),
    };
}

/* Whole pixels from the plane's low edge to a place. */
static double pixels_to(double place, int pixels, double pitch)
{
    return floor((place + pixels * pitch / 2) / pitch);
}

static int clamp(double line, int lines)
{
    return line < 0 ? 0 : line > lines ? lines : (int)line;
}

static struct wave_box box_of(const struct optics *optics, const struct wave_plane *plane,
                              const struct wave_source *source)
{
    const int columns = plane->columns, rows = plane->rows;
    const double reach_x = fabs(plane->slope_x * source->z);
    const double reach_y = fabs(plane->slope_y * source->z);
    const double left = 1 - numbers_along(&optics->offset, 0, 0);
    const double bottom = rows + numbers_along(&optics->offset, 1, 0);
    return (struct wave_box){
        clamp(left + pixels_to(source->x - reach_x, columns, plane->pitch_x), columns),
        clamp(left + pixels_to(source->x + reach_x, columns, plane->pitch_x), columns),
        clamp(bottom - pixels_to(source->y + reach_y, rows, plane->pitch_y), rows),
        clamp(bottom - pixels_to(source->y - reach_y, rows, plane->pitch_y), rows),
    };
}

/* Bounds the cubic and the quartic term of the phase at the end of a run. */
static bool suits_runs(const struct wave_plane *plane, double z)
{
    const double reach = WAVE_RUN / 2.0 * plane->pitch_x, ratio = reach / fabs(z);
    const double lean = fmin(plane->slope_x, 1) + 2 * ratio;
    return WAVE_TURN * plane->turns_a_metre * reach * ratio * ratio * (lean / 2 + ratio / 8) <
           RUN_TOLERANCE;
}

static struct wave_source source_of(const struct optics *optics, const struct wave_plane *plane,
                                    const struct point *point, size_t channel)
{
    const bool is_fresnel = optics->method == DIFFRACTION_FRESNEL;
    const double z = place_along(optics, point, 2);
    struct wave_source source = {
        .x = place_along(optics, point, 0),
        .y = place_along(optics, point, 1),
        .z = z,
        .weight = point->amplitudes[channel] * plane->turns_a_metre * (is_fresnel ? 1 / z : z),
        .is_exact = !is_fresnel && (optics->is_double || !suits_runs(plane, z)),
    };
    source.box = box_of(optics, plane, &source);
    const double least_way = (wave_x(plane, source.box.left) - source.x) / plane->slope_x;
    source.rim = least_way * least_way - z * z;
    return source;
}

/* Orders by the box's size, then by the band of that height in which it starts, and then along
 * the band. So the hull of some neighbours is not much larger than each. */
static uint64_t order_of(const struct wave_source *source)
{
    enum { FIELD_BITS = 20 };
    const struct wave_box box = source->box;
    const int size =
        31 - __builtin_clz((unsigned)((box.right - box.left) | (box.bottom - box.top)));
    uint64_t order = !source->is_exact;
    order = order << FIELD_BITS | (uint64_t)size;
    order = order << FIELD_BITS | (uint64_t)(box.top >> size);
    return order << FIELD_BITS | (uint64_t)box.left;
}

/* Ranks must sort alike, whatever their C library does with ties. */
static int compare_sources(const void *left, const void *right)
{
    const struct wave_source *a = left, *b = right;
    const uint64_t first = order_of(a), second = order_of(b);
    if (first != second)
        return first < second ? -1 : 1;
    const double steps[] = {a->z - b->z, a->x - b->x, a->y - b->y, a->weight - b->weight};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i] != 0)
            return steps[i] < 0 ? -1 : 1;
    return 0;
}

/* Boxes are filled in whole runs and tiles. */
static double cost_of(const struct wave_source *source)
{
    const struct wave_box box = source->box;
    return (double)(box.right - box.left + WAVE_RUN) * (box.bottom - box.top + WAVE_RUN) *
           (source->is_exact ? EXACT_COST : 1);
}

size_t scene_channel(const struct optics *optics, const struct cloud *cloud, size_t colour)
{
    for (size_t channel = 0; optics->wavelengths.count == 1 && channel < COLOURS; channel++)
        for (size_t i = 0; i < cloud->count; i++)
            if (cloud->points[i].amplitudes[channel] > 0)
                return channel;
    return colour;
}

bool scene_create(struct scene *scene, const struct optics *optics, const struct cloud *cloud,
                  size_t colour, struct error *error)
{
    *scene = (struct scene){
        .plane = plane_of(optics, optics->wavelengths.values[colour]),
        .sources = memory_alloc(cloud->count, sizeof *scene->sources, error),
        .costs = memory_alloc(cloud->count + 1, sizeof *scene->costs, error),
    };
    if (!scene->sources || !scene->costs)
        return false;
    const size_t channel = scene_channel(optics, cloud, colour);
    for (size_t i = 0; i < cloud->count; i++) {
        const struct wave_source source =
            source_of(optics, &scene->plane, &cloud->points[i], channel);
        if (source.weight != 0 && wave_boxes_meet(source.box, source.box))
            scene->sources[scene->count++] = source;
    }
    qsort(scene->sources, scene->count, sizeof *scene->sources, compare_sources);
    for (size_t i = 0; i < scene->count; i++)
        scene->costs[i + 1] = scene->costs[i] + cost_of(&scene->sources[i]);
    return true;
}

void scene_destroy(struct scene *scene)
{
    free(scene->sources);
    free(scene->costs);
    *scene = (struct scene){0};
}
