/* Slices that wait in NAME.partial as floats, until the range of the whole volume is known. Each
 * rank keeps its own. */
#pragma once

#include "io/output/volume_format.h"

/* Release it with free(). */
struct spool;

struct spool *spool_create(const struct staging *staging, const struct volume_description *volume,
                           struct error *error);

/* Many threads may call it at a time. */
bool spool_put(struct spool *spool, size_t slice, const struct sample_source *floats,
               struct error *error);

void spool_remember(struct spool *spool, struct ledger *ledger);

/* Refuses a slice that an earlier run put, if it is gone or cut short. */
bool spool_check(const struct spool *spool, size_t slice, struct error *error);

/* Makes a slice that an earlier run put this rank's. */
void spool_adopt(struct spool *spool, size_t slice);

/* Collective. The range that the whole numbers should span, which is never empty. */
struct value_range spool_range(const struct spool *spool);

/* Gives this rank's slices to `take`, on the volume's threads, and removes each that it took unless
 * it is saved work. */
typedef bool spool_taker(void *context, size_t slice, const struct slice_source *source,
                         struct error *error);
bool spool_drain(struct spool *spool, spool_taker *take, void *context, struct error *error);
