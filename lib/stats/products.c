#include "stats/products.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

#include "core/blas.h"
#include "kernels/moments.h"

/* With more rows than this, OpenBLAS's packing pays for itself. */
#define MAX_KERNEL_ROWS 32
/* Columns that stay in cache while each row of a product is made from them. */
#define BLOCK 1024
/* Among n signals of unit variance, a direction of variance v gives a white filter a squared length
 * of about 1 / (n v). If their correlations have an RMS of c, floats get its variance wrong by
 * 1e-7 c / (n v). This n v / c makes that 0.1%. */
#define WEAKEST_FOR_FLOATS 1e-4

/* Debian's serial OpenBLAS gives wrong results to two callers at once. */
static gboolean suits_blas(EffcodeMatrix a, EffcodeMatrix b)
{
    return MIN(a.rows, b.rows) > MAX_KERNEL_ROWS && openblas_get_parallel() != 0;
}

static void add_block(EffcodeMatrix block, gboolean upper, EffcodeMatrix64 sums)
{
    for (gsize r = 0; r < block.rows; r++)
        for (gsize c = upper ? r : 0; c < block.columns; c++)
            effcode_matrix64_row(sums, r)[c] += effcode_matrix_row(block, r)[c];
}

void ec_correlate(EffcodeMatrix a, EffcodeMatrix b, EffcodeMatrix64 sums)
{
    if (!suits_blas(a, b)) {
        ec_moment_kernels()->correlate(a, b, FALSE, sums);
        return;
    }
    g_auto(EffcodeMatrix) block = effcode_matrix_new(a.rows, b.rows);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)a.rows, (int)b.rows, (int)a.columns,
                1, a.data, (int)a.stride, b.data, (int)b.stride, 1, block.data, (int)block.stride);
    add_block(block, FALSE, sums);
}

static void add_gram(EffcodeMatrix a, CBLAS_TRANSPOSE transpose, EffcodeMatrix64 sums)
{
    g_auto(EffcodeMatrix) block = effcode_matrix_new(sums.rows, sums.rows);
    cblas_ssyrk(CblasRowMajor, CblasUpper, transpose, (int)sums.rows,
                (int)(transpose == CblasTrans ? a.rows : a.columns), 1, a.data, (int)a.stride, 1,
                block.data, (int)block.stride);
    add_block(block, TRUE, sums);
}

void ec_correlate_upper(EffcodeMatrix a, EffcodeMatrix64 sums)
{
    if (!suits_blas(a, a)) {
        ec_moment_kernels()->correlate(a, a, TRUE, sums);
        return;
    }
    add_gram(a, CblasNoTrans, sums);
}

gboolean ec_prefers_columns(gsize n_signals)
{
    const EffcodeMatrix signals = {.rows = n_signals};
    return suits_blas(signals, signals);
}

void ec_correlate_columns_upper(EffcodeMatrix a, EffcodeMatrix64 sums)
{
    add_gram(a, CblasTrans, sums);
}

void ec_correlate_columns_finely(EffcodeMatrix a, EffcodeMatrix64 sums)
{
    g_auto(EffcodeMatrix64) wide = effcode_matrix64_from_floats(a);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)a.columns, (int)a.rows, 1, wide.data,
                (int)wide.stride, 1, sums.data, (int)sums.stride);
}

/* From the upper half of their products. */
static double measure_rms_correlation(EffcodeMatrix64 products)
{
    double sum = 0;
    for (gsize r = 0; r < products.rows; r++) {
        const double *row = effcode_matrix64_row(products, r);
        for (gsize c = r; c < products.columns; c++) {
            const double most = row[r] * effcode_matrix64_row(products, c)[c];
            sum += most > 0 ? (c > r ? 2 : 1) * row[c] * row[c] / most : 0;
        }
    }
    return sqrt(sum) / (double)products.rows;
}

/* No direction is weaker than v if, with v taken off the diagonal, there is a Cholesky factor. A
 * constant signal is exact in floats too. */
gboolean ec_correlate_columns_and_judge(EffcodeMatrix a, EffcodeMatrix64 sums)
{
    const gsize n = a.columns;
    g_auto(EffcodeMatrix64) block = effcode_matrix64_new(n, n);
    ec_correlate_columns_finely(a, block);
    const double weakest = WEAKEST_FOR_FLOATS * measure_rms_correlation(block) / (double)n;
    for (gsize r = 0; r < n; r++) {
        double *row = effcode_matrix64_row(block, r);
        for (gsize c = r; c < n; c++)
            effcode_matrix64_row(sums, r)[c] += row[c];
        row[r] = row[r] > 0 ? row[r] * (1 - weakest) : 1;
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();
    return LAPACKE_dpotrf(LAPACK_COL_MAJOR, 'L', (int)n, block.data, (int)block.stride) == 0;
}

void ec_transform(EffcodeMatrix weights, EffcodeMatrix from, EffcodeMatrix to)
{
    for (gsize t = 0; t < to.columns; t += BLOCK) {
        const gsize n = MIN(BLOCK, to.columns - t);
        if (suits_blas(from, to))
            cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)to.rows, (int)n,
                        (int)from.rows, 1, weights.data, (int)weights.stride, from.data + t,
                        (int)from.stride, 0, to.data + t, (int)to.stride);
        else
            ec_moment_kernels()->transform(weights, effcode_matrix_columns(from, t, n),
                                           effcode_matrix_columns(to, t, n));
    }
}

void ec_multiply(EffcodeMatrix to, EffcodeMatrix a, EffcodeMatrix b, guint flags)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = ec_blas_lock_if_serial();
    if (to.rows > 0 && to.columns > 0)
        cblas_sgemm(CblasRowMajor, flags & EC_TRANSPOSE_A ? CblasTrans : CblasNoTrans,
                    flags & EC_TRANSPOSE_B ? CblasTrans : CblasNoTrans, (int)to.rows,
                    (int)to.columns, (int)(flags & EC_TRANSPOSE_A ? a.rows : a.columns), 1, a.data,
                    (int)MAX(a.stride, 1), b.data, (int)MAX(b.stride, 1),
                    flags & EC_ACCUMULATE ? 1 : 0, to.data, (int)to.stride);
}

void ec_subtract_means(EffcodeMatrix from, const double *means, EffcodeMatrix to)
{
    for (gsize r = 0; r < from.rows; r++) {
        const float *samples = effcode_matrix_row(from, r), mean = (float)means[r];
        float *restrict centred = effcode_matrix_row(to, r);
        for (gsize t = 0; t < from.columns; t++)
            centred[t] = samples[t] - mean;
    }
}
