#include "io/stage.h"

#include "base/memory.h"

#include <stdlib.h>

/* A stage that stays within this many pixels of one place stands still. */
static const double STILL_PIXELS = 0.1;

/* What cannot be applied is passed over up to this many pixels, and refused beyond. */
static const double BEARABLE_PIXELS = 0.5;

/* Only to tell whether a stage moves, an unknown pixel is a fine one, and an unknown unit the
 * metre. */
static const double FINE_PIXEL_MM = 1e-3, MM_IN_A_METRE = 1e3;

struct moves {
    const size_t *used;
    size_t count;
    double *pixels; /* for each view of the orbit */
};

struct travel {
    double middle, reach; /* the reach is NaN if no place is known */
    bool has_gaps;
};

void stage_clear(struct stage_record *stage)
{
    for (size_t track = 0; track < stage->count; track++) {
        free(stage->tracks[track].name);
        free(stage->tracks[track].places);
    }
    stage->count = 0;
}

static struct travel measure_travel(struct moves moves)
{
    double least = NAN, most = NAN;
    bool has_gaps = false;
    for (size_t item = 0; item < moves.count; item++) {
        const double place = moves.pixels[moves.used[item]];
        has_gaps |= !isfinite(place);
        least = isfinite(place) ? fmin(least, place) : least;
        most = isfinite(place) ? fmax(most, place) : most;
    }
    return (struct travel){(least + most) / 2, (most - least) / 2, has_gaps};
}

/* The least-squares slope of the moves, in pixels a degree. */
static double fit_slope(struct moves moves, const double *degrees)
{
    double mean = 0, products = 0, squares = 0;
    for (size_t item = 0; item < moves.count; item++)
        mean += degrees[moves.used[item]] / (double)moves.count;
    for (size_t item = 0; item < moves.count; item++) {
        const size_t view = moves.used[item];
        products += (degrees[view] - mean) * (moves.pixels[view] - moves.pixels[moves.used[0]]);
        squares += (degrees[view] - mean) * (degrees[view] - mean);
    }
    return squares > 0 ? products / squares : 0;
}

/* The part of a rise that follows the angle is a pitch, which is exact in a cone beam too. */
static void take_out_pitch(struct moves moves, struct orbit *orbit)
{
    orbit_unwrap_helix(orbit);
    const double slope = fit_slope(moves, orbit->degrees);
    const double reach = measure_travel(moves).reach;
    for (size_t view = 0; view < orbit->view_count; view++)
        moves.pixels[view] -= slope * orbit->degrees[view];
    if (measure_travel(moves).reach < reach / 2)
        orbit->pitch = 360 * slope * orbit_pixel_at_axis(orbit);
    for (size_t view = 0; orbit->pitch == 0 && view < orbit->view_count; view++)
        moves.pixels[view] += slope * orbit->degrees[view];
}

static bool add_shifts(struct moves moves, enum stage_axis axis, struct orbit *orbit,
                       struct error *error)
{
    const struct travel travel = measure_travel(moves);
    if (travel.reach < STILL_PIXELS)
        return true;
    if (!orbit->shifts)
        orbit->shifts = memory_alloc(orbit->view_count, sizeof *orbit->shifts, error);
    struct detector_point *shifts = (struct detector_point *)orbit->shifts;
    /* The centre belongs to the stage's zero if the stage passes there. */
    const double origin = fabs(travel.middle) <= travel.reach ? 0 : travel.middle;
    for (size_t item = 0; shifts && item < moves.count; item++) {
        const size_t view = moves.used[item];
        if (axis == STAGE_ACROSS)
            shifts[view].column = (moves.pixels[view] - origin) * (orbit->flip_columns ? -1 : 1);
        else
            shifts[view].row = (moves.pixels[view] - travel.middle) * (orbit->flip_rows ? 1 : -1);
    }
    return shifts;
}

static bool check_track(const struct stage_track *track, struct travel travel,
                        const struct acquisition *acquisition, struct error *error)
{
    const char *lack = !track->has_direction ? "does not say which way that is on the detector"
                       : track->unit == STAGE_NO_UNIT ? "gives it no unit of length"
                       : travel.has_gaps              ? "lacks its value for some projections"
                                                      : NULL;
    if (lack)
        return BAD_INPUT(error, "%s moves during the scan, but the file %s; give the moves with %s",
                         track->name, lack,
                         track->axis == STAGE_UP ? "--pitch or --shifts" : "--shifts");
    return acquisition->in_millimetres ||
           BAD_INPUT(error,
                     "%s moves during the scan, which needs the size of a pixel; give --pixel",
                     track->name);
}

static bool apply_track(const struct stage_track *track, struct moves moves,
                        struct acquisition *acquisition, struct error *error)
{
    struct orbit *orbit = &acquisition->orbit;
    const double pixel = acquisition->in_millimetres ? orbit_pixel_at_axis(orbit) : FINE_PIXEL_MM;
    const double scale = track->unit == STAGE_PIXELS        ? 1
                         : track->unit == STAGE_MILLIMETRES ? 1 / pixel
                                                            : MM_IN_A_METRE / pixel;
    for (size_t view = 0; view < orbit->view_count; view++)
        moves.pixels[view] = track->places[view] * scale;
    const double half_fan =
        orbit->beam == BEAM_PARALLEL ? 0 : (double)orbit->columns / 2 * pixel / orbit->source_axis;
    const struct travel travel = measure_travel(moves);
    if (track->axis != STAGE_ALONG) {
        if (!(travel.reach >= STILL_PIXELS))
            return true;
        if (!check_track(track, travel, acquisition, error))
            return travel.reach < BEARABLE_PIXELS;
        if (track->axis == STAGE_UP && orbit->tilt == 0)
            take_out_pitch(moves, orbit);
    }
    /* In a cone beam, the near side of a moved sample shifts further than the far side. */
    if (measure_travel(moves).reach * half_fan > BEARABLE_PIXELS)
        return BAD_INPUT(error,
                         "%s moves too far for shifts to describe it in a fan or cone beam; give "
                         "--vectors",
                         track->name);
    return track->axis == STAGE_ALONG || add_shifts(moves, track->axis, orbit, error);
}

bool stage_apply(const struct stage_record *stage, const size_t *used, size_t count,
                 bool pitch_is_given, struct acquisition *acquisition, struct error *error)
{
    const struct moves moves = {used, count,
                                memory_alloc(acquisition->orbit.view_count, sizeof(double), error)};
    bool ok = moves.pixels;
    for (size_t track = 0; ok && track < stage->count; track++)
        if (!pitch_is_given || stage->tracks[track].axis != STAGE_UP)
            ok = apply_track(&stage->tracks[track], moves, acquisition, error);
    free(moves.pixels);
    return ok;
}
