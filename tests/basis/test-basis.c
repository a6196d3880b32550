/* Each method's defining property, and the layer around them. */
#include <effcode/basis.h>
#include <effcode/error.h>
#include <effcode/random.h>
#include <math.h>

#include "basis/row-sample.h"
#include "linear/algebra.h"
#include "stats/products.h"
#include "support/films.h"
#include "support/matrices.h"
#include "vision/patches.h"

static EffcodeBasisParams choose(EffcodeBasisMethod method, guint n_components)
{
    EffcodeBasisParams params = effcode_basis_defaults();
    params.method = method;
    params.n_components = n_components;
    params.layer.n_threads = 1;
    return params;
}

static EffcodeBasis learn(EffcodeBasisParams params, EffcodeMatrix samples)
{
    EffcodeBasis basis;
    g_assert_true(effcode_basis_learn(
        &basis, &params, effcode_basis_guess_shape(&params, samples.columns), samples, NULL));
    return basis;
}

/* [n, dimensions] of mixing s. The first `n_sparse` sources are Laplace's, and the rest uniform. */
static EffcodeMatrix mix_sources(EffcodeMatrix64 mixing, gsize n, gsize n_sparse)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_auto(EffcodeMatrix) sources = effcode_matrix_new(n, mixing.columns);
    g_auto(EffcodeMatrix) weights = effcode_matrix64_to_floats(mixing);
    for (gsize t = 0; t < n; t++) {
        for (gsize i = 0; i < sources.columns; i++) {
            const double u = g_rand_double_range(rand, -1, 1);
            effcode_matrix_row(sources, t)[i] =
                (float)(i < n_sparse ? copysign(log(1 - fabs(u)), u) / G_SQRT2 : u * sqrt(3));
        }
    }
    const EffcodeMatrix samples = effcode_matrix_new(n, mixing.rows);
    ec_multiply(samples, sources, weights, EC_TRANSPOSE_B);
    return samples;
}

static EffcodeMatrix64 get_covariance(EffcodeMatrix samples)
{
    g_auto(EffcodeMatrix64) rows = effcode_matrix64_from_floats(samples);
    return ec_covariance_of_rows(rows, NULL);
}

static void test_complete_bases(void)
{
    g_auto(EffcodeMatrix64) mixing = test_random_matrix(16, 16, 2);
    g_auto(EffcodeMatrix) samples = mix_sources(mixing, 1500, 16);
    g_auto(EffcodeMatrix64) covariance = get_covariance(samples);
    for (guint method = 0; method <= EFFCODE_BASIS_FOURIER; method++) {
        g_auto(EffcodeBasis) basis = learn(choose(method, 16), samples);
        g_auto(EffcodeMatrix64) round_trip = ec_product_transposed(basis.filters, basis.functions);
        g_auto(EffcodeMatrix64) outputs = ec_congruence(basis.filters, covariance);
        g_test_message("%s", effcode_basis_method_name(method));
        g_assert_cmpuint(basis.rank, ==, 16);
        g_assert_cmpfloat(test_distance_from_identity(round_trip, 1), <, 0.01);
        for (gsize i = 0; i < 16 && method < EFFCODE_BASIS_DCT; i++) {
            g_assert_cmpfloat(fabs(EC_AT(outputs, i, i) / basis.variances.data[i] - 1), <, 0.01);
            for (gsize j = 0; j < i && method < EFFCODE_BASIS_ICA; j++) {
                g_assert_cmpfloat(pow(EC_AT(outputs, i, j), 2), <,
                                  1e-4 * EC_AT(outputs, i, i) * EC_AT(outputs, j, j));
                g_assert_cmpfloat(EC_AT(outputs, i, i), <, 1.01 * EC_AT(outputs, j, j));
            }
        }
    }
}

/* One dimension is in other units. The second case is large enough for quick rounds. */
static void test_ica(void)
{
    static const gsize cases[][3] = {{5, 3, 6000}, {33, 33, 8192}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(EffcodeMatrix64) mixing = test_random_matrix(cases[i][0], cases[i][0], 3);
        ec_scale(effcode_matrix64_rows(mixing, 0, 1), 1e5);
        g_auto(EffcodeMatrix) samples = mix_sources(mixing, cases[i][2], cases[i][1]);
        g_auto(EffcodeBasis) basis = learn(choose(EFFCODE_BASIS_ICA, 0), samples);
        g_auto(EffcodeMatrix64) gains = ec_product(basis.filters, mixing);
        g_assert_cmpfloat(test_isolation(gains), >, 18);
    }
}

static void test_pursuit(void)
{
    g_auto(EffcodeMatrix64) mixing = test_random_matrix(8, 8, 4);
    g_auto(EffcodeMatrix) samples = mix_sources(mixing, 6000, 2);
    g_auto(EffcodeBasis) basis = learn(choose(EFFCODE_BASIS_PURSUIT, 2), samples);
    g_auto(EffcodeMatrix64) gains = ec_product(basis.filters, mixing);
    g_assert_cmpfloat(test_isolation(gains), >, 18);
    for (gsize r = 0; r < 2; r++)
        g_assert_cmpfloat(hypot(EC_AT(gains, r, 0), EC_AT(gains, r, 1)), >, 0.9);
}

/* Even sources share one variance, and odd ones another. Each sort ends up together on the grid. */
static void test_topography(void)
{
    const gsize columns = 6, n = columns * columns;
    g_autoptr(GRand) rand = g_rand_new_with_seed(5);
    g_auto(EffcodeMatrix) samples = effcode_matrix_new(2000, n);
    for (gsize t = 0; t < samples.rows; t++) {
        const double scales[] = {pow(g_rand_double(rand), 3), pow(g_rand_double(rand), 3)};
        for (gsize i = 0; i < n; i++)
            effcode_matrix_row(samples, t)[i] =
                (float)(scales[i % 2] * effcode_random_normal(rand));
    }
    g_auto(EffcodeBasis) basis = learn(choose(EFFCODE_BASIS_TICA, 0), samples);
    ec_normalise_rows(basis.filters);
    g_autofree double *sorts = g_new0(double, n); /* from -1 for odd to 1 for even */
    for (gsize k = 0; k < n; k++)
        for (gsize i = 0; i < n; i++)
            sorts[k] += (i % 2 == 0 ? 1 : -1) * pow(EC_AT(basis.filters, k, i), 2);
    double agreement = 0; /* 0 by chance, and 2/3 for two bands */
    for (gsize k = 0; k < n; k++)
        agreement += sorts[k] * (sorts[(k + 1) % n] + sorts[(k + columns) % n]) / 2 / (double)n;
    g_assert_cmpfloat(agreement, >, 0.4);
}

static void test_power_method(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(6);
    g_auto(EffcodeMatrix) image = test_power_law_image(64, 64, 2, 0.1, 6);
    const EffcodeFeature feature = {.layout = effcode_layout_of_pixels(64, 64, 1),
                                    .data = image.data};
    g_auto(EffcodeMatrix) patches = effcode_matrix_new(200, 1024);
    ec_sample_patches(patches, &feature, 32, rand);
    g_auto(EffcodeBasis) basis = learn(choose(EFFCODE_BASIS_PCA, 4), patches);

    /* The products of the centred patches have the covariance's eigenvalues. */
    g_auto(EffcodeMatrix64) rows = effcode_matrix64_from_floats(patches);
    for (gsize r = 0; r < rows.rows; r++)
        ec_add_scaled(effcode_matrix64_rows(rows, r, 1), -1, basis.mean);
    g_auto(EffcodeMatrix64) gram = ec_product_transposed(rows, rows);
    double values[200];
    g_auto(EffcodeMatrix64) vectors G_GNUC_UNUSED = ec_eigenvectors(gram, values);
    g_auto(EffcodeMatrix64) scores = ec_product_transposed(basis.filters, rows);
    for (gsize i = 0; i < 4; i++) {
        const EffcodeMatrix64 score = effcode_matrix64_rows(scores, i, 1);
        g_assert_cmpfloat_with_epsilon(ec_inner(score, score) / values[i], 1, 1e-4);
        g_assert_cmpfloat_with_epsilon(200 * basis.variances.data[i] / values[i], 1, 1e-4);
    }
}

/* The steered filter is the first one turned, wherever that turn takes a pixel to a pixel. */
static void test_steering(void)
{
    enum {
        SIZE = 25
    };
    g_auto(EffcodeMatrix) blank = effcode_matrix_new(1, SIZE * SIZE);
    for (guint order = 1; order <= EFFCODE_MAX_STEERABLE_ORDER; order++) {
        EffcodeBasisParams params = choose(EFFCODE_BASIS_STEERABLE, order + 1);
        params.order = order;
        params.frequency = 0.2;
        g_auto(EffcodeBasis) basis = learn(params, blank);
        g_auto(EffcodeMatrix64) weights = effcode_matrix64_new(1, order + 1);
        effcode_steering_weights(order, atan2(4, 3), weights.data);
        g_auto(EffcodeMatrix64) steered = ec_product(weights, basis.filters);
        /* That turn takes (5, 0) to (3, 4), and (2, -1) to (2, 1). */
        static const int points[][4] = {{5, 0, 3, 4}, {2, -1, 2, 1}, {1, 2, -1, 2}, {0, 5, -4, 3}};
        for (gsize i = 0; i < G_N_ELEMENTS(points); i++) {
            const int *p = points[i], middle = SIZE * SIZE / 2;
            g_assert_cmpfloat_with_epsilon(steered.data[middle + p[3] * SIZE + p[2]],
                                           basis.filters.data[middle + p[1] * SIZE + p[0]], 1e-7);
        }
        g_assert_cmpfloat(fabs(basis.filters.data[SIZE * SIZE / 2 + 2 - SIZE]), >, 1e-3);
    }
}

static double measure_gain(const EffcodeBasis *bank, gsize size, double frequency, double angle)
{
    double even = 0, odd = 0;
    for (gsize y = 0; y < size; y++) {
        for (gsize x = 0; x < size; x++) {
            const double wave =
                cos(2 * G_PI * frequency * ((double)x * cos(angle) + (double)y * sin(angle)));
            even += wave * EC_AT(bank->filters, 0, y * size + x);
            odd += wave * EC_AT(bank->filters, 1, y * size + x);
        }
    }
    return hypot(even, odd);
}

static void test_bandwidths(void)
{
    EffcodeBasisParams params = choose(EFFCODE_BASIS_GABOR, 0);
    params.frequency_bandwidth = 1;
    params.orientation_bandwidth = 30;
    g_auto(EffcodeMatrix) blank = effcode_matrix_new(1, 400);
    g_auto(EffcodeBasis) bank = learn(params, blank);
    g_assert_cmpuint(bank.filters.rows, ==, 2 * 6 * 2);
    const double peak = measure_gain(&bank, 20, 0.3, 0), half = G_PI / 12;
    g_assert_cmpfloat_with_epsilon(measure_gain(&bank, 20, 0.2, 0) / peak, 0.5, 0.02);
    g_assert_cmpfloat_with_epsilon(measure_gain(&bank, 20, 0.4, 0) / peak, 0.5, 0.02);
    g_assert_cmpfloat_with_epsilon(measure_gain(&bank, 20, 0.3 / cos(half), half) / peak, 0.5,
                                   0.02);
}

static void make_number(gconstpointer number, G_GNUC_UNUSED gsize index, float *row)
{
    *row = *(const float *)number;
}

/* The mean age of the rows is half the stream, or else the memory. */
static void test_row_sample(void)
{
    static const double cases[][2] = {{1, 49.5}, {0.9, 9}};
    g_autoptr(GRand) rand = g_rand_new_with_seed(7);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        EcRowSample *sample = ec_row_sample_new(2000, 1, TRUE);
        for (int age = 99; age >= 0; age--)
            ec_row_sample_offer(sample, 700, cases[i][0], make_number, &(float){(float)age}, rand);
        const EffcodeMatrix rows = ec_row_sample_get(sample);
        double sum = 0;
        for (gsize r = 0; r < rows.rows; r++)
            sum += *effcode_matrix_row(rows, r);
        g_assert_cmpuint(rows.rows, ==, 2000);
        g_assert_cmpfloat_with_epsilon(sum / 2000 / cases[i][1], 1, 0.05);
        ec_row_sample_free(sample);
    }
}

/* The layer */

static EffcodeMatrix64 get_tensor(const EffcodeFeature *feature, const char *name)
{
    return effcode_matrix64_from_floats(effcode_tensor_as_matrix(
        effcode_model_get_tensor(feature->model, name, EFFCODE_SHAPE(16, 4, 4), NULL)));
}

/* Responses rebuild their tile, and late updates keep each component's place and sign. */
static void test_online(void)
{
    g_auto(EffcodeMatrix) image = test_power_law_image(48, 48, 2, 0.1, 8);
    for (gsize i = 0; i < image.rows * image.stride; i++)
        image.data[i] = image.data[i] > 0.5F ? 0.7F : 0.3F; /* edges, for ICA to find */
    g_auto(EffcodeMatrix) film = test_panning_film(image, 18, 1);
    for (guint method = 0; method <= EFFCODE_BASIS_TICA; method++) {
        EffcodeBasisParams params = choose(method, 0);
        params.patch_size = 4;
        params.layer.memory = 0.3;
        g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
        g_autoptr(GPtrArray) frames = test_run_film(layer, film, 48);
        const EffcodeFeature *early = effcode_frame_find(frames->pdata[9], EFFCODE_RESPONSES);
        const EffcodeFeature *late = effcode_frame_find(frames->pdata[17], EFFCODE_RESPONSES);
        g_assert_true(early->model != late->model);
        g_auto(EffcodeMatrix64) before = get_tensor(early, "filters");
        g_auto(EffcodeMatrix64) functions = get_tensor(late, "basis");
        g_auto(EffcodeMatrix64) likeness = ec_product_transposed(before, functions);
        g_test_message("%s", effcode_basis_method_name(method));
        for (gsize k = 0; k < 16; k++)
            g_assert_cmpfloat(EC_AT(likeness, k, k), >, 0);
        g_assert_cmpfloat(ec_trace(likeness) / 16, >, 0.8);

        const float *mean =
            effcode_model_get_tensor(late->model, "mean", EFFCODE_SHAPE(1, 4, 4), NULL)->data;
        for (gsize i = 0; i < 16; i++) {
            double pixel = mean[i];
            for (gsize k = 0; k < 16; k++)
                pixel += late->data[16 + k] * EC_AT(functions, k, i);
            g_assert_cmpfloat_with_epsilon(
                pixel, effcode_matrix_row(film, 17)[i / 4 * 48 + 4 + i % 4], 1e-3);
        }
    }
}

static EffcodeModel *learn_batch(EffcodeBasisParams params, EffcodeMatrix samples,
                                 EffcodeMatrix noise, GError **error)
{
    params.layer.source = EFFCODE_SOURCE_SAMPLES;
    params.layer.batch = TRUE;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(&params.layer, NULL);
    EffcodeFrame *frame = effcode_frame_new(0, 0);
    test_attach_rows(frame, EFFCODE_SAMPLES, samples);
    test_attach_rows(frame, EFFCODE_PARTNER, noise);
    return effcode_layer_push(layer, frame, error) && effcode_layer_drain(layer, error)
               ? effcode_layer_get_model(layer)
               : NULL;
}

static void test_partner(void)
{
    g_auto(EffcodeMatrix64) of_signal = test_random_matrix(5, 5, 9);
    g_auto(EffcodeMatrix64) of_noise = test_random_matrix(5, 5, 10);
    g_auto(EffcodeMatrix) signal = mix_sources(of_signal, 300, 0);
    g_auto(EffcodeMatrix) noise = mix_sources(of_noise, 200, 0);
    g_autoptr(EffcodeModel) model = learn_batch(choose(EFFCODE_BASIS_OPCA, 3), signal, noise, NULL);
    g_auto(EffcodeMatrix64) filters = effcode_matrix64_from_floats(effcode_tensor_as_matrix(
        effcode_model_get_tensor(model, "filters", EFFCODE_SHAPE(3, 5), NULL)));
    g_auto(EffcodeMatrix64) covariance = get_covariance(noise);
    g_auto(EffcodeMatrix64) outputs = ec_congruence(filters, covariance);
    g_assert_cmpfloat(test_distance_from_identity(outputs, 1), <, 1e-3);
}

static void assert_refused(EffcodeBasisParams params, gsize n, gsize n_noise, const char *words)
{
    g_auto(EffcodeMatrix) blank = effcode_matrix_new(3, n);
    g_auto(EffcodeMatrix) noise = effcode_matrix_new(3, n_noise);
    g_autoptr(GError) error = NULL;
    g_assert_null(learn_batch(params, blank, noise, &error));
    g_assert_nonnull(strstr(error->message, words));
}

static void test_refusals(void)
{
    for (guint method = 0; method < EFFCODE_BASIS_DCT; method++)
        assert_refused(choose(method, 0), 4, 4, "does not vary");
    assert_refused(choose(EFFCODE_BASIS_PCA, 2), 2000, 2000, "does not vary");
    assert_refused(choose(EFFCODE_BASIS_PCA, 5), 4, 4, "only 4");
    assert_refused(choose(EFFCODE_BASIS_ICA, 0), 2000, 2000, "past the limits");
    assert_refused(choose(EFFCODE_BASIS_OPCA, 0), 4, 3, "the noise has 3");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/basis/complete-bases", test_complete_bases);
    g_test_add_func("/basis/ica", test_ica);
    g_test_add_func("/basis/pursuit", test_pursuit);
    g_test_add_func("/basis/topography", test_topography);
    g_test_add_func("/basis/power-method", test_power_method);
    g_test_add_func("/basis/steering", test_steering);
    g_test_add_func("/basis/bandwidths", test_bandwidths);
    g_test_add_func("/basis/row-sample", test_row_sample);
    g_test_add_func("/basis/online", test_online);
    g_test_add_func("/basis/partner", test_partner);
    g_test_add_func("/basis/refusals", test_refusals);
    return g_test_run();
}
