#include <effcode/error.h>

#include <glib/gstdio.h>
#include <math.h>

#include "core/model.h"
#include "support/files.h"
#include "support/scenes.h"
#include "support/scores.h"

#define METADATA "\"__metadata__\":{\"format\":\"effcode\",\"version\":\"1\",\"kind\":\"test\"}"
#define TENSOR(name, type, shape, offsets)                                                         \
    ",\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static char *save_example(void)
{
    char *path = test_path("example.safetensors");
    g_auto(EffcodeMatrix) values = test_noise(6, 20, 1, 1);
    g_autoptr(EffcodeModel) file = ec_model_new("test");
    ec_model_set_string(file, "note", "a \"quoted\" {[[[[ \\ naïve\n");
    ec_model_set_count(file, "rate", 48000);
    ec_model_set_double(file, "memory", 0.1);
    ec_model_set_list(file, "mics", (guint[]){3, 1}, 2);
    ec_model_set_matrix(file, "matrix", effcode_matrix_columns(values, 1, 3));
    ec_model_set_tensor(file, "dictionary", EFFCODE_SHAPE(2, 3, 4, 5), values);
    ec_model_set_tensor(file, "scalar", (EffcodeShape){0}, (EffcodeMatrix){values.data, 1, 1, 1});
    g_assert_true(effcode_model_save(file, path, NULL));
    return path;
}

static void test_round_trip(void)
{
    g_autofree char *path = save_example();
    g_autoptr(EffcodeModel) file = effcode_model_load(path, "test", NULL);
    g_auto(EffcodeMatrix) values = test_noise(6, 20, 1, 1);
    g_auto(EffcodeMatrix) matrix = effcode_matrix_new(6, 3);
    gsize rate = 0;
    double memory = 0;
    guint mics[4];
    guint n_mics = 0;

    g_assert_cmpstr(effcode_model_get_string(file, "note", NULL), ==,
                    "a \"quoted\" {[[[[ \\ naïve\n");
    g_assert_true(effcode_model_get_count(file, "rate", 1, 48000, &rate, NULL) && rate == 48000);
    g_assert_true(effcode_model_get_double(file, "memory", &memory, NULL) && memory == 0.1);
    g_assert_true(effcode_model_get_list(file, "mics", 4, 1, 4, mics, &n_mics, NULL));
    g_assert_cmpmem(mics, n_mics * sizeof(guint), ((guint[]){3, 1}), 2 * sizeof(guint));
    g_assert_true(effcode_model_get_matrix(file, "matrix", matrix, NULL));
    g_assert_cmpfloat(test_max_difference(matrix, effcode_matrix_columns(values, 1, 3)), ==, 0);
    const EffcodeTensor *tensor = effcode_model_get_tensor(
        file, "dictionary", EFFCODE_SHAPE(EFFCODE_ANY_SIZE, 3, 4, 5), NULL);
    g_assert_cmpfloat(test_max_difference((EffcodeMatrix){tensor->data, 6, 20, 20}, values), ==, 0);
    g_assert_cmpfloat(*effcode_model_get_tensor(file, "scalar", (EffcodeShape){0}, NULL)->data, ==,
                      *values.data);
}

static void assert_refused(gboolean result, GError **error, const char *reason)
{
    g_assert_false(result);
    g_assert_error(*error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL);
    test_assert_holds((*error)->message, reason);
    g_clear_error(error);
}

static void test_misfits(void)
{
    g_autofree char *path = save_example();
    g_autoptr(EffcodeModel) file = effcode_model_load(path, NULL, NULL);
    g_auto(EffcodeMatrix) matrix = effcode_matrix_new(6, 4);
    GError *error = NULL;
    gsize count = 0;
    double number = 0;
    guint list[2];

    assert_refused(effcode_model_get_matrix(file, "matrix", matrix, &error), &error,
                   "is [6, 3], and this stream needs [6, 4]");
    assert_refused(effcode_model_get_matrix(file, "absent", matrix, &error), &error, "absent");
    assert_refused(effcode_model_get_count(file, "rate", 1, 8000, &count, &error), &error, "rate");
    assert_refused(effcode_model_get_double(file, "note", &number, &error), &error, "note");
    assert_refused(effcode_model_get_list(file, "mics", 3, 1, 2, list, NULL, &error), &error,
                   "mics");
    assert_refused(effcode_model_get_list(file, "mics", 4, 1, 1, list, NULL, &error), &error,
                   "mics");
    assert_refused(effcode_model_load(path, "sparse", &error) != NULL, &error,
                   "\"test\", and \"sparse\"");
}

static EffcodeModel *load_bytes(const char *bytes, gsize size, GError **error)
{
    g_autofree char *path = test_path("bytes");
    g_assert_true(g_file_set_contents(path, bytes, (gssize)size, NULL));
    EffcodeModel *file = effcode_model_load(path, "test", error);
    g_assert_cmpint(g_remove(path), ==, 0);
    return file;
}

/* The body is two floats. */
static EffcodeModel *load_header(const char *header, float value, GError **error)
{
    const guint64 length = strlen(header);
    const float body[] = {1, value};
    g_autoptr(GString) bytes = g_string_new_len((const char *)&length, sizeof length);
    g_string_append_len(g_string_append(bytes, header), (const char *)body, sizeof body);
    return load_bytes(bytes->str, bytes->len, error);
}

static void test_bad_headers(void)
{
    const char *good = "{" METADATA TENSOR("a", "F32", "[2]", "[0,8]") "}";
    const char *const cases[][2] = {
        {"{\"a\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,8]}}", "not written by"},
        {"{\"__metadata__\":{\"format\":\"effcode\",\"version\":\"2\"}}", "newer"},
        {"{\"__metadata__\":{\"format\":\"effcode\",\"version\":\"1\",\"kind\":7}}", "kind"},
        {"{" METADATA TENSOR("a", "F16", "[4]", "[0,8]") "}", "float32"},
        {"{" METADATA TENSOR("a", "F32", "[3]", "[0,8]") "}", "false shape"},
        {"{" METADATA TENSOR("a", "F32", "[2]", "[8,0]") "}", "false shape"},
        {"{" METADATA TENSOR("a", "F32", "[\"2\"]", "[0,8]") "}", "false shape"},
        {"{" METADATA TENSOR("a", "F32", "[1,1,1,1,1,1,1,1,2]", "[0,8]") "}", "false shape"},
        {"{" METADATA TENSOR("a", "F32", "[4611686018427387906]", "[0,8]") "}", "false shape"},
        {"{" METADATA TENSOR("a", "F32", "[1000000000000]", "[0,4000000000000]") "}", "cut short"},
        {"{" METADATA TENSOR("a", "F32", "[2]", "[0,8]") TENSOR("b", "F32", "[2]", "[0,8]") "}",
         "cut short"},
        {"{" METADATA TENSOR("a", "F32", "[1]", "[0,4]") "}", "no tensor"},
        {"{" METADATA ",\"a\":3}", "float32"},
        {"{" METADATA ",}", "header"},
    };
    GError *error = NULL;
    g_autoptr(EffcodeModel) file = load_header(good, 2, &error);
    g_assert_no_error(error);
    assert_refused(load_header(good, NAN, &error) != NULL, &error, "not finite");
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(load_header(cases[i][0], 2, &error) != NULL, &error, cases[i][1]);

    g_autofree char *brackets = g_strnfill(500000, '[');
    g_autofree char *deep = g_strconcat("{\"a\":", brackets, NULL);
    assert_refused(load_header(deep, 2, &error) != NULL, &error, "header");
}

/* A truncation is refused. A changed byte may leave a valid model, but never a crash. */
static void test_damage(void)
{
    g_autofree char *path = save_example();
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));

    for (gsize i = 0; i < size; i += i < 16 ? 1 : 7) {
        g_autoptr(GError) error = NULL;
        assert_refused(load_bytes(bytes, i, &error) != NULL, &error, "The model ");

        const char flip = (char)(1 << i % 8);
        bytes[i] ^= flip;
        g_autoptr(EffcodeModel) file = load_bytes(bytes, size, &error);
        g_assert_true((file == NULL) == g_error_matches(error, EFFCODE_ERROR, EFFCODE_ERROR_MODEL));
        bytes[i] ^= flip;
    }
}

static void test_failures_lose_nothing(void)
{
    g_autofree char *path = save_example();
    g_autofree char *nowhere = test_path("no/such/folder");
    g_autoptr(EffcodeModel) file = ec_model_new("other");
    GError *error = NULL;

    g_assert_false(effcode_model_save(file, nowhere, &error));
    g_assert_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT);
    g_clear_error(&error);
    g_assert_null(effcode_model_load(nowhere, NULL, &error));
    g_assert_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT);
    g_clear_error(&error);
    assert_refused(effcode_model_load(g_get_tmp_dir(), NULL, &error) != NULL, &error,
                   "not a regular file");

    ec_model_set_matrix(file, "bad", (EffcodeMatrix){&(float){INFINITY}, 1, 1, 1});
    assert_refused(effcode_model_save(file, path, &error), &error, "not finite");
    g_autoptr(EffcodeModel) kept = effcode_model_load(path, "test", &error);
    g_assert_no_error(error);
}

static void test_chain_of_inputs(void)
{
    g_autofree char *path = save_example();
    g_autoptr(EffcodeModel) first = effcode_model_load(path, NULL, NULL);
    g_autoptr(EffcodeModel) bare = ec_model_new("later");
    ec_model_set_matrix(bare, "matrix", (EffcodeMatrix){&(float){7}, 1, 1, 1});
    g_autoptr(EffcodeModel) second = ec_model_derive(bare, first);
    g_autoptr(EffcodeModel) third = ec_model_derive(bare, second);
    g_assert_true(effcode_model_save(third, path, NULL));

    g_autoptr(EffcodeModel) loaded = effcode_model_load(path, "later", NULL);
    const EffcodeModel *middle = effcode_model_get_input(loaded);
    const EffcodeModel *bottom = effcode_model_get_input(middle);
    g_assert_cmpfloat(*effcode_model_get_tensor(middle, "matrix", EFFCODE_SHAPE(1, 1), NULL)->data,
                      ==, 7);
    g_assert_cmpstr(effcode_model_get_kind(bottom), ==, "test");
    g_assert_cmpstr(effcode_model_get_string(bottom, "rate", NULL), ==, "48000");
    g_assert_nonnull(effcode_model_get_tensor(bottom, "matrix", EFFCODE_SHAPE(6, 3), NULL));
    g_assert_null(effcode_model_get_input(bottom));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/model-file/round-trip", test_round_trip);
    g_test_add_func("/model-file/misfits", test_misfits);
    g_test_add_func("/model-file/bad-headers", test_bad_headers);
    g_test_add_func("/model-file/damage", test_damage);
    g_test_add_func("/model-file/failures-lose-nothing", test_failures_lose_nothing);
    g_test_add_func("/model-file/chain-of-inputs", test_chain_of_inputs);
    return g_test_run();
}
