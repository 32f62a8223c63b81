/* A map applies a formula at every point of an extent. Each back end turns this list into its own
 * loops or kernels. NAME stands for `struct NAME_map` and the formula NAME_at. */
#pragma once

#include "formula/adjust.h"
#include "formula/attenuate.h"
#include "formula/blit.h"
#include "formula/calibrate.h"
#include "formula/convolve.h"
#include "formula/diffract.h"
#include "formula/discrete.h"
#include "formula/extend.h"
#include "formula/fixed16.h"
#include "formula/layers.h"
#include "formula/metal.h"
#include "formula/noise.h"
#include "formula/retrieve.h"
#include "formula/spread.h"
#include "formula/squared_weights.h"
#include "formula/variation.h"
#include "formula/wavelet.h"
#include "formula/weigh.h"

// clang-format off
#define POINTWISE_MAPS(X) \
    X(average) X(open_beam) X(flag_unreachable) X(repair) \
    X(gauge_air) X(subtract_air) X(trace) X(inpaint) X(extend) X(linearize) \
    X(enlist) X(median) X(unsort) X(unrest) X(total) X(excess) X(mark) X(bridge) X(level) \
    X(analyze) X(coarsen) X(destripe) X(keep) X(expose) X(damp) X(retrieve) \
    X(weigh) X(gather) X(resample) X(pad) X(respond) X(crop) \
    X(wind) X(shape) X(spread) X(harvest) \
    X(blit) X(squared_weights) \
    X(bound) X(encode) X(add_codes) X(decode) \
    X(combine) X(invert) X(advance) X(ratio) X(lift) X(encircle) \
    X(layer) X(tv_dual) X(tv_primal) X(segment) X(release) X(smooth) \
    X(factor) X(radiate) X(propagate) \
    X(noise)
// clang-format on

/* The CPU has a loop of its own for the first. */
#define MAPS(X) X(attenuate) POINTWISE_MAPS(X)

#define MAP_ENUMERATOR(name) MAP_##name,
enum map_kind { MAPS(MAP_ENUMERATOR) };

struct extent {
    size_t planes, rows, columns;
};
