#include "support/scores.h"

#include <math.h>

#define LEAST_SHARE 1e-15

double test_si_sdr(const float *reference, const float *estimate, gsize n_frames)
{
    double product = 0;
    double reference_energy = 0;
    double estimate_energy = 0;
    for (gsize t = 0; t < n_frames; t++) {
        product += (double)reference[t] * estimate[t];
        reference_energy += (double)reference[t] * reference[t];
        estimate_energy += (double)estimate[t] * estimate[t];
    }
    /* fmax() also turns the NaN of a silent signal into the worst score. */
    const double share =
        fmin(fmax(product * product / (reference_energy * estimate_energy), LEAST_SHARE),
             1 - LEAST_SHARE);
    return 10 * log10(share / (1 - share));
}

/* Tries every way to give the references from `first` on a row that is not `taken`. */
static double assign(EffcodeMatrix scores, gsize first, guint32 taken, guint *rows)
{
    double best = first < scores.rows ? -INFINITY : 0;
    for (guint row = 0; first < scores.rows && row < scores.columns; row++) {
        guint trial[32] = {0};
        if (taken & 1U << row)
            continue;
        trial[first] = row;
        const double total = effcode_matrix_row(scores, first)[row] +
                             assign(scores, first + 1, taken | 1U << row, trial);
        for (gsize i = first; i < scores.rows && total > best; i++)
            rows[i] = trial[i];
        best = fmax(best, total);
    }
    return best;
}

double test_best_si_sdr(EffcodeMatrix references, EffcodeMatrix estimates, guint *rows)
{
    g_assert_cmpuint(references.columns, ==, estimates.columns);
    g_assert_cmpuint(references.rows, <=, estimates.rows);
    g_assert_cmpuint(estimates.rows, <=, 8);

    guint unwanted[32];
    g_auto(EffcodeMatrix) scores = effcode_matrix_new(references.rows, estimates.rows);
    for (gsize r = 0; r < references.rows; r++) {
        for (gsize e = 0; e < estimates.rows; e++)
            effcode_matrix_row(scores, r)[e] =
                (float)test_si_sdr(effcode_matrix_row(references, r),
                                   effcode_matrix_row(estimates, e), references.columns);
    }
    return assign(scores, 0, 0, rows != NULL ? rows : unwanted) / (double)references.rows;
}

double test_max_difference(EffcodeMatrix a, EffcodeMatrix b)
{
    g_assert_cmpuint(a.rows, ==, b.rows);
    g_assert_cmpuint(a.columns, ==, b.columns);

    double largest = 0;
    for (gsize row = 0; row < a.rows; row++) {
        for (gsize t = 0; t < a.columns; t++) {
            const double difference =
                fabs((double)effcode_matrix_row(a, row)[t] - effcode_matrix_row(b, row)[t]);
            largest = isfinite(difference) ? MAX(largest, difference) : INFINITY;
        }
    }
    return largest;
}

double test_peak(EffcodeMatrix signal)
{
    g_auto(EffcodeMatrix) silence = effcode_matrix_new(signal.rows, signal.columns);
    return test_max_difference(signal, silence);
}
