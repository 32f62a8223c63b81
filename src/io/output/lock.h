/* The lock in NAME.partial, which keeps two jobs from writing one output. */
#pragma once

#include "io/output/destination.h"

struct name lock_path(const struct destination *destination);

/* Refuses a destination that another job holds. Touches nothing. */
bool lock_check_free(const struct destination *destination, struct error *error);

/* Makes NAME.partial if need be. The lock lasts until the descriptor `held` is closed. */
bool lock_take(const struct destination *destination, int *held, struct error *error);
