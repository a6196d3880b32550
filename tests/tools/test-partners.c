/* The second input of a source stays in step with the first. */
#include "arrays.h"
#include "sandbox.h"
#include "source/source.h"

/* More than two blocks. */
#define N_SAMPLES 40000

static void save_ramp(const char *name, gsize count)
{
    g_autofree float *ramp = g_new(float, count);
    for (gsize i = 0; i < count; i++)
        ramp[i] = (float)i;
    save_array(name, EFFCODE_NPY_FLOAT32, EFFCODE_SHAPE(count, 1), ramp);
}

/* All of the partner's floats, as a second pass gives them; or NULL. */
static GArray *read_partner(const char *first, const char *partner, PartnerRole role,
                            GError **error)
{
    const SourceOptions options = {.partner = partner, .partner_role = role, .rewinds = TRUE};
    g_autoptr(Source) source = source_open((const char *[]){first, NULL}, &options, error);
    if (source == NULL)
        return NULL;
    EffcodeFrame *frame = NULL;
    g_assert_true(source_read(source, &frame, NULL));
    effcode_frame_free(frame);
    source_rewind(source);

    GArray *floats = g_array_new(FALSE, FALSE, sizeof(float));
    for (; source_read(source, &frame, NULL) && frame != NULL; effcode_frame_free(frame)) {
        const EffcodeFeature *rows = effcode_frame_find(frame, EFFCODE_PARTNER);
        if (role != PARTNER_NOISE)
            g_assert_cmpuint(rows->layout.rows, ==,
                             effcode_frame_find(frame, EFFCODE_SAMPLES)->layout.rows);
        g_array_append_vals(floats, rows->data, effcode_layout_count(rows->layout));
    }
    return floats;
}

static void test_lengths(void)
{
    static const gsize lengths[] = {100, N_SAMPLES, 3 * N_SAMPLES + 1};
    save_ramp("x.npy", N_SAMPLES);
    for (gsize i = 0; i < G_N_ELEMENTS(lengths); i++) {
        save_ramp("y.npy", lengths[i]);
        g_autoptr(GArray) noise = read_partner("x.npy", "y.npy", PARTNER_NOISE, NULL);
        g_assert_cmpuint(noise->len, ==, lengths[i]);
        g_assert_cmpfloat(g_array_index(noise, float, noise->len - 1), ==, lengths[i] - 1);

        g_autoptr(GError) error = NULL;
        g_autoptr(GArray) view = read_partner("x.npy", "y.npy", PARTNER_VIEW, &error);
        if (lengths[i] == N_SAMPLES)
            g_assert_cmpmem(view->data, view->len * sizeof(float), noise->data,
                            noise->len * sizeof(float));
        else
            assert_contains(error->message, "'y.npy' must have a row for each sample of 'x.npy'");
    }
}

static void assert_classes(const char *name)
{
    static const float expected[] = {2, 1, 0, 2, 3};
    g_autoptr(GArray) classes = read_partner("x.npy", name, PARTNER_LABELS, NULL);
    g_assert_cmpmem(classes->data, classes->len * sizeof(float), expected, sizeof expected);
}

static void test_labels(void)
{
    static const char text[] = "\xef\xbb\xbf"
                               "black cat\r\n10\r 9 \nblack cat\nété\n\n";
    save_ramp("x.npy", 5);
    write_file("labels.txt", text, strlen(text));
    assert_classes("labels.txt");
    save_array("labels.npy", EFFCODE_NPY_INT64, EFFCODE_SHAPE(5),
               (gint64[]){1 << 30, 7, -1, 1 << 30, (1 << 30) + 1});
    assert_classes("labels.npy");

    g_autoptr(GError) error = NULL;
    write_file("labels.txt", "a\n\nb\nc\nd\n", 9);
    g_assert_null(read_partner("x.npy", "labels.txt", PARTNER_LABELS, &error));
    assert_contains(error->message, "no label on line 2");
}

static void test_pairs(void)
{
    static const char text[] = "bold\tletter a\nthin , b\r\nbold   b\n";
    static const float expected[] = {0, 1, 1, 0, 0, 0};
    save_ramp("x.npy", 3);
    write_file("pairs.txt", text, strlen(text));
    g_autoptr(GArray) classes = read_partner("x.npy", "pairs.txt", PARTNER_PAIRS, NULL);
    g_assert_cmpmem(classes->data, classes->len * sizeof(float), expected, sizeof expected);

    static const float kept[] = {7, 1, -2, 0, 7, 0};
    write_file("pairs.txt", "7 b\n-2 5\n7 5\n", 13);
    g_autoptr(GArray) numbers = read_partner("x.npy", "pairs.txt", PARTNER_PAIRS, NULL);
    g_assert_cmpmem(numbers->data, numbers->len * sizeof(float), kept, sizeof kept);

    g_autoptr(GError) error = NULL;
    write_file("pairs.txt", "a b\na b c\na b\n", 14);
    g_assert_null(read_partner("x.npy", "pairs.txt", PARTNER_PAIRS, &error));
    assert_contains(error->message, "no pair of labels on line 2");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    sandbox_add_test("/partners/lengths", test_lengths);
    sandbox_add_test("/partners/labels", test_labels);
    sandbox_add_test("/partners/pairs", test_pairs);
    return g_test_run();
}
