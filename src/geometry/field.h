/* How large a thing a scan can show. */
#pragma once

#include "geometry/acquisition.h"

/* An ellipsoid about the origin, round in the plane z = 0. */
struct field_of_view {
    double radius, half_height;
};

/* One that stays within every view. It is flat in laminography. In a helical scan it is as long as
 * the path, and passes the top and the bottom of the detector. A size is not positive if the origin
 * is out of view. */
struct field_of_view field_of_scan(const struct acquisition *acquisition,
                                   const struct geometry *geometry);
