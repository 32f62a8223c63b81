/* Presents a scan of any orbit as an upright parallel one, in which opposite views mirror each
 * other. docs/center.md has the reasoning. */
#pragma once

#include "correct/center.h"
#include "geometry/geometry.h"

/* A view of the scan that rays are taken from. */
struct station {
    double degrees;
    size_t view;
};

struct upright {
    const struct center_source *scan;
    struct orbit orbit;       /* its centre is a guess */
    struct station *stations; /* ascending; in a full turn the first comes again at the end */
    size_t station_count;
    double step,
        widest_gap; /* between stations: the usual one, and the most to interpolate across */
    double first_height, height_step; /* of the rows, in pixels from the centre row */
    struct center_source source;      /* the result */
};

/* An orbit that has no opposite rays is bad input. Destroy it even on failure. */
bool upright_create(struct upright *upright, const struct center_source *scan,
                    const struct orbit *orbit, struct error *error);
void upright_destroy(struct upright *upright);

center_reader upright_read;

/* A column's ray runs in the direction of the parallel view this many degrees before its own. */
double upright_lag(const struct orbit *orbit, double column);

/* The rows by which a helical scan's ray must climb to pass through the source again, on the
 * other side. `onward` picks the later of the two crossings. */
double upright_climb(const struct orbit *orbit, double column, bool onward);

/* In radians, as the file's columns and rows see it. */
double upright_roll(const struct orbit *orbit);

/* Sets the stations, their step and their widest gap from the orbit. */
bool upright_place_stations(struct upright *upright, struct error *error);

/* The degrees from the first station to the last, and whether they make a closed circle. */
double upright_span(const struct upright *upright);
bool upright_is_closed(const struct upright *upright);

/* The angle midway between the first station and the last. */
double upright_middle(const struct upright *upright);

/* The last station at or before an angle, and the share of the way from there to the next. */
size_t upright_station(const struct upright *upright, double degrees, double *share);

/* Whether every angle from one to the other can be interpolated between stations. */
bool upright_covers(const struct upright *upright, double from, double to);
