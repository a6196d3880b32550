#include <effcode/cumulants.h>

#include <math.h>

#include "kernels/tally.h"

#define BLOCK 4096

G_STATIC_ASSERT(EC_N_POWERS == EFFCODE_MAX_ORDER);

/* Turns the means of x^k into those of (x + shift)^k, by Pascal's triangle. */
static void shift_powers(double powers[EFFCODE_MAX_ORDER + 1], double shift)
{
    for (guint pass = 0; pass < EFFCODE_MAX_ORDER; pass++) {
        for (guint k = EFFCODE_MAX_ORDER; k > pass; k--)
            powers[k] += shift * powers[k - 1];
    }
}

void effcode_moments_merge(EffcodeMoments *self, const EffcodeMoments *other)
{
    if (!(other->weight > 0))
        return;
    const double share = other->weight / (self->weight + other->weight);
    const double gap = other->mean - self->mean;
    EffcodeMoments added = *other;
    self->central[0] = added.central[0] = 1;
    self->central[1] = added.central[1] = 0;
    shift_powers(self->central, -share * gap);
    shift_powers(added.central, (1 - share) * gap);
    for (guint k = 2; k <= EFFCODE_MAX_ORDER; k++)
        self->central[k] = (1 - share) * self->central[k] + share * added.central[k];
    self->central[1] = 0;
    self->mean = share < 1 ? self->mean + share * gap : other->mean;
    self->weight += other->weight;
}

void effcode_moments_feed(EffcodeMoments *self, const float *samples, gsize n)
{
    for (gsize first = 0; first < n; first += BLOCK) {
        const gsize count = MIN(n - first, BLOCK);
        EffcodeMoments block = {.weight = (double)count, .central = {1}};
        ec_tally_kernels()->sum_powers(samples + first, samples[first], block.central + 1, count);
        for (guint k = 1; k <= EFFCODE_MAX_ORDER; k++)
            block.central[k] /= block.weight;
        block.mean = samples[first] + block.central[1];
        shift_powers(block.central, -block.central[1]);
        effcode_moments_merge(self, &block);
    }
}

double effcode_moments_get_cumulant(const EffcodeMoments *self, guint order)
{
    g_return_val_if_fail(order >= 1 && order <= EFFCODE_MAX_ORDER, NAN);
    const double *m = self->central;
    switch (order) {
    case 1:
        return self->mean;
    case 4:
        return m[4] - 3 * m[2] * m[2];
    case 5:
        return m[5] - 10 * m[3] * m[2];
    case 6:
        return m[6] - 15 * m[4] * m[2] - 10 * m[3] * m[3] + 30 * m[2] * m[2] * m[2];
    default:
        return m[order];
    }
}

static double standardise(const EffcodeMoments *self, guint order)
{
    const double unit = pow(self->central[2], order / 2.0);
    return unit > 0 ? effcode_moments_get_cumulant(self, order) / unit : NAN;
}

double effcode_moments_get_skewness(const EffcodeMoments *self)
{
    return standardise(self, 3);
}

double effcode_moments_get_excess_kurtosis(const EffcodeMoments *self)
{
    return standardise(self, 4);
}

double effcode_edgeworth_density(double z, double skewness, double excess_kurtosis)
{
    double hermite[7] = {1, z};
    for (guint k = 1; k < 6; k++)
        hermite[k + 1] = z * hermite[k] - k * hermite[k - 1];
    const double series = 1 + skewness / 6 * hermite[3] + excess_kurtosis / 24 * hermite[4] +
                          skewness * skewness / 72 * hermite[6];
    return series * exp(-z * z / 2) / sqrt(2 * G_PI);
}

double effcode_edgeworth_negentropy(double skewness, double excess_kurtosis)
{
    return (skewness * skewness / 12 + excess_kurtosis * excess_kurtosis / 48) / G_LN2;
}
