/* The attenuate and inspect maps for a run of columns. Every pixel of a scan goes through one. */
#pragma once

#include "base/sizes.h"
#include "formula/inspect.h"

void cpu_attenuate(const struct attenuate_map *map, size_t view, size_t row, struct range columns);
void cpu_inspect(const struct inspect_map *map, size_t view, size_t row, struct range columns);
