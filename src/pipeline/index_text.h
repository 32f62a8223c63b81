/* Lists of frames or rows, as users type them. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* A new string of the indices whose flag is `wanted`, as "0,17,40:45". */
char *index_text(const bool *flags, bool wanted, size_t count, struct error *error);
