/* A growing list of paths, which it owns. It starts as zeros. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct path_list {
    char **paths;
    size_t count, capacity;
};

bool path_list_add(struct path_list *list, const char *path, struct error *error);
void path_list_remove(struct path_list *list, size_t item);
void path_list_clear(struct path_list *list);

/* Sorts the paths by their bytes, and drops repeats. */
void path_list_sort_unique(struct path_list *list);
