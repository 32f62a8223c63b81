/* What an iterative method is asked to do. Attenuation counts per voxel here. */
#pragma once

#include "formula/discrete.h"

enum algorithm {
    ALGORITHM_FBP,
    ALGORITHM_FOURIER,
    ALGORITHM_SIRT,
    ALGORITHM_SART,
    ALGORITHM_CGLS,
    ALGORITHM_EM,
    ALGORITHM_TV,
    ALGORITHM_DART,
};

struct dart_recipe {
    struct levels levels;
    size_t first_steps, inner_steps;
    struct neighbourhood around;
    int threshold;
    float random_share, smoothing;
};

struct recipe {
    enum algorithm algorithm;
    size_t iterations;
    double tolerance; /* of |p - A x| / |p|; 0 for none */
    float relaxation, lowest, highest;
    float lambda;
    bool fills_margin;   /* x starts from zero, and much of it lies where few rays pass */
    size_t subsets;      /* subset s holds the views s, s + subsets, ... */
    const size_t *order; /* of the subsets in each pass; NULL for their own order */
    bool shuffles;       /* a new random order in each pass */
    size_t seed;
    struct dart_recipe dart;
};
