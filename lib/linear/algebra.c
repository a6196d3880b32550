/* LAPACK is column-major, so it sees the transpose of each matrix. Every routine here allows for
 * that, which saves the copies that LAPACKE would make. */
#include "linear/algebra.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

#include "core/blas.h"

void ec_replace(EffcodeMatrix64 *matrix, EffcodeMatrix64 value)
{
    effcode_matrix64_clear(matrix);
    *matrix = value;
}

gboolean ec_all_finite(EffcodeMatrix64 matrix)
{
    return isfinite(ec_inner(matrix, matrix));
}

double ec_inner(EffcodeMatrix64 a, EffcodeMatrix64 b)
{
    double sum = 0;
    for (gsize r = 0; r < a.rows; r++)
        sum += cblas_ddot((int)a.columns, &EC_AT(a, r, 0), 1, &EC_AT(b, r, 0), 1);
    return sum;
}

void ec_scale(EffcodeMatrix64 matrix, double factor)
{
    for (gsize r = 0; r < matrix.rows; r++)
        cblas_dscal((int)matrix.columns, factor, &EC_AT(matrix, r, 0), 1);
}

void ec_add_scaled(EffcodeMatrix64 to, double factor, EffcodeMatrix64 from)
{
    for (gsize r = 0; r < to.rows; r++)
        cblas_daxpy((int)to.columns, factor, &EC_AT(from, r, 0), 1, &EC_AT(to, r, 0), 1);
}

double ec_trace(EffcodeMatrix64 square)
{
    double sum = 0;
    for (gsize i = 0; i < square.rows; i++)
        sum += EC_AT(square, i, i);
    return sum;
}

void ec_add_to_diagonal(EffcodeMatrix64 square, double value)
{
    for (gsize i = 0; i < square.rows; i++)
        EC_AT(square, i, i) += value;
}

void ec_add_outer(EffcodeMatrix64 square, double factor, const double *vector)
{
    for (gsize r = 0; r < square.rows; r++)
        cblas_daxpy((int)square.columns, factor * vector[r], vector, 1, &EC_AT(square, r, 0), 1);
}

EffcodeMatrix64 ec_covariance_of_rows(EffcodeMatrix64 rows, const double *weights)
{
    g_auto(EffcodeMatrix64) shares = effcode_matrix64_new(1, rows.rows);
    double total = 0;
    for (gsize r = 0; r < rows.rows; r++)
        total += shares.data[r] = weights != NULL ? weights[r] : 1;
    ec_scale(shares, total > 0 ? 1 / total : 0);

    g_auto(EffcodeMatrix64) mean = ec_product(shares, rows);
    g_auto(EffcodeMatrix64) spread = ec_transposed(rows);
    for (gsize d = 0; d < spread.rows; d++)
        for (gsize r = 0; r < spread.columns; r++)
            EC_AT(spread, d, r) = (EC_AT(spread, d, r) - mean.data[d]) * sqrt(shares.data[r]);
    return ec_product_transposed(spread, spread);
}

void ec_fix_signs(EffcodeMatrix64 matrix)
{
    for (gsize r = 0; r < matrix.rows; r++) {
        if (EC_AT(matrix, r, cblas_idamax((int)matrix.columns, &EC_AT(matrix, r, 0), 1)) < 0)
            ec_scale(effcode_matrix64_rows(matrix, r, 1), -1);
    }
}

void ec_normalise_rows(EffcodeMatrix64 matrix)
{
    for (gsize r = 0; r < matrix.rows; r++) {
        const EffcodeMatrix64 row = effcode_matrix64_rows(matrix, r, 1);
        const double length = sqrt(ec_inner(row, row));
        if (length > 0)
            ec_scale(row, 1 / length);
    }
}

EffcodeMatrix64 ec_transposed(EffcodeMatrix64 matrix)
{
    const EffcodeMatrix64 result = effcode_matrix64_new(matrix.columns, matrix.rows);
    for (gsize r = 0; r < matrix.rows; r++)
        for (gsize c = 0; c < matrix.columns; c++)
            EC_AT(result, c, r) = EC_AT(matrix, r, c);
    return result;
}

static EffcodeMatrix64 multiply(EffcodeMatrix64 a, EffcodeMatrix64 b, CBLAS_TRANSPOSE b_form)
{
    const EffcodeMatrix64 result =
        effcode_matrix64_new(a.rows, b_form == CblasTrans ? b.rows : b.columns);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();

    cblas_dgemm(CblasRowMajor, CblasNoTrans, b_form, (int)result.rows, (int)result.columns,
                (int)a.columns, 1, a.data, (int)a.stride, b.data, (int)b.stride, 1, result.data,
                (int)result.stride);
    return result;
}

EffcodeMatrix64 ec_product(EffcodeMatrix64 a, EffcodeMatrix64 b)
{
    return multiply(a, b, CblasNoTrans);
}

EffcodeMatrix64 ec_product_transposed(EffcodeMatrix64 a, EffcodeMatrix64 b)
{
    return multiply(a, b, CblasTrans);
}

EffcodeMatrix64 ec_congruence(EffcodeMatrix64 filters, EffcodeMatrix64 covariance)
{
    g_auto(EffcodeMatrix64) half = ec_product(filters, covariance);
    const EffcodeMatrix64 result = ec_product_transposed(half, filters);

    for (gsize r = 0; r < result.rows; r++)
        for (gsize c = 0; c < r; c++)
            EC_AT(result, r, c) = EC_AT(result, c, r) =
                (EC_AT(result, r, c) + EC_AT(result, c, r)) / 2;
    return result;
}

double ec_log_determinant(EffcodeMatrix64 square)
{
    g_auto(EffcodeMatrix64) factors = effcode_matrix64_duplicate(square);
    g_autofree lapack_int *pivots = g_new(lapack_int, square.rows);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();
    const int n = (int)square.rows;
    double sum = 0;

    if (LAPACKE_dgetrf(LAPACK_COL_MAJOR, n, n, factors.data, (int)factors.stride, pivots) != 0)
        return -INFINITY;
    for (gsize i = 0; i < square.rows; i++)
        sum += log(fabs(EC_AT(factors, i, i)));
    return sum;
}

EffcodeMatrix64 ec_inverse(EffcodeMatrix64 square)
{
    g_auto(EffcodeMatrix64) factors = effcode_matrix64_duplicate(square);
    EffcodeMatrix64 inverse = effcode_matrix64_identity(square.rows);
    g_autofree lapack_int *pivots = g_new(lapack_int, square.rows);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();
    const int n = (int)square.rows;

    if (LAPACKE_dgesv(LAPACK_COL_MAJOR, n, n, factors.data, (int)factors.stride, pivots,
                      inverse.data, (int)inverse.stride) != 0)
        ec_replace(&inverse, effcode_matrix64_new(square.rows, square.rows));
    return inverse;
}

EffcodeMatrix64 ec_divided(EffcodeMatrix64 b, EffcodeMatrix64 a)
{
    g_auto(EffcodeMatrix64) factors = effcode_matrix64_duplicate(a);
    EffcodeMatrix64 quotient = effcode_matrix64_duplicate(b);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();

    if (LAPACKE_dposv(LAPACK_COL_MAJOR, 'L', (int)a.rows, (int)b.rows, factors.data,
                      (int)factors.stride, quotient.data, (int)quotient.stride) != 0)
        ec_replace(&quotient, effcode_matrix64_new(b.rows, b.columns));
    return quotient;
}

/* matrix = left S right. They stay zero if there is no such decomposition. */
static void singular_vectors(EffcodeMatrix64 matrix, EffcodeMatrix64 left, EffcodeMatrix64 right)
{
    g_auto(EffcodeMatrix64) copy = effcode_matrix64_duplicate(matrix);
    g_autofree double *values = g_new(double, right.rows);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();

    if (right.rows > 0 && ec_all_finite(matrix))
        LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'S', (int)copy.columns, (int)copy.rows, copy.data,
                       (int)copy.stride, values, right.data, (int)right.stride, left.data,
                       (int)left.stride);
}

EffcodeMatrix64 ec_orthonormalised(EffcodeMatrix64 matrix)
{
    const gsize rank = MIN(matrix.rows, matrix.columns);
    g_auto(EffcodeMatrix64) left = effcode_matrix64_new(matrix.rows, rank);
    g_auto(EffcodeMatrix64) right = effcode_matrix64_new(rank, matrix.columns);

    singular_vectors(matrix, left, right);
    return ec_product(left, right);
}

EffcodeMatrix64 ec_eigenvectors(EffcodeMatrix64 symmetric, double *values)
{
    const gsize n = symmetric.rows;
    EffcodeMatrix64 vectors = effcode_matrix64_duplicate(symmetric);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();

    ec_scale(vectors, -1); /* LAPACK puts the smallest first */
    const gboolean solved =
        ec_all_finite(symmetric) && LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'L', (int)n, vectors.data,
                                                   (int)vectors.stride, values) == 0;
    if (!solved)
        ec_replace(&vectors, effcode_matrix64_new(n, n));
    for (gsize r = 0; r < n; r++)
        values[r] = solved ? -values[r] : 0;
    ec_fix_signs(vectors);
    return vectors;
}

gboolean ec_solve_definite(EffcodeMatrix64 a, EffcodeMatrix64 b, double floor,
                           EffcodeMatrix64 vectors, double *values)
{
    const int n = (int)a.rows, n_wanted = (int)vectors.rows;
    g_autofree double *all_values = g_new(double, a.rows);
    g_autofree lapack_int *support = g_new(lapack_int, 2 * a.rows);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();
    double least = 0; /* 1 / |b^-1|, as b's own norm is given as 1 */
    lapack_int n_found = 0;

    if (LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', n, b.data, (int)b.stride) != 0 ||
        LAPACKE_dpocon(LAPACK_COL_MAJOR, 'L', n, b.data, (int)b.stride, 1, &least) != 0 ||
        least <= floor)
        return FALSE;
    ec_scale(a, -1); /* LAPACK puts the smallest first */
    if (LAPACKE_dsygst(LAPACK_COL_MAJOR, 1, 'L', n, a.data, (int)a.stride, b.data, (int)b.stride) !=
            0 ||
        LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', n, a.data, (int)a.stride, 0, 0, 1, n_wanted,
                       0, &n_found, all_values, vectors.data, (int)vectors.stride, support) != 0 ||
        n_found != n_wanted)
        return FALSE;
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, n, n_wanted, 1,
                b.data, (int)b.stride, vectors.data, (int)vectors.stride);
    for (gsize i = 0; i < vectors.rows; i++)
        values[i] = -all_values[i];
    return TRUE;
}
