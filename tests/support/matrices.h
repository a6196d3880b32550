/* Matrices of doubles for tests, computed plainly. Each that is returned is allocated. */
#pragma once

#include <effcode/matrix64.h>

/* Independent Gaussian elements of unit variance. */
EffcodeMatrix64 test_random_matrix(gsize rows, gsize columns, guint32 seed);

/* A covariance of that rank. */
EffcodeMatrix64 test_random_covariance(gsize size, gsize rank, guint32 seed);

/* Of the rows of `signal` with those `lag` columns earlier. A pair of age t has the weight
 * exp(-t / memory). */
EffcodeMatrix64 test_covariance(EffcodeMatrix signal, gsize lag, double memory);

/* The largest difference between elements; infinite if one is not finite. */
double test_distance(EffcodeMatrix64 a, EffcodeMatrix64 b);

/* The same, from `value` times the identity. */
double test_distance_from_identity(EffcodeMatrix64 square, double value);

/* In dB, for the worst row of `gains`, [outputs, sources]: the power of its strongest source over
 * that of the rest. It is -INFINITY if two rows have the same strongest source. */
double test_isolation(EffcodeMatrix64 gains);
