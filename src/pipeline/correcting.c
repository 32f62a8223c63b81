#include "pipeline/correcting.h"

/* A narrower detector has a narrower window, which would else flatten its small objects. */
enum { USUAL_RING_WIDTH = 21, USUAL_FROM_COLUMNS = 1000, LEAST_RING_WIDTH = 3 };

/* With fewer views, sorting cannot tell a stripe from the sample. One row is sorted at once. */
enum { FEWEST_RING_VIEWS = 8, MOST_SINOGRAM_PIXELS = 1 << 30 };

static const double WAVELENGTH_MM_AT_1_KEV = 1.23984198e-6;

/* Real scans have tens of pixels, and the filter's padding is 18 times this. */
static const double MOST_BLUR_PIXELS = 500;

/* Whoever gives more has given electronvolts, or counts. */
static const double MOST_KEV = 1000, MOST_ZINGER = 10;

static bool settle_air(struct job *job, struct error *error)
{
    const size_t *asked = job->settings->corrections.air.columns;
    struct corrections *corrections = &job->corrections;
    for (size_t side = 0; side < LENGTH_OF(corrections->air); side++)
        corrections->air[side] = asked[side] ? size_max(asked[side] / job->bin, 1) : 0;
    return corrections->air[0] + corrections->air[1] < corrections->columns ||
           BAD_INPUT(error, "--air takes %zu and %zu of the %zu columns, which leaves no sample",
                     asked[0], asked[1], job->shape.columns);
}

static bool settle_rings(struct job *job, struct error *error)
{
    const struct correction_settings *asked = &job->settings->corrections;
    struct corrections *corrections = &job->corrections;
    if (asked->rings == RINGS_NONE)
        return !asked->ring_width || BAD_INPUT(error, "--ring-width needs a filter; give --rings");
    if (corrections->views < FEWEST_RING_VIEWS)
        return BAD_INPUT(error, "--rings needs %d views or more to tell stripes from the sample",
                         FEWEST_RING_VIEWS);
    if (corrections->views * corrections->columns > MOST_SINOGRAM_PIXELS)
        return BAD_INPUT(error, "--rings takes sinograms of up to %d pixels; give --bin",
                         MOST_SINOGRAM_PIXELS);
    const size_t usual =
        USUAL_RING_WIDTH * size_min(job->shape.columns, USUAL_FROM_COLUMNS) / USUAL_FROM_COLUMNS;
    const size_t width = asked->ring_width ? asked->ring_width : usual;
    corrections->ring_width = size_max(width / job->bin, LEAST_RING_WIDTH) | 1;
    return true;
}

static bool settle_propagation(struct job *job, double magnification, struct error *error)
{
    const struct correction_settings *asked = &job->settings->corrections;
    const struct view *view = job->geometry.views;
    const char *path = job->settings->input.path;
    double distance_mm = job->scan->distance_mm;
    if (job->geometry.beam != BEAM_PARALLEL) {
        const struct vec3 normal = vec3_cross(view->column_step, view->row_step);
        distance_mm =
            (magnification - 1) * fabs(vec3_dot(view->source, normal)) / vec3_length(normal);
    }
    job->energy_kev = asked->energy_kev > 0 ? asked->energy_kev : job->scan->energy_kev;
    job->distance_mm = asked->distance_mm > 0 ? asked->distance_mm : distance_mm;
    if (!job->acquisition.in_millimetres)
        return BAD_INPUT(
            error, "--paganin needs the size of a pixel, and %s has none; give --pixel", path);
    if (job->energy_kev == 0)
        return BAD_INPUT(error, "--paganin needs the energy, and %s has none; give --energy", path);
    if (job->energy_kev > MOST_KEV)
        return BAD_INPUT(error, "%g keV is no energy for phase contrast; give --energy in keV",
                         job->energy_kev);
    return job->distance_mm > 0 ||
           BAD_INPUT(error,
                     "--paganin needs the distance from the sample to the detector, and %s "
                     "has none; give --distance",
                     path);
}

static bool settle_paganin(struct job *job, struct error *error)
{
    const struct correction_settings *asked = &job->settings->corrections;
    if (asked->delta_over_beta == 0)
        return (asked->energy_kev == 0 && asked->distance_mm == 0) ||
               BAD_INPUT(error, "--energy and --distance are for phase retrieval; give --paganin");
    const struct geometry *geometry = &job->geometry;
    const double magnification = geometry_magnification(geometry, 0);
    if (!settle_propagation(job, magnification, error))
        return false;

    /* A fan beam's row step is already the one at the sample. */
    const double blur_mm = sqrt(WAVELENGTH_MM_AT_1_KEV / job->energy_kev * job->distance_mm /
                                magnification * asked->delta_over_beta / (4 * M_PI));
    struct blur *blur = &job->corrections.blur;
    blur->columns = blur_mm * magnification / vec3_length(geometry->views->column_step);
    blur->rows = blur_mm * (geometry->beam == BEAM_FAN ? 1 : magnification) /
                 vec3_length(geometry->views->row_step);
    const double widest = fmax(blur->columns, blur->rows);
    return widest <= MOST_BLUR_PIXELS ||
           BAD_INPUT(error,
                     "--paganin %g at %g keV and %g mm would blur over %.0f pixels, and the limit "
                     "is %g; check those and the pixel's size, or give --bin",
                     asked->delta_over_beta, job->energy_kev, job->distance_mm, widest,
                     MOST_BLUR_PIXELS);
}

bool correcting_settle(struct job *job, struct error *error)
{
    const struct correction_settings *asked = &job->settings->corrections;
    job->corrections = (struct corrections){.views = job->shape.frames,
                                            .rows = job->shape.rows / job->row_bin,
                                            .columns = job->shape.columns / job->bin,
                                            .rings = asked->rings,
                                            .hardening = asked->hardening};
    if (asked->zingers.threshold >= MOST_ZINGER)
        return BAD_INPUT(error,
                         "--zingers %g would find none: it is a share of the open beam, as "
                         "0.1, and not counts",
                         asked->zingers.threshold);
    return settle_air(job, error) && settle_rings(job, error) && settle_paganin(job, error);
}
