/* How a scan was taken: all that a file needs to hold of its geometry. */
#pragma once

#include "geometry/geometry.h"

/* It owns its arrays, the orbit's too. */
struct acquisition {
    struct orbit orbit; /* without its centre, unless that is known */
    /* NULL unless they replace the orbit. Then only its beam, sizes and pixel count, and it has no
     * angles. */
    struct view *vectors;
    size_t *view_numbers; /* as the file counts them; NULL if none is skipped */
    bool in_millimetres;  /* if not, the unit of length is a pixel */
    bool center_is_known;
};

void acquisition_close(struct acquisition *acquisition);

/* Only a helix tells one turn from the next. Angles that all lie within one turn may have been
 * wrapped, and then each is taken to be within half a turn of the one before. Also sets the middle
 * angle. The orbit must own its angles. */
void orbit_unwrap_helix(struct orbit *orbit);

/* The vectors as a geometry that borrows them. */
struct geometry acquisition_vectors(const struct acquisition *acquisition);

/* Of the unbinned detector, about orbit.center. Refuses an impossible view, by its number. Destroy
 * the geometry even on failure. */
bool acquisition_geometry(const struct acquisition *acquisition, struct geometry *geometry,
                          struct error *error);
