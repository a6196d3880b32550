#include <effcode/joint.h>

#include <effcode/histogram.h>
#include <math.h>

#include "stats/binning.h"

struct EffcodeJoint {
    gsize n_bins;
    double reach;
    double *weights; /* [n_bins + 2, n_bins + 2], with margins for what falls outside */
    double total;
    double sums[EC_N_PAIR_SUMS];
};

EffcodeJoint *effcode_joint_new(gsize n_bins, double reach)
{
    g_return_val_if_fail(n_bins > 0 && n_bins <= EFFCODE_MAX_JOINT_BINS && reach > 0, NULL);
    EffcodeJoint *self = g_new(EffcodeJoint, 1);
    *self = (EffcodeJoint){
        .n_bins = n_bins, .reach = reach, .weights = g_new0(double, (n_bins + 2) * (n_bins + 2))};
    return self;
}

void effcode_joint_free(EffcodeJoint *self)
{
    g_free(self->weights);
    g_free(self);
}

void effcode_joint_feed(EffcodeJoint *self, const float *a, const float *b, gsize n, double weight)
{
    const EcTallyKernels *kernels = ec_tally_kernels();
    const EcBinning binning = ec_binning_with_margins(-self->reach, self->reach, self->n_bins);
    for (gsize first = 0; first < n; first += EC_BINNING_BLOCK) {
        const gsize count = MIN(n - first, EC_BINNING_BLOCK);
        guint32 bins[EC_BINNING_BLOCK];
        kernels->locate(bins, b + first, binning, 0, count);
        kernels->locate(bins, a + first, binning, self->n_bins + 2, count);
        /* Neighbours often share a bin, so four far-apart runs take turns. */
        const gsize run = count / 4;
        for (gsize i = 0; i < run; i++) {
            for (gsize k = 0; k < 4; k++)
                self->weights[bins[i + k * run]] += weight;
        }
        for (gsize i = 4 * run; i < count; i++)
            self->weights[bins[i]] += weight;

        float sums[EC_N_PAIR_SUMS];
        kernels->sum_pairs(a + first, b + first, sums, count);
        for (gsize k = 0; k < EC_N_PAIR_SUMS; k++)
            self->sums[k] += weight * sums[k];
    }
    self->total += weight * (double)n;
}

void effcode_joint_forget(EffcodeJoint *self, double factor)
{
    ec_scale_weights(self->weights, factor, (self->n_bins + 2) * (self->n_bins + 2));
    ec_scale_weights(self->sums, factor, EC_N_PAIR_SUMS);
    self->total *= factor;
}

EffcodeMatrix64 effcode_joint_get(const EffcodeJoint *self, EffcodeJointView view)
{
    const gsize n = self->n_bins;
    const EffcodeMatrix64 inside = {self->weights + (n + 2) + 1, n, n, n + 2};
    double of_a[EFFCODE_MAX_JOINT_BINS] = {0}, of_b[EFFCODE_MAX_JOINT_BINS] = {0};
    for (gsize b = 0; b < n; b++) {
        for (gsize a = 0; a < n; a++) {
            of_a[a] += effcode_matrix64_row(inside, b)[a];
            of_b[b] += effcode_matrix64_row(inside, b)[a];
        }
    }
    const double total = ec_sum_weights(of_a, n);
    const EffcodeMatrix64 result = effcode_matrix64_new(n, n);
    for (gsize b = 0; b < n; b++) {
        for (gsize a = 0; a < n; a++) {
            const double whole = view == EFFCODE_JOINT_CONDITIONAL ? of_a[a] : total;
            const double part = view == EFFCODE_JOINT_INDEPENDENT
                                    ? of_a[a] / total * of_b[b]
                                    : effcode_matrix64_row(inside, b)[a];
            effcode_matrix64_row(result, b)[a] = whole > 0 ? part / whole : 0;
        }
    }
    return result;
}

/* The ring's inner edge is soft, over one unit, so that the square bins favour no angle. */
static double measure_star(const EffcodeJoint *self, EffcodeMatrix64 shares)
{
    const double width = 2 * self->reach / (double)self->n_bins;
    double sum = 0, total = 0;
    for (gsize b = 0; b < shares.rows; b++) {
        for (gsize a = 0; a < shares.columns; a++) {
            const double x = ((double)a + 0.5) * width - self->reach;
            const double y = ((double)b + 0.5) * width - self->reach;
            const double square = x * x + y * y, radius = sqrt(square);
            if (radius <= 0.5 || radius > self->reach)
                continue;
            const double weight = effcode_matrix64_row(shares, b)[a] * MIN(radius - 0.5, 1);
            sum += weight * (1 - 8 * x * x * y * y / (square * square));
            total += weight;
        }
    }
    return total > 0 ? sum / total : NAN;
}

/* From the sums of a, of b and of their product, which lie side by side. */
static double correlate(const EffcodeJoint *self, const double *sums)
{
    const double mean_a = sums[0] / self->total, mean_b = sums[1] / self->total;
    const double variance_a = self->sums[EC_SUM_SQUARES] / self->total - mean_a * mean_a;
    const double variance_b = self->sums[EC_SUM_SQUARES + 1] / self->total - mean_b * mean_b;
    /* Less than this is the rounding of floats. */
    if (!(fmin(variance_a, variance_b) > 1e-5))
        return NAN;
    return CLAMP((sums[2] / self->total - mean_a * mean_b) / sqrt(variance_a * variance_b), -1, 1);
}

EffcodeDependence effcode_joint_get_dependence(const EffcodeJoint *self)
{
    g_auto(EffcodeMatrix64) measured = effcode_joint_get(self, EFFCODE_JOINT_MEASURED);
    g_auto(EffcodeMatrix64) independent = effcode_joint_get(self, EFFCODE_JOINT_INDEPENDENT);
    const gsize n = self->n_bins * self->n_bins;
    return (EffcodeDependence){
        .correlation = correlate(self, self->sums + EC_SUM_VALUES),
        .magnitude_correlation = correlate(self, self->sums + EC_SUM_MAGNITUDES),
        .mutual_information =
            self->total > 0 ? effcode_kl_divergence(measured.data, independent.data, n) : NAN,
        .star = measure_star(self, measured),
        .star_if_independent = measure_star(self, independent),
    };
}
