/* Filtered back projection of every orbit: parallel, fan and cone beams, on circles and helices. */
#pragma once

#include "geometry/trajectory.h"
#include "operator/xray.h"
#include "solver/method.h"
#include "solver/window.h"

/* Values come out in 1 / the geometry's unit of length. */
struct fbp_request {
    const struct geometry *geometry;
    const struct trajectory *trajectory;
    struct grid grid;
    struct box box;
    double radius; /* of the circle about the z axis outside which voxels are zero; 0 for none */
    struct window_shape window;
    struct supersampling samples;
    bool nearest, fixed16;
    bool fourier; /* back project by gridding, which excludes the three above */
};

/* Copies the request, but what that points to must outlast the method. Refuses a scan that no
 * analytic method fits. */
struct method *fbp_method(const struct fbp_request *request, struct error *error);
