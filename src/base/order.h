/* Comparing and sorting numbers. */
#pragma once

#include <stddef.h>

/* -1, 0 or 1, as qsort wants it. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* These sort in ascending order. */
void order_floats(float *values, size_t count);
void order_doubles(double *values, size_t count);
