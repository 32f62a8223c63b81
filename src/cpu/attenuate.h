/* The attenuate map for a run of columns. Every pixel of a scan goes through it. */
#pragma once

#include "base/sizes.h"
#include "formula/attenuate.h"

void cpu_attenuate(const struct attenuate_map *shared, size_t view, size_t row,
                   struct range columns);
