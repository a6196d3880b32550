#include "basis/directions.h"

#include <effcode/image.h>
#include <effcode/projection.h>
#include <effcode/random.h>
#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "kernels/contrast.h"
#include "kernels/signal.h"
#include "linear/algebra.h"
#include "stats/products.h"

#define BLOCK 1024
#define BLOCK_ROWS 64
/* An axis has settled when |C v - variance v| is under this share of its variance. */
#define SETTLED 1e-3
/* Of the largest variance: what products in floats cannot resolve. */
#define ROUNDING 1e-6
/* Pursuit takes log cosh of this many deviations, which is sharp enough for sparse responses. */
#define SHARPNESS 2
#define LEAST_CURVATURE 0.2
#define LEAST_TURN 1e-3 /* radians */

/* Gram and Schmidt: each row loses what the earlier ones hold. One with nothing left is drawn. */
static void deflate(EffcodeMatrix64 rows)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(0);
    for (gsize r = 0; r < rows.rows;) {
        const EffcodeMatrix64 row = effcode_matrix64_rows(rows, r, 1);
        const double before = ec_inner(row, row);
        for (gsize e = 0; e < r; e++) {
            const EffcodeMatrix64 earlier = effcode_matrix64_rows(rows, e, 1);
            ec_add_scaled(row, -ec_inner(row, earlier), earlier);
        }
        if (ec_inner(row, row) > 1e-16 * before) {
            ec_normalise_rows(row);
            r++;
        } else {
            effcode_random_sphere(rand, row.data, row.columns);
        }
    }
}

/* axes C, as the mean of (axes x) x^T over the centred samples. */
static EffcodeMatrix64 multiply_by_covariance(EffcodeMatrix64 axes, EffcodeMatrix samples,
                                              EffcodeMatrix64 mean)
{
    g_auto(EffcodeProjection) projection = effcode_projection_from(axes, axes.rows, mean);
    g_auto(EffcodeMatrix) centred = effcode_matrix_new(BLOCK_ROWS, samples.columns);
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(BLOCK_ROWS, axes.rows);
    g_auto(EffcodeMatrix) sums = effcode_matrix_new(axes.rows, axes.columns);
    for (gsize first = 0; first < samples.rows; first += BLOCK_ROWS) {
        const gsize n = MIN(BLOCK_ROWS, samples.rows - first);
        for (gsize r = 0; r < n; r++) {
            const EffcodeTerm terms[] = {{effcode_matrix_row(samples, first + r), 1},
                                         {projection.means.data, -1}};
            effcode_add_terms(effcode_matrix_row(centred, r), terms, 2, samples.columns);
        }
        const EffcodeMatrix x = effcode_matrix_rows(centred, 0, n);
        const EffcodeMatrix y = effcode_matrix_rows(scores, 0, n);
        ec_multiply(y, x, projection.filters, EC_TRANSPOSE_B);
        ec_multiply(sums, y, x, EC_TRANSPOSE_A | EC_ACCUMULATE);
    }
    const EffcodeMatrix64 product = effcode_matrix64_from_floats(sums);
    ec_scale(product, 1 / (double)samples.rows);
    return product;
}

/* With |v| = 1 and variance = v C v, |C v - variance v|^2 is |C v|^2 - variance^2. */
static gboolean has_settled(EffcodeMatrix64 images, const double *variances, gsize n_wanted)
{
    for (gsize r = 0; r < n_wanted; r++) {
        const EffcodeMatrix64 image = effcode_matrix64_rows(images, r, 1);
        const double allowed = SETTLED * variances[r] + ROUNDING * variances[0];
        if (ec_inner(image, image) - variances[r] * variances[r] > allowed * allowed)
            return FALSE;
    }
    return TRUE;
}

/* All rows share each pass over the samples. They are also turned to the best axes within their
 * span (Rayleigh and Ritz), which parts nearly equal variances at once. */
void ec_find_principal_axes(EffcodeMatrix samples, EffcodeMatrix64 mean, EffcodeMatrix64 axes,
                            double *variances, gsize n_wanted, guint max_rounds)
{
    deflate(axes);
    for (guint round = 1;; round++) {
        g_auto(EffcodeMatrix64) images = multiply_by_covariance(axes, samples, mean);
        g_auto(EffcodeMatrix64) within = ec_product_transposed(images, axes);
        if (!ec_all_finite(within)) {
            memset(variances, 0, axes.rows * sizeof *variances);
            return;
        }
        g_auto(EffcodeMatrix64) turn = ec_eigenvectors(within, variances);
        ec_replace(&images, ec_product(turn, images));
        effcode_matrix64_copy(axes, images);
        deflate(axes);
        if (round >= max_rounds || has_settled(images, variances, n_wanted))
            break;
    }
    ec_fix_signs(axes);
}

/* Allocates the mean of G'(y) z, where y = SHARPNESS directions z. `slopes` gets that of G''(y). */
static EffcodeMatrix64 measure_pull(EffcodeMatrix white, EffcodeMatrix64 directions, double *slopes)
{
    const gsize k = directions.rows;
    const EffcodeMatrix64 pulls = effcode_matrix64_new(k, white.rows);
    g_auto(EffcodeMatrix64) sharp = effcode_matrix64_duplicate(directions);
    ec_scale(sharp, SHARPNESS);
    g_auto(EffcodeMatrix) weights = effcode_matrix64_to_floats(sharp);
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(k + 2, BLOCK);
    memset(slopes, 0, k * sizeof *slopes);
    for (gsize t = 0; t < white.columns; t += BLOCK) {
        const EffcodeMatrix z = effcode_matrix_columns(white, t, MIN(BLOCK, white.columns - t));
        const EffcodeMatrix y = {scratch.data, k, z.columns, scratch.stride};
        ec_transform(weights, z, y);
        for (gsize i = 0; i < k; i++) {
            const EcScoreRows rows = {effcode_matrix_row(y, i), effcode_matrix_row(scratch, k),
                                      effcode_matrix_row(scratch, k + 1)};
            ec_contrast_kernels()->score_cosh(rows.score, rows,
                                              ec_round_up(z.columns, EC_TILE_WIDTH));
            slopes[i] += ec_signal_kernels()->measure(rows.slope, z.columns).mean *
                         (double)z.columns / (double)white.columns;
        }
        ec_correlate(y, z, pulls);
    }
    ec_scale(pulls, 1 / (double)white.columns);
    return pulls;
}

/* Newton's step on the sphere, as in FastICA, but never uphill: that would find flat densities. */
void ec_pursue(EffcodeMatrix white, EffcodeMatrix64 directions, guint max_rounds)
{
    g_autofree double *slopes = g_new(double, directions.rows);
    deflate(directions);
    for (guint round = 0; round < max_rounds; round++) {
        g_auto(EffcodeMatrix64) before = effcode_matrix64_duplicate(directions);
        g_auto(EffcodeMatrix64) pulls = measure_pull(white, directions, slopes);
        if (!ec_all_finite(pulls))
            return;
        for (gsize i = 0; i < directions.rows; i++) {
            const EffcodeMatrix64 direction = effcode_matrix64_rows(directions, i, 1);
            const EffcodeMatrix64 pull = effcode_matrix64_rows(pulls, i, 1);
            const double along = ec_inner(pull, direction);
            ec_add_scaled(pull, -along, direction);
            ec_add_scaled(direction, -1 / fmax(SHARPNESS * slopes[i] - along, LEAST_CURVATURE),
                          pull);
        }
        deflate(directions);
        ec_add_scaled(before, -1, directions);
        if (ec_inner(before, before) < LEAST_TURN * LEAST_TURN)
            return;
    }
}
