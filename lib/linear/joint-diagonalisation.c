/* Both criteria go by Jacobi sweeps: each pair of rows in turn takes the 2 by 2 transform that is
 * best for it, which has a closed form. */
#include <effcode/joint-diagonalisation.h>

#include <math.h>

#include "core/memory.h"
#include "core/subnormals.h"
#include "kernels/contrast.h"
#include "linear/algebra.h"
#include "stats/products.h"

/* Sums of floats that differ by less than this share are taken for equal. */
#define PRECISION 1e-5

typedef struct {
    EffcodeJointParams params;
    EffcodeMatrix64 demixing;
    /* [n * n, n_matrices]: B C B^T, of which the upper half is kept up. Padded with zeros to whole
     * tiles. */
    EffcodeMatrix matrices;
    EffcodeMatrix weights; /* [1, n_matrices], summing to 1 */
} Problem;

typedef struct {
    double at[2][2];
    double gain; /* how much the criterion falls, to second order */
} Step;

EffcodeJointParams effcode_joint_defaults(void)
{
    return (EffcodeJointParams){
        .criterion = EFFCODE_JOINT_SQUARES, .max_sweeps = 100, .tolerance = 1e-10, .floor = 1e-6};
}

static float *element(const Problem *problem, gsize r, gsize c)
{
    return effcode_matrix_row(problem->matrices, MIN(r, c) * problem->demixing.rows + MAX(r, c));
}

static EffcodeMatrix transform_all(EffcodeMatrix64 demixing, EffcodeMatrix matrices)
{
    const gsize n = demixing.rows;
    g_auto(EffcodeMatrix) weights = effcode_matrix64_to_floats(demixing);
    g_auto(EffcodeMatrix) column = effcode_matrix_new(n, matrices.columns);
    const EffcodeMatrix padded =
        effcode_matrix_new(n * n, ec_round_up(matrices.columns, EC_TILE_WIDTH));
    const EffcodeMatrix result = effcode_matrix_columns(padded, 0, matrices.columns);

    for (gsize r = 0; r < n; r++)
        ec_transform(weights, effcode_matrix_rows(matrices, r * n, n),
                     effcode_matrix_rows(result, r * n, n));
    for (gsize c = 0; c < n; c++) {
        effcode_matrix_copy(column, ec_every_nth_row(result, c, n));
        ec_transform(weights, column, ec_every_nth_row(result, c, n));
    }
    return padded;
}

static EffcodeMatrix normalised_weights(const float *weights, gsize n_matrices)
{
    const EffcodeMatrix result = effcode_matrix_new(1, ec_round_up(n_matrices, EC_TILE_WIDTH));
    double total = 0;

    for (gsize k = 0; k < n_matrices; k++)
        total += weights ? weights[k] : 1;
    for (gsize k = 0; k < n_matrices; k++)
        result.data[k] = (float)((weights ? weights[k] : 1) / total);
    return result;
}

/* Turning by an angle turns each v = (pp - qq, 2 pq) by twice that. The best one lays their
 * principal axis along the first coordinate. */
static Step squares_step(const Problem *problem, EcPairRows rows)
{
    const EcPairSum spread =
        ec_contrast_kernels()->sum_spread(rows, problem->weights.data, problem->weights.columns);
    const double along = (double)spread.pp - spread.qq, across = 2.0 * spread.pq;
    const double angle = atan2(across, along) / 4;

    return (Step){{{cos(angle), sin(angle)}, {-sin(angle), cos(angle)}},
                  (hypot(along, across) - along) / 4};
}

/* With the variances held, the likelihood is greatest where T = [[1, -a], [-b, 1]] diagonalises
 * both weighted sums M:  M.pq (1 + a b) = a M.qq + b M.pp.  That is linear in (u, v) = (a, b) / k,
 * where k = 1 + a b = 1 + k^2 u v. */
static Step likelihood_step(const Problem *problem, EcPairRows rows)
{
    EcPairSum sums[2];
    ec_contrast_kernels()->sum_relative(rows, problem->weights.data, (float)problem->params.floor,
                                        problem->weights.columns, sums);
    const EcPairSum p = sums[0], q = sums[1];

    const double determinant = (double)p.qq * q.pp - (double)p.pp * q.qq;
    if (!(fabs(determinant) > PRECISION * p.qq * q.pp))
        return (Step){0};
    const double u = ((double)p.pq * q.pp - (double)p.pp * q.pq) / determinant;
    const double v = ((double)p.qq * q.pq - (double)p.pq * q.qq) / determinant;
    if (!(1 - 4 * u * v > PRECISION))
        return (Step){0};
    const double k = 2 / (1 + sqrt(1 - 4 * u * v));
    return (Step){{{1, -k * u}, {-k * v, 1}}, fabs(u * p.pq + v * q.pq)};
}

/* Takes the step on rows p and q of B, and returns it as scaled to keep them of unit length. */
static EcPairTransform move_rows(EffcodeMatrix64 demixing, gsize p, gsize q, Step step)
{
    const gsize rows[2] = {p, q};
    EcPairTransform taken;

    for (gsize c = 0; c < demixing.columns; c++) {
        const double old_p = EC_AT(demixing, p, c), old_q = EC_AT(demixing, q, c);
        for (gsize i = 0; i < 2; i++)
            EC_AT(demixing, rows[i], c) = step.at[i][0] * old_p + step.at[i][1] * old_q;
    }
    for (gsize i = 0; i < 2; i++) {
        const EffcodeMatrix64 row = effcode_matrix64_rows(demixing, rows[i], 1);
        const double scale = 1 / sqrt(ec_inner(row, row));
        ec_scale(row, scale);
        for (gsize j = 0; j < 2; j++)
            taken.at[i][j] = (float)(scale * step.at[i][j]);
    }
    return taken;
}

static gboolean improve_pair(const Problem *problem, gsize p, gsize q)
{
    const EcContrastKernels *kernels = ec_contrast_kernels();
    const gsize n_matrices = problem->matrices.columns;
    const EcPairRows rows = {element(problem, p, p), element(problem, p, q),
                             element(problem, q, q)};
    const Step step = problem->params.criterion == EFFCODE_JOINT_LIKELIHOOD
                          ? likelihood_step(problem, rows)
                          : squares_step(problem, rows);
    if (!isfinite(step.gain) || step.gain <= fmax(problem->params.tolerance, 0))
        return FALSE;

    const EcPairTransform transform = move_rows(problem->demixing, p, q, step);
    kernels->mix_both_sides(transform, rows, n_matrices);
    for (gsize r = 0; r < problem->demixing.rows; r++) {
        if (r != p && r != q)
            kernels->mix(transform, element(problem, r, p), element(problem, r, q), n_matrices);
    }
    return TRUE;
}

gboolean effcode_diagonalise_jointly(const EffcodeJointParams *params, EffcodeMatrix matrices,
                                     const float *weights, EffcodeMatrix64 demixing)
{
    const gsize n = demixing.rows;
    g_return_val_if_fail(demixing.columns == n && matrices.rows == n * n, FALSE);

    ec_normalise_rows(demixing);
    if (n < 2 || matrices.columns == 0)
        return TRUE;

    const EcFloatMode mode = ec_flush_subnormals();
    Problem problem = {.params = params ? *params : effcode_joint_defaults(),
                       .demixing = demixing,
                       .matrices = transform_all(demixing, matrices),
                       .weights = normalised_weights(weights, matrices.columns)};
    gboolean moved = TRUE;
    for (guint sweep = 0; sweep < problem.params.max_sweeps && moved; sweep++) {
        moved = FALSE;
        for (gsize p = 0; p < n; p++)
            for (gsize q = p + 1; q < n; q++)
                moved |= improve_pair(&problem, p, q);
    }
    effcode_matrix_clear(&problem.matrices);
    effcode_matrix_clear(&problem.weights);
    ec_float_mode_set(mode);
    return !moved;
}
