/* Searches for a few directions, which need no matrix of dimensions by dimensions. */
#pragma once

#include <effcode/matrix64.h>

/* The power method with deflation. `samples` is [n, dimensions], and `mean` [1, dimensions]. `axes`
 * holds any rows to start from, or zeros, and gets the principal axes; `variances` gets theirs, the
 * largest first. It stops once the first `n_wanted` have settled: the other rows hasten that. */
void ec_find_principal_axes(EffcodeMatrix samples, EffcodeMatrix64 mean, EffcodeMatrix64 axes,
                            double *variances, gsize n_wanted, guint max_rounds);

/* Projection pursuit. `white` is [dimensions, n]. Each row of `directions` holds a start, or zeros,
 * and becomes the nearest direction of least mean log cosh that is orthogonal to those before. */
void ec_pursue(EffcodeMatrix white, EffcodeMatrix64 directions, guint max_rounds);
