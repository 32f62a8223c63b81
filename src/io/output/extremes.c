#include "io/output/extremes.h"

#include <stdatomic.h>

void extremes_take(struct extremes *extremes, const float *values, size_t count)
{
    float least = INFINITY, greatest = -INFINITY;
#pragma omp simd reduction(min : least) reduction(max : greatest)
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > greatest ? values[i] : greatest;
    }
    for (float seen = extremes->least; least < seen;)
        atomic_compare_exchange_weak(&extremes->least, &seen, least);
    for (float seen = extremes->greatest; greatest > seen;)
        atomic_compare_exchange_weak(&extremes->greatest, &seen, greatest);
}

void extremes_remember(struct extremes *extremes, struct ledger *ledger)
{
    extremes->least = (float)-ledger_peak(ledger, -extremes->least);
    extremes->greatest = (float)ledger_peak(ledger, extremes->greatest);
}

struct value_range extremes_join(const struct extremes *extremes, const struct comm *comm)
{
    double ends[] = {-extremes->least, extremes->greatest};
    comm_max_doubles(comm, ends, LENGTH_OF(ends));
    return (struct value_range){0 - ends[0], 0 + ends[1]}; /* and no zero has a sign */
}
