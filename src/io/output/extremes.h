/* The least and the greatest of a volume's values. Neither their order nor their share among ranks
 * and threads changes the result. */
#pragma once

#include "io/output/ledger.h"

#include <math.h>

struct extremes {
    _Atomic float least, greatest;
};

#define NO_EXTREMES ((struct extremes){INFINITY, -INFINITY})

/* Many threads may call it at a time. */
void extremes_take(struct extremes *extremes, const float *values, size_t count);

void extremes_remember(struct extremes *extremes, struct ledger *ledger);

/* Collective. */
struct value_range extremes_join(const struct extremes *extremes, const struct comm *comm);
