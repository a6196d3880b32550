/* The samplers and the estimators, against closed forms. */
#include <effcode/distribution.h>
#include <effcode/joint.h>
#include <effcode/random.h>
#include <effcode/spectrum.h>
#include <math.h>

#include "linear/algebra.h"
#include "support/films.h"
#include "support/matrices.h"
#include "support/scenes.h"

#define N 60000
#define BITS 0.02 /* that an entropy may be off */
#define assert_near g_assert_cmpfloat_with_epsilon

typedef double (*Sampler)(GRand *rand, double parameter);

static EffcodeDistribution *collect(Sampler draw, double parameter, double scale, double offset)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    EffcodeDistribution *distribution = effcode_distribution_new();
    for (gsize block = 0; block < N / 1000; block++) {
        float samples[1000];
        for (gsize i = 0; i < G_N_ELEMENTS(samples); i++)
            samples[i] = (float)(offset + scale * draw(rand, parameter));
        effcode_distribution_feed(distribution, samples, G_N_ELEMENTS(samples));
    }
    return distribution;
}

static double draw_cauchy(GRand *rand, G_GNUC_UNUSED double parameter)
{
    return effcode_random_cauchy(rand);
}

static double draw_poisson(GRand *rand, double mean)
{
    return (double)effcode_random_poisson(rand, mean);
}

/* A quarter in [0, 1), and the rest in [2, 3). */
static double draw_steps(GRand *rand, G_GNUC_UNUSED double parameter)
{
    return effcode_random_inverse_cdf(rand, (double[]){1, 1, 4}, 3);
}

static double draw_sparse(GRand *rand, double share)
{
    return g_rand_double(rand) < share ? effcode_random_normal(rand) : 0;
}

static void test_generalised_gaussian(void)
{
    const double shapes[] = {0.4, 1, 2, 8}, scales[] = {1e-12, 1, 3, 1e12};
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
        const double shape = shapes[i], deviation = scales[i];
        g_autoptr(EffcodeDistribution) found =
            collect(effcode_random_generalised_gaussian, shape, deviation, 100 * deviation);
        const double scale = deviation * sqrt(tgamma(1 / shape) / tgamma(3 / shape));
        const double entropy = (1 / shape + log(2 * scale * tgamma(1 / shape) / shape)) / G_LN2;
        const EffcodeGeneralisedGaussian fit = effcode_distribution_fit(found);

        assert_near(effcode_distribution_get_entropy(found), entropy, BITS);
        assert_near(effcode_generalised_gaussian_entropy(fit), entropy, BITS);
        assert_near(fit.shape / shape, 1, 0.04);
        assert_near(fit.centre / deviation, 100, 0.03);
        assert_near(effcode_generalised_gaussian_density(fit, fit.centre + fit.scale) * fit.scale,
                    shape / (2 * G_E * tgamma(1 / shape)), 0.005);
        if (shape >= 1) {
            const double kurtosis =
                tgamma(5 / shape) * tgamma(1 / shape) / pow(tgamma(3 / shape), 2);
            assert_near(
                effcode_moments_get_excess_kurtosis(effcode_distribution_get_moments(found)),
                kurtosis - 3, 0.05 * kurtosis);
            assert_near(effcode_distribution_get_negentropy(found),
                        log2(deviation * sqrt(2 * G_PI * G_E)) - entropy, 0.01);
        }
    }
}

static void test_awkward_entropies(void)
{
    g_autoptr(EffcodeDistribution) cauchy = collect(draw_cauchy, 0, 1, 0);
    assert_near(effcode_distribution_get_entropy(cauchy), log2(4 * G_PI), BITS);
    assert_near(effcode_distribution_get_quantile(cauchy, 0.75), 1, 0.03);

    g_autoptr(EffcodeDistribution) steps = collect(draw_steps, 0, 1, 0);
    g_auto(EffcodeHistogram) histogram = effcode_distribution_get_histogram(steps, 0, 3, 6);
    assert_near(effcode_distribution_get_entropy(steps), effcode_entropy((double[]){1, 3}, 2),
                BITS);
    for (gsize bin = 0; bin < 6; bin++)
        assert_near(effcode_histogram_get_density(&histogram, bin),
                    ((double[]){0.25, 0, 0.75})[bin / 2], 0.02);

    g_autoptr(EffcodeDistribution) sparse = collect(draw_sparse, 0.1, 1, 0);
    assert_near(effcode_distribution_get_spike(sparse), 0.9, 0.01);
    g_assert_cmpfloat(effcode_distribution_get_spike(cauchy), ==, 0);

    g_autoptr(EffcodeDistribution) constant = collect(draw_cauchy, 0, 0, 0.3);
    g_assert_true(isnan(effcode_distribution_get_entropy(constant)));
    g_assert_true(isnan(effcode_distribution_fit(constant).shape));
    g_assert_true(isnan(effcode_moments_get_skewness(effcode_distribution_get_moments(constant))));
}

/* Every cumulant of Poisson's distribution is its mean. */
static void test_poisson(void)
{
    const double means[] = {0.7, 9, 1e6};
    for (gsize i = 0; i < G_N_ELEMENTS(means); i++) {
        const double mean = means[i];
        g_autoptr(EffcodeDistribution) found = collect(draw_poisson, mean, 1, 0);
        const EffcodeMoments *moments = effcode_distribution_get_moments(found);
        assert_near(moments->mean, mean, 0.02 * sqrt(mean));
        assert_near(effcode_moments_get_cumulant(moments, 2), mean, 0.03 * mean);
        assert_near(effcode_moments_get_skewness(moments), 1 / sqrt(mean), 0.05);

        g_assert_cmpfloat(effcode_distribution_get_spike(found), ==, 0);

        double chances[50];
        for (int k = 0; k < 50; k++)
            chances[k] = exp(k * log(mean) - mean) / tgamma(k + 1);
        assert_near(effcode_distribution_get_entropy(found),
                    mean < 20 ? effcode_entropy(chances, 50) : log2(2 * G_PI * G_E * mean) / 2,
                    BITS);
    }
}

/* Those of a coin that shows 1 with the chance p follow from k[n + 1] = p (1 - p) dk[n] / dp. */
static void test_cumulants(void)
{
    const double p = 0.25, v = p * (1 - p), d = 1 - 2 * p;
    const double expected[] = {
        1e6 + p, v, v * d, v * (1 - 6 * v), v * d * (1 - 12 * v), v * (1 - 30 * v + 120 * v * v)};
    EffcodeMoments moments = {0};
    effcode_moments_feed(&moments, (float[]){1e6F, 1e6F + 1, 1e6F}, 3);
    effcode_moments_feed(&moments, (float[]){1e6F}, 1);
    for (guint order = 1; order <= EFFCODE_MAX_ORDER; order++)
        assert_near(effcode_moments_get_cumulant(&moments, order), expected[order - 1], 1e-9);
}

static void test_divergence(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    g_auto(EffcodeMatrix) noise = effcode_matrix_new(1, 4 * N);
    g_auto(EffcodeHistogram) histogram = effcode_histogram_new(-6, 6, 96);
    effcode_random_fill_normal(rand, noise.data, noise.columns);
    effcode_histogram_feed(&histogram, noise, 1);

    double wide[96], skewed[96];
    for (gsize bin = 0; bin < 96; bin++) {
        const double x = effcode_histogram_get_centre(&histogram, bin);
        wide[bin] = exp(-x * x / (2 * 1.5 * 1.5));
        skewed[bin] = effcode_edgeworth_density(x, 0.1, 0.1);
    }
    assert_near(effcode_kl_divergence(histogram.weights, wide, 96),
                (log(1.5) + 1 / (2 * 1.5 * 1.5) - 0.5) / G_LN2, 0.003);
    assert_near(log2(2 * G_PI * G_E) / 2 - (effcode_entropy(skewed, 96) + log2(12.0 / 96)),
                effcode_edgeworth_negentropy(0.1, 0.1), 2e-4);
    g_assert_true(isinf(effcode_kl_divergence((double[]){1, 1}, (double[]){1, 0}, 2)));
}

static void test_forgetting(void)
{
    g_autoptr(EffcodeDistribution) found = collect(draw_steps, 0, 8, 0);
    for (guint32 i = 0; i < 40; i++) {
        g_auto(EffcodeMatrix) noise = test_noise(1, 4000, 1, i);
        effcode_distribution_forget(found, 0.5);
        effcode_distribution_feed(found, noise.data, noise.columns);
    }
    assert_near(effcode_distribution_get_moments(found)->weight, 8000, 0.01);
    assert_near(effcode_distribution_get_negentropy(found), 0, BITS);
}

/* On a sphere in three dimensions each coordinate is uniform, and so is each of a rotation's. */
static void test_directions(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(3);
    EffcodeMoments moments[2] = {0};
    for (guint i = 0; i < 2000; i++) {
        double point[3];
        effcode_random_sphere(rand, point, 3);
        g_auto(EffcodeMatrix64) rotation = effcode_random_rotation(rand, 2, 3);
        g_auto(EffcodeMatrix64) gram = ec_product_transposed(rotation, rotation);
        g_assert_cmpfloat(test_distance_from_identity(gram, 1), <, 1e-12);
        effcode_moments_feed(&moments[0], &(float){(float)point[0]}, 1);
        effcode_moments_feed(&moments[1], &(float){(float)rotation.data[0]}, 1);
    }
    for (gsize i = 0; i < 2; i++) {
        assert_near(moments[i].mean, 0, 0.04);
        assert_near(moments[i].central[2], 1.0 / 3, 0.02);
        assert_near(effcode_moments_get_excess_kurtosis(&moments[i]), -1.2, 0.08);
    }
}

static EffcodeDependence measure_pairs(EffcodeMatrix pairs)
{
    g_autoptr(EffcodeJoint) joint = effcode_joint_new(49, 5);
    effcode_joint_feed(joint, pairs.data, effcode_matrix_row(pairs, 1), pairs.columns, 1);
    return effcode_joint_get_dependence(joint);
}

static void test_joint(void)
{
    g_auto(EffcodeMatrix) noise = test_noise(3, N, 1, 4);
    g_auto(EffcodeMatrix) pairs = effcode_matrix_new(2, N);
    const float *x = noise.data, *y = x + noise.stride, *z = y + noise.stride;
    for (gsize i = 0; i < N; i++) {
        pairs.data[i] = x[i];
        pairs.data[pairs.stride + i] = 0.6F * x[i] + 0.8F * y[i];
    }
    const EffcodeDependence gaussian = measure_pairs(pairs);
    assert_near(gaussian.correlation, 0.6, 0.01);
    assert_near(gaussian.mutual_information, -log2(0.8), BITS);
    assert_near(gaussian.star_if_independent, 0, 0.01);

    /* A scale in common leaves them round and uncorrelated. */
    for (gsize i = 0; i < N; i++) {
        pairs.data[i] = x[i] * z[i];
        pairs.data[pairs.stride + i] = y[i] * z[i];
    }
    const EffcodeDependence scaled = measure_pairs(pairs);
    const double square = 4 / (G_PI * G_PI); /* of the mean magnitude */
    assert_near(scaled.correlation, 0, 0.03);
    assert_near(scaled.magnitude_correlation, (2 / G_PI - square) / (1 - square), 0.02);
    assert_near(scaled.star, 0, 0.02);
    g_assert_cmpfloat(scaled.star_if_independent, >, 0.25);
}

static double measure_exponent(EffcodeMatrix image)
{
    g_autoptr(EffcodeSpectrum) spectrum = effcode_spectrum_new();
    for (gsize r = 0; r < image.rows; r++) {
        float *row = effcode_matrix_row(image, r);
        for (gsize c = 0; c < image.columns; c++)
            row[c] = rintf(255 * row[c]);
    }
    effcode_spectrum_feed(spectrum, image, G_MAXSIZE);
    return effcode_spectrum_get(spectrum, 1.0 / 12).exponent;
}

/* In 8 bits, and cut to a size at which it does not wrap round. */
static void test_exponent(void)
{
    for (guint exponent = 0; exponent <= 3; exponent++) {
        g_auto(EffcodeMatrix) image = test_power_law_image(320, 480, exponent, 0.12, exponent);
        assert_near(
            measure_exponent(effcode_matrix_columns(effcode_matrix_rows(image, 5, 293), 9, 431)),
            exponent, 0.05);
    }
    g_auto(EffcodeMatrix) flat = effcode_matrix_new(16, 16);
    g_assert_true(isnan(measure_exponent(flat)));
}

/* Sums of 4 neighbours in a row have the autocorrelation 1 - lag / 4 there, and none downwards. */
static void test_autocorrelation(void)
{
    g_auto(EffcodeMatrix) noise = test_noise(1, 200 * 200 + 3, 1, 5);
    g_autoptr(EffcodeFeature) sums =
        effcode_feature_new("sums", effcode_layout_of_pixels(200, 200, 1), NULL);
    for (gsize i = 0; i < 4 * 200 * 200; i++)
        sums->data[i / 4] += noise.data[i / 4 + i % 4];
    EffcodeAutocorrelation found = {0};
    effcode_autocorrelation_feed(&found, sums, 0, 1);
    for (guint i = 0; i < EFFCODE_N_LAGS; i++) {
        const double lag = effcode_autocorrelation_get_lag(i);
        assert_near(effcode_autocorrelation_get(&found, EFFCODE_ALONG_ROWS, i, 4),
                    fmax(1 - lag / 4, 0), 0.05);
        assert_near(effcode_autocorrelation_get(&found, EFFCODE_DOWN_COLUMNS, i, 4), 0, 0.05);
    }
    g_assert_cmpuint(effcode_autocorrelation_get_lag(EFFCODE_N_LAGS - 1), ==, 64);
}

static EffcodeSpacetimePowers measure_film(EffcodeMatrix film, gsize side)
{
    g_autoptr(EffcodeSpacetime) spacetime = effcode_spacetime_new();
    for (gsize t = 0; t < film.rows; t++)
        effcode_spacetime_feed(
            spacetime, (EffcodeMatrix){effcode_matrix_row(film, t), side, side, side}, FALSE);
    return effcode_spacetime_get(spacetime);
}

static void test_spacetime(void)
{
    g_auto(EffcodeMatrix) noise = test_noise(64, 64 * 64, 2, 6);
    const EffcodeSpacetimePowers white = measure_film(noise, 64);
    for (gsize rate = 0; rate < EFFCODE_N_RATES; rate++)
        assert_near(white.temporal[rate], 4, 0.4);
    g_assert_cmpfloat(white.inseparability, <, 0.7);

    g_auto(EffcodeMatrix) image = test_power_law_image(64, 64, 2, 0.1, 7);
    g_auto(EffcodeMatrix) still = test_panning_film(image, 16, 0);
    g_auto(EffcodeMatrix) moving = test_panning_film(image, 16, 1);
    g_assert_cmpfloat(measure_film(still, 64).inseparability, <, 0.01);
    g_assert_cmpfloat(measure_film(moving, 64).inseparability, >, 5);
    g_assert_cmpuint(measure_film(effcode_matrix_rows(moving, 0, 15), 64).n_bands, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/estimators/generalised-gaussian", test_generalised_gaussian);
    g_test_add_func("/estimators/awkward-entropies", test_awkward_entropies);
    g_test_add_func("/estimators/poisson", test_poisson);
    g_test_add_func("/estimators/cumulants", test_cumulants);
    g_test_add_func("/estimators/divergence", test_divergence);
    g_test_add_func("/estimators/forgetting", test_forgetting);
    g_test_add_func("/estimators/directions", test_directions);
    g_test_add_func("/estimators/joint", test_joint);
    g_test_add_func("/estimators/exponent", test_exponent);
    g_test_add_func("/estimators/autocorrelation", test_autocorrelation);
    g_test_add_func("/estimators/spacetime", test_spacetime);
    return g_test_run();
}
