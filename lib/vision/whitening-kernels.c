#include "vision/whitening-kernels.h"

#include <effcode/covariance.h>
#include <math.h>

#include "core/pages.h"
#include "linear/algebra.h"
#include "stats/plane-spectrum.h"
#include "transform/fft.h"
#include "vision/patches.h"
#include "vision/wide-filter.h"

#define RETINA_GRID (EC_MAX_KERNEL_SIZE + 1)
#define SPECTRUM_GRID 64
#define ZCA_SIZE EC_EXACT_KERNEL_SIZE
#define WINDOWS_A_FRAME 4
#define PATCHES_A_FRAME 64
/* Chance puts the estimates of pure noise up to this many times above its true power. */
#define NOISE_MARGIN 2.0

/* Takes the mean off, and scales to unit norm. Empty if nothing is left. */
static EffcodeMatrix finish_kernel(EffcodeMatrix64 kernel)
{
    double mean = 0;
    for (gsize i = 0; i < kernel.rows * kernel.columns; i++)
        mean += EC_AT(kernel, i / kernel.columns, i % kernel.columns);
    for (gsize i = 0; i < kernel.rows * kernel.columns; i++)
        EC_AT(kernel, i / kernel.columns, i % kernel.columns) -=
            mean / (double)(kernel.rows * kernel.columns);
    const double norm = sqrt(ec_inner(kernel, kernel));
    if (!(norm > 0))
        return (EffcodeMatrix){0};
    ec_scale(kernel, 1 / norm);
    return effcode_matrix64_to_floats(kernel);
}

/* `gains` is [n, n] for an even n, in the order of a transform. The kernel is [n - 1, n - 1]. */
static EffcodeMatrix kernel_from_gains(EffcodeMatrix64 gains)
{
    const gsize n = gains.rows;
    g_auto(EffcodeMatrix) planes = effcode_matrix_new(2, 2 * n * n);
    float *taps = effcode_matrix_row(planes, 1);
    for (gsize i = 1; i < n * n; i++)
        planes.data[2 * i] = (float)EC_AT(gains, i / n, i % n);
    ec_fft_inverse(ec_fft_get_plane(n, n), planes.data, taps);

    g_auto(EffcodeMatrix64) kernel = effcode_matrix64_new(n - 1, n - 1);
    for (gsize y = 0; y < n - 1; y++) {
        for (gsize x = 0; x < n - 1; x++)
            EC_AT(kernel, y, x) = taps[2 * ((y + n / 2 + 1) % n * n + (x + n / 2 + 1) % n)];
    }
    return finish_kernel(kernel);
}

EffcodeMatrix ec_retina_kernel(double cutoff)
{
    g_auto(EffcodeMatrix64) gains = effcode_matrix64_new(RETINA_GRID, RETINA_GRID);
    for (gsize y = 0; y < RETINA_GRID; y++) {
        for (gsize x = 0; x < RETINA_GRID; x++) {
            const double down = ec_fft_frequency(y, RETINA_GRID);
            const double along = ec_fft_frequency(x, RETINA_GRID);
            const double square = down * down + along * along;
            const double ratio = square / (cutoff * cutoff);
            EC_AT(gains, y, x) = sqrt(square) * exp(-ratio * ratio);
        }
    }
    return kernel_from_gains(gains);
}

struct EcKernelLearner {
    GRand *rand;
    EcPlaneSpectrum *spectrum;     /* for the adaptive method */
    EffcodeCovariance *covariance; /* for ZCA */
    EffcodeMatrix64 aside;         /* the power spectrum or the covariance */
    double noise_power;
};

EcKernelLearner *ec_kernel_learner_new(EffcodeVideoWhitenerMethod method, guint32 seed)
{
    EcKernelLearner *self = g_new0(EcKernelLearner, 1);
    self->rand = g_rand_new_with_seed(seed);
    if (method == EFFCODE_VIDEO_WHITENER_ADAPTIVE)
        self->spectrum = ec_plane_spectrum_new(SPECTRUM_GRID, SPECTRUM_GRID, EC_HANN_TAPER);
    else
        self->covariance = effcode_covariance_new(NULL, ZCA_SIZE * ZCA_SIZE, NULL);
    return self;
}

void ec_kernel_learner_free(EcKernelLearner *self)
{
    g_rand_free(self->rand);
    g_clear_pointer(&self->spectrum, ec_plane_spectrum_free);
    g_clear_pointer(&self->covariance, effcode_covariance_free);
    effcode_matrix64_clear(&self->aside);
    g_free(self);
}

void ec_kernel_learner_observe(EcKernelLearner *self, const EffcodeFeature *luma, double retention,
                               guint effort)
{
    const guint size = self->spectrum != NULL ? SPECTRUM_GRID : ZCA_SIZE;
    const gsize count = effort * (self->spectrum != NULL ? WINDOWS_A_FRAME : PATCHES_A_FRAME);
    g_auto(EffcodeMatrix) patches = ec_matrix_reserve(count, size * size);
    ec_sample_patches(patches, luma, size, self->rand);
    if (self->spectrum != NULL) {
        ec_plane_spectrum_forget(self->spectrum, retention);
        ec_plane_spectrum_feed(self->spectrum, patches);
    } else {
        ec_remove_means(patches);
        effcode_covariance_forget(self->covariance, retention);
        effcode_covariance_feed_rows(self->covariance, patches);
    }
}

void ec_kernel_learner_set_aside(EcKernelLearner *self, double noise)
{
    ec_replace(&self->aside, self->spectrum != NULL ? ec_plane_spectrum_get(self->spectrum)
                                                    : effcode_covariance_get(self->covariance));
    self->noise_power = noise * noise;
}

/* The inverse of the amplitude, times the Wiener filter's share of signal. */
static double get_gain(double power, double noise_power)
{
    const double floor = NOISE_MARGIN * noise_power;
    return power > floor ? (1 - floor / power) / sqrt(power) : 0;
}

static EffcodeMatrix solve_zca(EffcodeMatrix64 covariance, double noise_power)
{
    double powers[ZCA_SIZE * ZCA_SIZE];
    const gsize n = G_N_ELEMENTS(powers);
    g_auto(EffcodeMatrix64) directions = ec_eigenvectors(covariance, powers);
    g_auto(EffcodeMatrix64) weights = effcode_matrix64_new(1, n);
    for (gsize k = 0; k < n; k++)
        weights.data[k] = get_gain(powers[k], noise_power) * EC_AT(directions, k, n / 2);
    g_auto(EffcodeMatrix64) middle = ec_product(weights, directions);

    /* The statistics are those of any place, so the filter is the same when turned half round. */
    for (gsize i = 0; i < n / 2; i++)
        middle.data[i] = middle.data[n - 1 - i] = (middle.data[i] + middle.data[n - 1 - i]) / 2;
    return finish_kernel((EffcodeMatrix64){middle.data, ZCA_SIZE, ZCA_SIZE, ZCA_SIZE});
}

EffcodeMatrix ec_kernel_learner_solve(const EcKernelLearner *self)
{
    if (self->spectrum == NULL)
        return solve_zca(self->aside, self->noise_power);
    g_auto(EffcodeMatrix64) gains = effcode_matrix64_new(SPECTRUM_GRID, SPECTRUM_GRID);
    for (gsize y = 0; y < SPECTRUM_GRID; y++) {
        for (gsize x = 0; x < SPECTRUM_GRID; x++)
            EC_AT(gains, y, x) = get_gain(EC_AT(self->aside, y, x), self->noise_power);
    }
    return kernel_from_gains(gains);
}
