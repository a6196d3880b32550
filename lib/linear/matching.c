#include <effcode/matching.h>

#include <math.h>

#include "linear/algebra.h"
#include "linear/assignment.h"

/* Jacobi's method settles in a handful. */
#define MAX_SWEEPS 20

EffcodeMatrix64 effcode_match(EffcodeMatrix64 similarity)
{
    const EffcodeMatrix64 match = effcode_matrix64_new(similarity.rows, similarity.columns);
    g_auto(EffcodeMatrix) scores = effcode_matrix64_to_floats(similarity);
    g_autofree guint *chosen = g_new(guint, similarity.rows);

    for (gsize i = 0; i < scores.rows * scores.stride; i++)
        scores.data[i] = fabsf(scores.data[i]);
    ec_assign(scores, chosen);
    for (gsize r = 0; r < match.rows; r++) {
        if (chosen[r] != EC_UNASSIGNED)
            EC_AT(match, r, chosen[r]) = EC_AT(similarity, r, chosen[r]) < 0 ? -1 : 1;
    }
    return match;
}

EffcodeMatrix64 effcode_match_subspace(EffcodeMatrix64 similarity, const double *costs,
                                       double tolerance)
{
    g_return_val_if_fail(similarity.rows <= similarity.columns, (EffcodeMatrix64){0});

    /* With P the projection on what was there before, the merit is
     * -costs^(1/2) (I - tolerance / (1 + tolerance) P) costs^(1/2). */
    g_auto(EffcodeMatrix64) before = ec_orthonormalised(similarity);
    g_auto(EffcodeMatrix64) weighted = ec_transposed(before);
    for (gsize i = 0; i < weighted.rows; i++)
        ec_scale(effcode_matrix64_rows(weighted, i, 1),
                 sqrt(costs[i] * tolerance / (1 + tolerance)));
    g_auto(EffcodeMatrix64) merit = ec_product_transposed(weighted, weighted);
    for (gsize i = 0; i < merit.rows; i++)
        EC_AT(merit, i, i) -= costs[i];

    g_autofree double *merits = g_new(double, merit.rows);
    g_auto(EffcodeMatrix64) axes = ec_eigenvectors(merit, merits);
    const EffcodeMatrix64 kept = effcode_matrix64_rows(axes, 0, similarity.rows);
    g_auto(EffcodeMatrix64) likeness = ec_product_transposed(similarity, kept);
    g_auto(EffcodeMatrix64) procrustes = ec_orthonormalised(likeness);
    return ec_product(procrustes, kept);
}

/* Turns two rows so that they share no cost and the first has less, unless the two costs would then
 * be within `tolerance`. Returns whether they moved. */
static gboolean order_pair(double *first, double *second, const double *costs, gsize n,
                           double tolerance)
{
    double of_first = 0, of_second = 0, shared = 0;
    for (gsize k = 0; k < n; k++) {
        of_first += costs[k] * first[k] * first[k];
        of_second += costs[k] * second[k] * second[k];
        shared += costs[k] * first[k] * second[k];
    }
    const double sum = of_first + of_second, gap = hypot(of_second - of_first, 2 * shared);
    if (sum + gap <= (1 + tolerance) * (sum - gap))
        return FALSE;

    const double angle = atan2(-2 * shared, of_second - of_first) / 2;
    const double cosine = cos(angle), sine = sin(angle);
    for (gsize k = 0; k < n; k++) {
        const double turned = cosine * first[k] + sine * second[k];
        second[k] = cosine * second[k] - sine * first[k];
        first[k] = turned;
    }
    return fabs(angle) > 1e-4;
}

EffcodeMatrix64 effcode_match_in_order(EffcodeMatrix64 similarity, const double *costs,
                                       double tolerance)
{
    const EffcodeMatrix64 match = effcode_match_subspace(similarity, costs, tolerance);
    gboolean moved = TRUE;
    for (guint sweep = 0; sweep < MAX_SWEEPS && moved; sweep++) {
        moved = FALSE;
        for (gsize i = 0; i < match.rows; i++)
            for (gsize j = i + 1; j < match.rows; j++)
                moved |= order_pair(&EC_AT(match, i, 0), &EC_AT(match, j, 0), costs, match.columns,
                                    tolerance);
    }
    for (gsize r = 0; r < match.rows; r++) {
        const EffcodeMatrix64 row = effcode_matrix64_rows(match, r, 1);
        if (ec_inner(row, effcode_matrix64_rows(similarity, r, 1)) < 0)
            ec_scale(row, -1);
    }
    return match;
}
