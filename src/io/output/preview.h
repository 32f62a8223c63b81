/* Three cuts through the middle of a volume, gathered from its rows as they go to disk. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"
#include "comm/comm.h"
#include "io/output/ledger.h"
#include "io/output/picture.h"

struct preview;

struct preview *preview_create(size_t nx, size_t ny, size_t nz, struct error *error);
void preview_destroy(struct preview *preview);

/* Many threads may call it at a time, for different slices. */
void preview_take(struct preview *preview, size_t slice, struct range rows, const float *values);

void preview_remember(struct preview *preview, struct ledger *ledger);

/* Collective. Joins what the ranks took, on rank 0. */
void preview_join(struct preview *preview, const struct comm *comm);

bool preview_draw(const struct preview *preview, struct picture *picture, struct error *error);
