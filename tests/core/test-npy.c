#include <effcode/error.h>
#include <effcode/npy.h>
#include <math.h>

#include "support/files.h"

/* A file as NumPy lays it out, with its values `slack` bytes later. */
static GBytes *make_file(guint version, const char *literal, gsize slack, gconstpointer values,
                         gsize size)
{
    g_autoptr(GString) text = g_string_new(literal);
    const gsize start = version == 1 ? 10 : 12;
    while ((start + text->len + 1) % 16 != slack)
        g_string_append_c(text, ' ');
    g_string_append_c(text, '\n');

    const guint32 length = text->len;
    GString *file = g_string_new(EFFCODE_NPY_MAGIC);
    g_string_append_len(file, (char[]){(char)version, 0}, 2);
    g_string_append_len(file, (const char *)&length, (gssize)start - 8);
    g_string_append(file, text->str);
    g_string_append_len(file, values, (gssize)size);
    return g_string_free_to_bytes(file);
}

static EffcodeNpy *parse(const char *descr, const char *rest, gconstpointer values, gsize size,
                         GError **error)
{
    g_autofree char *literal = g_strdup_printf("{'descr': %s, 'fortran_order': %s, }", descr, rest);
    g_autoptr(GBytes) file = make_file(1, literal, 0, values, size);
    return effcode_npy_parse(file, "x.npy", error);
}

static void assert_floats(EffcodeNpy *array, gsize first, gsize count, const float *expected,
                          gsize n_values)
{
    g_autoptr(GBytes) bytes = effcode_npy_read(array, first, count, NULL);
    g_assert_nonnull(bytes);
    g_assert_cmpmem(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), expected,
                    n_values * sizeof(float));
}

static void test_types(void)
{
    const struct {
        const char *code;
        gconstpointer values;
        float expected[2];
    } cases[] = {
        {"b1", (guint8[]){0, 2}, {0, 1}},
        {"i1", (gint8[]){-3, 100}, {-3, 100}},
        {"i2", (gint16[]){-300, 7}, {-300, 7}},
        {"i4", (gint32[]){-70000, 7}, {-70000, 7}},
        {"i8", (gint64[]){-(1LL << 40), 7}, {-0x1p40F, 7}},
        {"u1", (guint8[]){200, 7}, {200, 7}},
        {"u2", (guint16[]){60000, 7}, {60000, 7}},
        {"u4", (guint32[]){1U << 31, 7}, {0x1p31F, 7}},
        {"u8", (guint64[]){1ULL << 63, 7}, {0x1p63F, 7}},
        {"f2", (guint16[]){0xc100, 0x0001}, {-2.5F, 0x1p-24F}},
        {"f4", (float[]){-0.1F, 7}, {-0.1F, 7}},
        {"f8", (double[]){-0.1, 7}, {-0.1F, 7}},
    };
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        const gboolean is_big = i % 2;
        const gsize size = cases[i / 2].code[1] - '0';
        guint8 values[2 * sizeof(double)];
        for (gsize b = 0; b < 2 * size; b++)
            values[b] = ((const guint8 *)cases[i / 2].values)[is_big ? b ^ (size - 1) : b];
        g_autofree char *descr = g_strdup_printf("'%c%s'", is_big ? '>' : '<', cases[i / 2].code);
        g_autoptr(EffcodeNpy) array = parse(descr, "False, 'shape': (2,)", values, 2 * size, NULL);
        g_assert_cmpuint(effcode_npy_get_type(array), ==, i / 2);
        assert_floats(array, 0, 2, cases[i / 2].expected, 2);
    }
}

static void test_headers(void)
{
    const float values[] = {1, 2, 3, 4, 5, 6};
    for (guint version = 1; version <= 3; version++) {
        const gsize slack = version - 1;
        g_autoptr(GBytes) file =
            make_file(version, "{\"shape\":(3L,2L),\"fortran_order\":False,\"descr\":\"<f4\"}",
                      slack, values, sizeof values);
        g_autoptr(EffcodeNpy) array = effcode_npy_parse(file, "x.npy", NULL);
        assert_floats(array, 1, 2, values + 2, 4);

        /* Aligned floats are not copied. */
        g_autoptr(GBytes) all = effcode_npy_read(array, 0, 3, NULL);
        const char *end = (const char *)g_bytes_get_data(file, NULL) + g_bytes_get_size(file);
        g_assert_cmpint(g_bytes_get_data(all, NULL) == end - sizeof values, ==, slack == 0);
    }
}

static void test_fortran_order(void)
{
    enum {
        N = 17000,
        ROWS = 3,
        COLUMNS = 6,
        ENTRY = ROWS * COLUMNS
    };
    g_autofree float *ordered = g_new(float, N *ENTRY);
    g_autofree gint32 *stored = g_new(gint32, N * ENTRY);
    for (int i = 0; i < N * ENTRY; i++) {
        ordered[i] = (float)i;
        stored[i / ENTRY + N * (i / COLUMNS % ROWS + ROWS * (i % COLUMNS))] = i;
    }
    g_autoptr(EffcodeNpy) array =
        parse("'<i4'", "True, 'shape': (17000, 3, 6)", stored, sizeof(gint32[N][ENTRY]), NULL);
    for (gsize first = 0; first < N; first += 1000)
        assert_floats(array, first, 1000, ordered + first * ENTRY, 1000 * ENTRY);
    assert_floats(array, 5, 1, ordered + 5 * ENTRY, ENTRY);

    g_auto(GStrv) strings = effcode_npy_read_strings(array, 1, 1, NULL);
    g_assert_cmpstr(strings[7], ==, "25");
}

static void test_strings(void)
{
    const gunichar text[] = {0xe9, 't', 0xe9, 'a', 0, 0};
    g_autoptr(EffcodeNpy) words = parse("'<U3'", "False, 'shape': (2,)", text, sizeof text, NULL);
    g_auto(GStrv) labels = effcode_npy_read_strings(words, 0, 2, NULL);
    g_assert_cmpstrv(labels, ((const char *[]){"été", "a", NULL}));
    g_assert_null(effcode_npy_read(words, 0, 2, NULL));

    const gint64 large[] = {G_MAXINT64, G_MAXINT64 - 1};
    g_autoptr(EffcodeNpy) numbers =
        parse("'<i8'", "False, 'shape': (2,)", large, sizeof large, NULL);
    g_auto(GStrv) digits = effcode_npy_read_strings(numbers, 0, 2, NULL);
    g_assert_cmpstrv(digits,
                     ((const char *[]){"9223372036854775807", "9223372036854775806", NULL}));
}

static void test_refusals(void)
{
    static const char *const cases[][3] = {
        {"'|O'", "False, 'shape': (2,)", "Python objects"},
        {"'<c8'", "False, 'shape': (2,)", "complex"},
        {"[('a', '<f4')]", "False, 'shape': (2,)", "records"},
        {"'<f16'", "False, 'shape': (1,)", "up to 64 bits"},
        {"'<f4'", "False, 'shape': (5,)", "cut short"},
        {"'<f4'", "False, 'shape': ()", "single number"},
        {"'<f4'", "False, 'shape': (2, 0)", "empty"},
        {"'<f4'", "False, 'shape': (-2,)", "damaged"},
        {"'<f4'", "False, 'shape': (4294967296, 4294967296)", "false shape"},
        {"'<f4'", "False, 'shape': (1, 1, 1, 1, 1, 1, 1, 1, 1)", "axes"},
        {"'<f4'", "False", "damaged"},
        {"'<f8'", "False, 'shape': (2,)", "float32, in [1]"},
        {"'<f2'", "False, 'shape': (4, 2)", "float32, in [3, ...]"},
    };
    const double values[] = {1, 1e300}; /* whose last two bytes are a NaN as a float16 */
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(EffcodeNpy) array =
            parse(cases[i][0], cases[i][1], values, sizeof values, &error);
        if (array != NULL)
            g_assert_null(
                effcode_npy_read(array, 0, effcode_npy_get_shape(array).sizes[0], &error));
        g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT);
        test_assert_holds(error->message, "x.npy");
        test_assert_holds(error->message, cases[i][2]);
    }
    g_autoptr(GBytes) file = make_file(2, "{'descr': '<f8', 'fortran_order': False, 'shape': (2,)}",
                                       0, values, sizeof values);
    for (gsize size = 0; size < g_bytes_get_size(file); size++) {
        g_autoptr(GBytes) part = g_bytes_new(g_bytes_get_data(file, NULL), size);
        g_assert_null(effcode_npy_parse(part, "x.npy", NULL));
    }
}

static void test_writer(void)
{
    g_autofree char *path = test_path("x.npy");
    g_autofree char *old = g_strnfill(4096, 'x');
    g_assert_true(g_file_set_contents(path, old, -1, NULL));
    EffcodeNpyWriter *writer =
        effcode_npy_writer_new(path, EFFCODE_NPY_FLOAT32, EFFCODE_SHAPE(2, 1), NULL);
    float values[24];
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = sqrtf((float)i);
    for (gsize n = 0; n < 12; n += 3) {
        g_assert_true(effcode_npy_writer_append(writer, values + 2 * n, 3, NULL));
        g_autoptr(EffcodeNpy) so_far = effcode_npy_open(path, NULL);
        g_assert_cmpuint(effcode_npy_get_shape(so_far).rank, ==, 3);
        g_assert_cmpuint(effcode_npy_get_shape(so_far).sizes[0], ==, n + 3);
        assert_floats(so_far, 0, n + 3, values, 2 * (n + 3));
        g_assert_null(effcode_npy_read(so_far, n, 4, NULL));
    }
    g_assert_true(effcode_npy_writer_close(writer, NULL));
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    g_assert_cmpuint(g_mapped_file_get_length(file), ==, 128 + sizeof values);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/npy/types", test_types);
    g_test_add_func("/npy/headers", test_headers);
    g_test_add_func("/npy/fortran-order", test_fortran_order);
    g_test_add_func("/npy/strings", test_strings);
    g_test_add_func("/npy/refusals", test_refusals);
    g_test_add_func("/npy/writer", test_writer);
    return g_test_run();
}
