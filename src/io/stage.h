/* The moves of a sample's stage, as a scan's file records them, and what they do to the orbit. */
#pragma once

#include "geometry/acquisition.h"

/* Across the beam is towards higher columns, and up is towards lower rows, before any flip. */
enum stage_axis { STAGE_ACROSS, STAGE_UP, STAGE_ALONG };

enum stage_unit { STAGE_NO_UNIT, STAGE_MILLIMETRES, STAGE_PIXELS };

struct stage_track {
    char *name; /* of the dataset */
    enum stage_axis axis;
    enum stage_unit unit;
    bool has_direction; /* if not, the file leaves open which way it runs on the detector */
    double *places;     /* for each projection, skipped ones too; they may be NaN */
};

enum { MOST_STAGE_TRACKS = 8 };

struct stage_record {
    struct stage_track tracks[MOST_STAGE_TRACKS];
    size_t count;
};

void stage_clear(struct stage_record *stage);

/* Sets the shifts and the pitch of an orbit that still has all its views. Only the `count` views in
 * `used` matter. If `pitch_is_given`, that stands for all vertical moves. */
bool stage_apply(const struct stage_record *stage, const size_t *used, size_t count,
                 bool pitch_is_given, struct acquisition *acquisition, struct error *error);
