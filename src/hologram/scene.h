/* A cloud in the light of one wavelength: where its points lie, and which pixels they reach. */
#pragma once

#include "base/error.h"
#include "formula/wave.h"
#include "hologram/optics.h"

struct scene {
    struct wave_plane plane;
    /* The points that light a pixel. Those with like boxes are neighbours, the exact ones first. */
    struct wave_source *sources;
    size_t count;
    double *costs; /* of the sources before each, and then of all; about 1 for a pixel lit */
};

/* Refuses optics that cannot give a hologram. */
bool scene_check_optics(const struct optics *optics, struct error *error);

/* Refuses the first point that has no field. */
bool scene_check_cloud(const struct optics *optics, const struct cloud *cloud, struct error *error);

/* Which of the points' amplitudes a wavelength takes: red, green and blue in turn, as in Openholo.
 * A single wavelength takes the first that the cloud has. */
size_t scene_channel(const struct optics *optics, const struct cloud *cloud, size_t colour);

/* For optics and a cloud that passed those. Destroy it even on failure. */
bool scene_create(struct scene *scene, const struct optics *optics, const struct cloud *cloud,
                  size_t colour, struct error *error);
void scene_destroy(struct scene *scene);
