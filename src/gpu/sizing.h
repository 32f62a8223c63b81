/* The memory that the GPU's projectors take. Nothing here needs CUDA, so that any build can plan
 * for a GPU. */
#pragma once

#include "backend/backend.h"
#include "base/sizes.h"
#include "gpu/layout.h"

/* Tensor cores truncate as they add, so a long sum drifts low. These runs are short enough for
 * their precision, and are joined by ordinary additions. */
enum { HALF_RUN_LINES = 2048, SINGLE_RUN_LINES = 512 };
enum { GROUP_VIEWS = 4 * HALF_RUN_LINES, PLANAR_AXES = 2 };
#define TURNS_BYTES (sizeof(unsigned) * PLANAR_AXES * TURN_COUNTERS)

/* Up to this, tensor cores are the slower way. */
enum { THIN_SLICES = 12 };

/* CUDA sends this much from ordinary memory without waiting for the stream. */
#define VIEWS_BYTES (64 * KIB)

/* All that is known of a GPU without asking it. It has no operations. */
struct backend gpu_outline(enum precision asked);

size_t gpu_projector_bytes(const struct backend *backend, const struct projector_spec *spec);

/* The parts of that, in a planar geometry and in the others. */
size_t gpu_run_lines(const struct backend *backend);
size_t gpu_packed_bytes(const struct backend *backend, const struct projector_spec *spec);
size_t gpu_image_bytes(size_t lines, size_t length);
size_t gpu_largest_image(const struct projector_spec *spec);
size_t gpu_room_bytes(const struct projector_spec *spec);

/* A back end that is only good for planning: it can size a projector, and be destroyed. */
struct backend *gpu_imagine(enum precision precision, struct error *error);
