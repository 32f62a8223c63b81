/* What a file records of the exposure of each frame. */
#pragma once

#include <stdbool.h>

/* A number for each frame of a stack, skipped views too. Any of them may be a placeholder. */
struct readings {
    double *values; /* NULL if there are none */
    bool has_unit;  /* if so, they are seconds or amperes */
};

struct exposures {
    struct readings times;
    struct readings monitor; /* the ring current, or the counts of a beam monitor */
};

void exposures_clear(struct exposures *exposures);
