#include "base/order.h"

#include <stdlib.h>

static int compare_floats(const void *a, const void *b)
{
    return ORDER(*(const float *)a, *(const float *)b);
}

void order_floats(float *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_floats);
}

static int compare_doubles(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

void order_doubles(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
}
