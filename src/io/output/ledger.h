/* All that an output must remember of its finished slices, as numbers that join over the ranks, so
 * that the file does not depend on how many there were. A part lists what it remembers in one
 * function, which serves to count, to store and to restore. */
#pragma once

#include "io/output/staging.h"

enum ledger_mode { LEDGER_COUNTS, LEDGER_STORES, LEDGER_RESTORES };

enum { LEDGER_PEAKS = 2 };

struct ledger {
    enum ledger_mode mode;
    bool leads;     /* this rank takes over the restored sums */
    double *values; /* the peaks, and then the sums */
    size_t peaks, sums;
};

/* Counts again, in this mode. Makes the room on the first call, which follows a count. */
bool ledger_rewind(struct ledger *ledger, enum ledger_mode mode, struct error *error);

/* Each returns what the variable is to hold from now on. The ranks' values join to their greatest,
 * which is restored to all, or to their sum, which is restored to one. */
double ledger_peak(struct ledger *ledger, double value);
double ledger_sum(struct ledger *ledger, double value);

/* Collective; the ranks agree on the result. Syncs all that is staged, and then replaces the file.
 */
bool ledger_write(struct ledger *ledger, const struct staging *staging, struct error *error);

/* Collective; the ranks agree on the result. Of a ledger that was counted. Leaves it without values
 * if there is no file, and else ready to restore. */
bool ledger_read(struct ledger *ledger, const struct staging *staging, struct error *error);

/* On rank 0: removes the file, so that no slice counts as finished. */
bool ledger_discard(const struct staging *staging, struct error *error);
