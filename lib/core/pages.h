/* Large arrays, for which the first touch of each page costs more than the work done on it. */
#pragma once

#include <effcode/matrix.h>

/* Aligned as by ec_floats_new(), but not cleared, so that pages cost nothing until they are used.
 * Free them with g_aligned_free(). */
float *ec_floats_reserve(gsize count);

/* As effcode_matrix_new(), but from those. */
EffcodeMatrix ec_matrix_reserve(gsize rows, gsize columns);
