/* Products of signals, by our kernels for few rows and by OpenBLAS for many. */
#pragma once

#include <effcode/matrix64.h>

/* sums += a b^T, where a and b are a block of at most some thousands of columns. */
void ec_correlate(EffcodeMatrix a, EffcodeMatrix b, EffcodeMatrix64 sums);

/* sums += a a^T on and above the diagonal. What lies below it becomes undefined. */
void ec_correlate_upper(EffcodeMatrix a, EffcodeMatrix64 sums);

/* The same for a^T a, with a signal in each column: only for as many as it prefers so. */
gboolean ec_prefers_columns(gsize n_signals);
void ec_correlate_columns_upper(EffcodeMatrix a, EffcodeMatrix64 sums);

/* The same in doubles, for any number of signals. */
void ec_correlate_columns_finely(EffcodeMatrix a, EffcodeMatrix64 sums);

/* As that. Returns whether the signals are so far from dependent that floats would have served. */
gboolean ec_correlate_columns_and_judge(EffcodeMatrix a, EffcodeMatrix64 sums);

/* to = weights from, for any number of columns. They do not overlap. */
void ec_transform(EffcodeMatrix weights, EffcodeMatrix from, EffcodeMatrix to);

typedef enum {
    EC_AS_THEY_ARE = 0,
    EC_TRANSPOSE_A = 1,
    EC_TRANSPOSE_B = 2,
    EC_ACCUMULATE = 4, /* adds to `to` */
} EcProductFlags;

/* to = a b, always by OpenBLAS, which packs both: for products that are large on every side. */
void ec_multiply(EffcodeMatrix to, EffcodeMatrix a, EffcodeMatrix b, guint flags);

/* Each row of `to` is that of `from` less its element of `means`. They do not overlap. */
void ec_subtract_means(EffcodeMatrix from, const double *means, EffcodeMatrix to);

/* A view of rows first, first + n, and so on, where n divides the number of rows. If the rows are
 * the elements of matrices n wide, that is one column of them. */
static inline EffcodeMatrix ec_every_nth_row(EffcodeMatrix matrix, gsize first, gsize n)
{
    return (EffcodeMatrix){effcode_matrix_row(matrix, first), matrix.rows / n, matrix.columns,
                           n * matrix.stride};
}
