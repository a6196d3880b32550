#include "support/matrices.h"

#include <math.h>

#include "linear/algebra.h"
#include "support/scenes.h"

EffcodeMatrix64 test_random_matrix(gsize rows, gsize columns, guint32 seed)
{
    g_auto(EffcodeMatrix) noise = test_noise(rows, columns, 1, seed);
    return effcode_matrix64_from_floats(noise);
}

EffcodeMatrix64 test_random_covariance(gsize size, gsize rank, guint32 seed)
{
    g_auto(EffcodeMatrix64) factor = test_random_matrix(size, rank, seed);
    return ec_product_transposed(factor, factor);
}

static double covariance_of_rows(const float *later, const float *earlier, gsize n, double decay)
{
    double weight = 0, mean_later = 0, mean_earlier = 0, sum = 0;

    for (gsize t = 0; t < n; t++) {
        weight = decay * weight + 1;
        mean_later = decay * mean_later + later[t];
        mean_earlier = decay * mean_earlier + earlier[t];
    }
    for (gsize t = 0; t < n; t++)
        sum = decay * sum + (later[t] - mean_later / weight) * (earlier[t] - mean_earlier / weight);
    return sum / weight;
}

EffcodeMatrix64 test_covariance(EffcodeMatrix signal, gsize lag, double memory)
{
    const EffcodeMatrix64 covariance = effcode_matrix64_new(signal.rows, signal.rows);

    for (gsize r = 0; r < signal.rows; r++)
        for (gsize c = 0; c < signal.rows; c++)
            EC_AT(covariance, r, c) = covariance_of_rows(effcode_matrix_row(signal, r) + lag,
                                                         effcode_matrix_row(signal, c),
                                                         signal.columns - lag, exp(-1 / memory));
    return covariance;
}

double test_distance(EffcodeMatrix64 a, EffcodeMatrix64 b)
{
    double largest = 0;

    g_assert_true(a.rows == b.rows && a.columns == b.columns);
    for (gsize r = 0; r < a.rows; r++) {
        for (gsize c = 0; c < a.columns; c++) {
            const double difference = fabs(EC_AT(a, r, c) - EC_AT(b, r, c));
            largest = isnan(difference) ? INFINITY : fmax(largest, difference);
        }
    }
    return largest;
}

double test_distance_from_identity(EffcodeMatrix64 square, double value)
{
    g_auto(EffcodeMatrix64) identity = effcode_matrix64_identity(square.rows);
    ec_scale(identity, value);
    return test_distance(square, identity);
}

double test_isolation(EffcodeMatrix64 gains)
{
    g_autofree gboolean *taken = g_new0(gboolean, gains.columns);
    double worst = INFINITY;

    for (gsize r = 0; r < gains.rows; r++) {
        const double *row = effcode_matrix64_row(gains, r);
        gsize strongest = 0;
        double rest = 0;
        for (gsize c = 0; c < gains.columns; c++)
            strongest = fabs(row[c]) > fabs(row[strongest]) ? c : strongest;
        for (gsize c = 0; c < gains.columns; c++)
            rest += c == strongest ? 0 : row[c] * row[c];
        const double isolation = 10 * log10(row[strongest] * row[strongest] / rest);
        if (taken[strongest] || isnan(isolation))
            return -INFINITY;
        taken[strongest] = TRUE;
        worst = fmin(worst, isolation);
    }
    return worst;
}
