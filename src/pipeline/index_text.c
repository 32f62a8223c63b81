#include "pipeline/index_text.h"

#include <stdio.h>
#include <stdlib.h>

char *index_text(const bool *flags, bool wanted, size_t count, struct error *error)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    for (size_t begin = 0, end = 0; stream && begin < count; begin = ++end) {
        while (end < count && flags[end] == wanted)
            end++;
        if (end > begin)
            fprintf(stream, "%s%zu", ftell(stream) ? "," : "", begin);
        if (end > begin + 1)
            fprintf(stream, ":%zu", end);
    }
    if (stream && fclose(stream) == 0)
        return text;
    free(text);
    error_set(error, STATUS_FAILED, "out of host memory");
    return NULL;
}
