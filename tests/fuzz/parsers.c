/* libFuzzer's entry to the parsers of model files and .npy arrays. See tests/fuzz/run. */
#include <effcode/npy.h>

#include <math.h>
#include <stdint.h>

#include "core/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void assert_finite(const float *values, gsize count)
{
    for (gsize i = 0; i < count; i++)
        g_assert_true(isfinite(values[i]));
}

static void try_model(GBytes *bytes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EffcodeModel) model = ec_model_parse(bytes, "input", NULL, &error);
    g_assert_true((model == NULL) == (error != NULL));
    for (const EffcodeModel *link = model; link != NULL; link = effcode_model_get_input(link)) {
        g_assert_nonnull(effcode_model_get_kind(link));
        for (GTreeNode *n = g_tree_node_first(link->tensors); n != NULL; n = g_tree_node_next(n)) {
            const EffcodeTensor *tensor = g_tree_node_value(n);
            assert_finite(tensor->data, ec_shape_count(tensor->shape));
        }
    }
}

static void try_array(GBytes *bytes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EffcodeNpy) array = effcode_npy_parse(bytes, "input", &error);
    g_assert_true((array == NULL) == (error != NULL));
    if (array == NULL)
        return;
    const EffcodeShape shape = effcode_npy_get_shape(array);
    g_autoptr(GBytes) floats = effcode_npy_read(array, 0, shape.sizes[0], NULL);
    g_autoptr(GBytes) doubles G_GNUC_UNUSED =
        effcode_npy_read_doubles(array, shape.sizes[0] / 2, shape.sizes[0] / 2, NULL);
    if (floats != NULL) {
        g_assert_cmpuint(g_bytes_get_size(floats), ==, ec_shape_count(shape) * sizeof(float));
        assert_finite(g_bytes_get_data(floats, NULL), ec_shape_count(shape));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    try_model(bytes);
    try_array(bytes);
    return 0;
}
