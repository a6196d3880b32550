#include <effcode/coring.h>

#include <effcode/cumulants.h>
#include <effcode/distribution.h>
#include <math.h>

#include "stats/gamma.h"
#include "transform/fft.h"
#include "vision/patches.h"

#define N_SCALES 4
#define N_ORIENTATIONS 6
/* The sum over the orientations of cos^10: 6 (10 choose 5) / 2^10. */
#define ANGULAR_POWER (N_ORIENTATIONS * 252.0 / 1024)
#define MARGIN 16 /* mirrored pixels, which keep opposite edges apart */
/* The coring curve is a table up to REACH deviations of the noise. */
#define N_POINTS 96
#define REACH 12.0
#define N_NODES 200

void effcode_wiener_locally(EffcodeMatrix to, EffcodeMatrix from, double sigma, guint size)
{
    const gssize half = size / 2;
    for (gssize r = 0; r < (gssize)from.rows; r++) {
        for (gssize c = 0; c < (gssize)from.columns; c++) {
            double sum = 0, squares = 0;
            for (gssize y = r - half; y <= r + half; y++) {
                const float *row = effcode_matrix_row(from, ec_reflect(y, from.rows));
                for (gssize x = c - half; x <= c + half; x++) {
                    const double value = row[ec_reflect(x, from.columns)];
                    sum += value;
                    squares += value * value;
                }
            }
            const double mean = sum / size / size, variance = squares / size / size - mean * mean;
            const double kept = 1 - sigma * sigma / fmax(variance, sigma * sigma);
            effcode_matrix_row(to, r)[c] =
                (float)(mean + kept * (effcode_matrix_row(from, r)[c] - mean));
        }
    }
}

/* The prior, in deviations of the noise. Cumulants add, and the noise has no fourth. */
static EffcodeGeneralisedGaussian fit_prior(const EffcodeMoments *noisy, double noise)
{
    const double variance = fmax(noisy->central[2] / (noise * noise) - 1, 0.01);
    const double excess = effcode_moments_get_cumulant(noisy, 4) / pow(noise * noise * variance, 2);
    double low = 0.25, high = 2;
    for (int round = 0; round < 12; round++) {
        const double shape = (low + high) / 2;
        const double kurtosis =
            exp(ec_log_gamma(5 / shape) + ec_log_gamma(1 / shape) - 2 * ec_log_gamma(3 / shape));
        *(kurtosis > excess + 3 ? &low : &high) = shape;
    }
    return (EffcodeGeneralisedGaussian){
        0, sqrt(variance * exp(ec_log_gamma(1 / low) - ec_log_gamma(3 / low))), low};
}

/* What the posterior mean takes off each point. The nodes crowd at zero, where the prior peaks. */
static void tabulate_losses(float *losses, EffcodeGeneralisedGaussian prior)
{
    double weights[N_POINTS + 1] = {0}, sums[N_POINTS + 1] = {0};
    for (int node = -N_NODES; node < N_NODES; node++) {
        const double u = (node + 0.5) / N_NODES, x = 1.5 * REACH * u * u * u;
        const double mass = u * u * effcode_generalised_gaussian_density(prior, x);
        for (gsize i = 0; i <= N_POINTS; i++) {
            const double loss = REACH * (double)i / N_POINTS - x;
            const double weight = mass * exp(-loss * loss / 2);
            weights[i] += weight;
            sums[i] += weight * loss;
        }
    }
    for (gsize i = 0; i <= N_POINTS; i++)
        losses[i] = (float)(sums[i] / weights[i]);
}

/* Replaces each response by what coring takes off it. */
static void find_losses(float *band, gsize n, double noise)
{
    EffcodeMoments moments = {0};
    float losses[N_POINTS + 1];
    effcode_moments_feed(&moments, band, n);
    tabulate_losses(losses, fit_prior(&moments, noise));
    const float gain = (float)(N_POINTS / REACH / noise);
    for (gsize t = 0; t < n; t++) {
        const float place = fminf(fabsf(band[t]) * gain, N_POINTS - 0.001F);
        const gsize i = (gsize)place;
        band[t] = copysignf(losses[i] + (place - (float)i) * (losses[i + 1] - losses[i]), band[t]) *
                  (float)noise;
    }
}

/* The share of power below scale `scale`: it falls from 1 to 0 over an octave. */
static double get_low_pass(double radius, int scale)
{
    if (scale < 0)
        return 1;
    return pow(sin(G_PI_2 * CLAMP(-log2(ldexp(radius, scale + 1)), 0, 1)), 2);
}

typedef struct {
    gsize rows;
    gsize columns;
    gsize n_waves; /* rows (columns / 2 + 1) */
    const EcFft *fft;
    float *image;
    float *spectrum; /* of the noisy image */
    float *scratch;
    float *lost;   /* the spectrum of what coring takes */
    float *radial; /* [n_waves][x, y]: the band's gain to the 1/5, along each wave's direction */
    float *gains;  /* [n_waves] of the filter, which is i times this */
} Pyramid;

static void choose_scale(const Pyramid *self, int scale)
{
    const gsize n_kept = self->columns / 2 + 1;
    for (gsize i = 0; i < self->n_waves; i++) {
        const double x = (double)(i % n_kept) / (double)self->columns;
        const double y = ec_fft_frequency(i / n_kept, self->rows), radius = sqrt(x * x + y * y);
        const double power = get_low_pass(radius, scale - 1) - get_low_pass(radius, scale);
        const double gain = power > 0 ? pow(power / ANGULAR_POWER, 0.1) / radius : 0;
        self->radial[2 * i] = (float)(gain * x);
        self->radial[2 * i + 1] = (float)(gain * y);
    }
}

static void core_band(const Pyramid *self, double angle, double sigma)
{
    const float size = (float)(self->rows * self->columns);
    const float across = (float)cos(angle), down = (float)sin(angle);
    double power = 0;
    for (gsize i = 0; i < self->n_waves; i++) {
        const float root = across * self->radial[2 * i] + down * self->radial[2 * i + 1];
        const float gain = self->gains[i] = root * root * root * root * root;
        self->scratch[2 * i] = -gain / size * self->spectrum[2 * i + 1];
        self->scratch[2 * i + 1] = gain / size * self->spectrum[2 * i];
        power += gain * gain;
    }
    ec_fft_inverse(self->fft, self->scratch, self->image);
    find_losses(self->image, self->rows * self->columns,
                sigma * sqrt(power / (double)self->n_waves));
    ec_fft_forward(self->fft, self->image, self->scratch);
    for (gsize i = 0; i < self->n_waves; i++) {
        self->lost[2 * i] += self->gains[i] / size * self->scratch[2 * i + 1];
        self->lost[2 * i + 1] -= self->gains[i] / size * self->scratch[2 * i];
    }
}

/* The filters' powers sum to 1, so each puts its band's loss back into the image. */
void effcode_core_steerable(EffcodeMatrix to, EffcodeMatrix from, double sigma)
{
    const gsize rows = ec_fft_near_size((double)from.rows + 2 * MARGIN, 2);
    const gsize columns = ec_fft_near_size((double)from.columns + 2 * MARGIN, 2);
    const gsize n_waves = rows * (columns / 2 + 1);
    g_auto(EffcodeMatrix) store = effcode_matrix_new(6, 2 * n_waves);
    const Pyramid self = {rows,
                          columns,
                          n_waves,
                          ec_fft_get_real_plane(rows, columns),
                          effcode_matrix_row(store, 0),
                          effcode_matrix_row(store, 1),
                          effcode_matrix_row(store, 2),
                          effcode_matrix_row(store, 3),
                          effcode_matrix_row(store, 4),
                          effcode_matrix_row(store, 5)};
    for (gsize r = 0; r < rows; r++) {
        const float *row = effcode_matrix_row(from, ec_reflect((gssize)r - MARGIN, from.rows));
        for (gsize c = 0; c < columns; c++)
            self.image[r * columns + c] = row[ec_reflect((gssize)c - MARGIN, from.columns)];
    }
    ec_fft_forward(self.fft, self.image, self.spectrum);
    for (int scale = 0; scale < N_SCALES; scale++) {
        choose_scale(&self, scale);
        for (int k = 0; k < N_ORIENTATIONS; k++)
            core_band(&self, G_PI * k / N_ORIENTATIONS, sigma);
    }
    ec_fft_inverse(self.fft, self.lost, self.image);
    for (gsize r = 0; r < to.rows; r++)
        for (gsize c = 0; c < to.columns; c++)
            effcode_matrix_row(to, r)[c] =
                effcode_matrix_row(from, r)[c] - self.image[(r + MARGIN) * columns + c + MARGIN];
}
