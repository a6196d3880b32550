#pragma once

#include <stdlib.h>

static inline int ec_compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Into rising order. */
static inline void ec_sort_floats(float *values, size_t n)
{
    qsort(values, n, sizeof *values, ec_compare_floats);
}
