#include "base/path_list.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

bool path_list_add(struct path_list *list, const char *path, struct error *error)
{
    char **paths = memory_grow(list->paths, &list->capacity, list->count + 1, sizeof *paths, error);
    if (!paths)
        return false;
    list->paths = paths;
    paths[list->count] = memory_printf(error, "%s", path);
    return paths[list->count] && ++list->count;
}

void path_list_remove(struct path_list *list, size_t item)
{
    free(list->paths[item]);
    list->count--;
    memmove(&list->paths[item], &list->paths[item + 1], (list->count - item) * sizeof *list->paths);
}

void path_list_clear(struct path_list *list)
{
    for (size_t item = 0; item < list->count; item++)
        free(list->paths[item]);
    free(list->paths);
    *list = (struct path_list){0};
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void path_list_sort_unique(struct path_list *list)
{
    if (list->count == 0)
        return;
    qsort(list->paths, list->count, sizeof *list->paths, compare_names);
    size_t kept = 0;
    for (size_t item = 0; item < list->count; item++) {
        if (kept > 0 && strcmp(list->paths[kept - 1], list->paths[item]) == 0)
            free(list->paths[item]);
        else
            list->paths[kept++] = list->paths[item];
    }
    list->count = kept;
}
