/* What the user asked for. A field that is left zero was not given, and takes its default. */
#pragma once

#include "backend/backend.h"
#include "comm/reducer.h"
#include "correct/rings.h"
#include "geometry/geometry.h"
#include "hologram/modulate.h"
#include "io/output.h"
#include "io/scan.h"
#include "operator/xray.h"
#include "pipeline/solver_settings.h"
#include "solver/window.h"

enum flip { FLIP_COLUMNS = 1, FLIP_ROWS = 2, FLIP_NONE = 4 };
enum split { SPLIT_AUTO, SPLIT_SLAB, SPLIT_ANGLE, SPLIT_GRID };

struct split_request {
    enum split kind;
    size_t slabs, view_ranges; /* with SPLIT_GRID */
};

struct geometry_settings {
    enum beam beam;
    struct optional_number center, center_row; /* in the file's own pixels */
    double pixel_mm;
    double source_axis_mm, source_detector_mm;
    struct optional_number tilt, roll, pitch_mm;
    const char *vectors, *shifts;   /* paths */
    struct optional_number reverse; /* 1 or 0 */
    unsigned flip;                  /* a sum of enum flip */
};

struct volume_settings {
    size_t grid[3]; /* nx, ny, nz */
    double voxel_mm;
    struct range region[2]; /* x, y */
    struct range slices;
    size_t bin;
    bool no_circle;
};

/* Unless they are given, these two are automatic. Given as zero, they are off. */
struct zinger_settings {
    bool given;
    double threshold;
};

struct air_settings {
    bool given;
    size_t columns[2]; /* at the file's left and right */
};

struct correction_settings {
    bool all_references, allow_blanks, no_extend, metal;
    struct zinger_settings zingers;
    struct air_settings air;
    enum ring_filter rings;
    size_t ring_width;
    double delta_over_beta, energy_kev, distance_mm;
    struct polynomial hardening;
};

struct filter_settings {
    enum window window;
    const char *path; /* for WINDOW_FILE */
};

struct method_settings {
    unsigned nearest; /* 1 for the nearest pixel, 0 for linear interpolation */
    struct supersampling samples;
    bool squared_weights;
};

struct machine_settings {
    enum device device;
    enum precision precision;
    const char *kernel; /* the projector's, by name */
    struct split_request split;
    enum transport transport;
    size_t threads;
    size_t memory, gpu_memory; /* bytes for each rank */
    size_t block_slices;       /* the most that are reconstructed at once */
    const char *scratch;
    const char *io_hints;
    double checkpoint_seconds;
    size_t ranks, node_ranks; /* of a machine that is only planned for */
};

struct simulation_settings {
    size_t detector[2]; /* columns, rows */
    const char *phantom;
    double photons; /* in an open pixel of one frame */
    bool no_noise;
};

struct hologram_settings {
    struct optics optics;
    struct modulator modulator;
    unsigned flip;         /* a sum of enum flip */
    struct numbers depths; /* at which to refocus, in metres */
};

struct settings {
    struct scan_request input;
    struct geometry_settings geometry;
    struct volume_settings volume;
    struct correction_settings corrections;
    enum algorithm algorithm;
    struct filter_settings filter;
    struct solver_settings solver;
    struct method_settings method;
    struct machine_settings machine;
    struct simulation_settings simulation;
    struct hologram_settings hologram;
    struct storage_request storage;
    size_t seed;
    const char *vary; /* as it was typed */
    const char *config;
    const char *output;
    bool overwrite, resume;
};
