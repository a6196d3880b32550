/* Model files that earlier versions wrote must open, and give what they gave then.
 *
 * With the argument --add, this writes the fixtures that new kinds lack. It never replaces one. */
#include <effcode/npy.h>
#include <math.h>

#include "specimens.h"

/* Shares of the output's RMS. Variances rest on sparse codes at the usual, loose tolerance, which
 * differ by a few percent between the kernels of one CPU and another. */
#define TOLERANCE 0.01
#define VARIANCE_TOLERANCE 0.1

static gboolean adds;

static void add_fixture(const EffcodeModel *model, const char *stem)
{
    g_autofree char *path = g_strconcat(stem, ".safetensors", NULL);
    g_autofree char *output = g_strconcat(stem, ".npy", NULL);
    g_autoptr(GError) error = NULL;
    g_assert_true(effcode_model_save(model, path, NULL));
    g_autoptr(GArray) floats = test_run_specimen(path, FALSE, &error);
    g_assert_no_error(error);
    g_autoptr(EffcodeNpyWriter) writer =
        effcode_npy_writer_new(output, EFFCODE_NPY_FLOAT32, (EffcodeShape){0}, NULL);
    g_assert_true(effcode_npy_writer_append(writer, floats->data, floats->len, NULL));
}

static void require_fixture(const EffcodeLayerKind *kind, EffcodeSource source, const char *suffix)
{
    g_autofree char *stem = g_strconcat(FIXTURES "/", kind->name, suffix, NULL);
    g_autofree char *path = g_strconcat(stem, ".safetensors", NULL);
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    g_autoptr(EffcodeModel) model = test_learn_specimen(kind, source);
    if (model != NULL && adds)
        add_fixture(model, stem);
    else if (model != NULL)
        g_test_fail_printf("%s is missing: run this test with --add", path);
}

static void test_every_kind(void)
{
    for (const EffcodeLayerKind *const *kind = effcode_layer_kinds(); *kind != NULL; kind++) {
        require_fixture(*kind, EFFCODE_SOURCE_VIDEO, "");
        require_fixture(*kind, EFFCODE_SOURCE_SAMPLES, "-samples");
    }
    g_assert_true(g_file_test(FIXTURES "/separator.safetensors", G_FILE_TEST_EXISTS));
    g_assert_true(g_file_test(FIXTURES "/whitener.safetensors", G_FILE_TEST_EXISTS));
}

static void test_output(gconstpointer name)
{
    g_autofree char *path = g_strconcat(FIXTURES "/", name, ".safetensors", NULL);
    g_autofree char *output = g_strconcat(FIXTURES "/", name, ".npy", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) floats = test_run_specimen(path, FALSE, &error);
    g_assert_no_error(error);
    g_autoptr(EffcodeNpy) stored = effcode_npy_open(output, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(floats->len, ==, effcode_npy_get_shape(stored).sizes[0]);

    g_autoptr(GBytes) bytes = effcode_npy_read(stored, 0, floats->len, NULL);
    const float *expected = g_bytes_get_data(bytes, NULL);
    double energy = 0, misfit = 0;
    for (guint i = 0; i < floats->len; i++) {
        energy += pow(expected[i], 2);
        misfit += pow(expected[i] - g_array_index(floats, float, i), 2);
    }
    g_test_message("off by %.2g", sqrt(misfit / energy));
    const double tolerance = g_str_equal(name, "variance") ? VARIANCE_TOLERANCE : TOLERANCE;
    g_assert_cmpfloat(sqrt(misfit), <, tolerance * sqrt(energy));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    adds = g_strv_contains((const char *const *)argv, "--add");
    g_autoptr(GPtrArray) names = test_list_fixtures();
    g_test_add_func("/fixtures/every-kind", test_every_kind);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_strconcat("/fixtures/", names->pdata[i], NULL);
        g_test_add_data_func(path, names->pdata[i], test_output);
    }
    return g_test_run();
}
