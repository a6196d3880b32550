/* featuresink, and the files that it writes. */
#include <effcode/npy.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#include "common.h"
#include "support/files.h"
#include "video.h"

#define FILM                                                                                       \
    "videotestsrc pattern=zone-plate kx2=40 ky2=40 kt=9 num-buffers=%d ! "                         \
    "video/x-raw,width=16,height=8 ! "
#define CODES FILM "sparsecode atoms=6 patch-size=4 patch-frames=1 lambda=0.5 ! "
#define N_CODES (2 * 4 * 6)

/* Doubles, which last until the test ends. */
static const double *read_array(const char *path, EffcodeShape wanted)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EffcodeNpy) array = effcode_npy_open(path, &error);
    g_assert_no_error(error);
    const EffcodeShape shape = effcode_npy_get_shape(array);
    g_assert_cmpmem(shape.sizes, shape.rank * sizeof(gsize), wanted.sizes,
                    wanted.rank * sizeof(gsize));
    GBytes *bytes = effcode_npy_read_doubles(array, 0, shape.sizes[0], NULL);
    g_test_queue_destroy((GDestroyNotify)g_bytes_unref, bytes);
    return g_bytes_get_data(bytes, NULL);
}

static GStrv read_lines(const char *path)
{
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_assert_true(g_str_has_suffix(text, "\n"));
    return g_strsplit(g_strchomp(text), "\n", 0);
}

static void assert_text_holds(const double *codes)
{
    g_auto(GStrv) lines = read_lines("a.CSV");
    g_assert_cmpuint(g_strv_length(lines), ==, 4);
    g_assert_true(g_str_has_prefix(lines[0], "time,codes_0_0_0,codes_0_0_1,"));
    g_assert_true(g_str_has_suffix(lines[0], ",codes_1_3_5"));
    for (guint t = 0; t < 3; t++) {
        g_auto(GStrv) cells = g_strsplit(lines[t + 1], ",", 0);
        g_assert_cmpuint(g_strv_length(cells), ==, 1 + N_CODES);
        g_assert_cmpfloat_with_epsilon(g_ascii_strtod(cells[0], NULL), t / 30.0, 1e-8);
        for (guint i = 0; i < N_CODES; i++)
            g_assert_cmpfloat((float)g_ascii_strtod(cells[i + 1], NULL), ==,
                              codes[t * N_CODES + i]);
    }
}

static void assert_sparse_holds(const double *codes)
{
    const double *starts = read_array("a.csr/indptr.npy", EFFCODE_SHAPE(4));
    const gsize n = (gsize)starts[3];
    const double *data = read_array("a.csr/data.npy", EFFCODE_SHAPE(n));
    const double *indices = read_array("a.csr/indices.npy", EFFCODE_SHAPE(n));
    g_assert_true(n > 0 && n < 3 * N_CODES);
    g_assert_cmpmem(read_array("a.csr/shape.npy", EFFCODE_SHAPE(3)), 3 * sizeof(double),
                    ((double[]){2, 4, 6}), 3 * sizeof(double));
    g_assert_cmpfloat_with_epsilon(read_array("a.csr/times.npy", EFFCODE_SHAPE(3))[1], 1 / 30.0,
                                   1e-8);
    double dense[3][N_CODES] = {0};
    for (guint t = 0; t < 3; t++) {
        for (gsize i = (gsize)starts[t]; i < (gsize)starts[t + 1]; i++)
            dense[t][(gsize)indices[i]] = data[i];
    }
    for (guint i = 0; i < 3 * N_CODES; i++)
        g_assert_cmpfloat(dense[i / N_CODES][i % N_CODES], ==, codes[i]);
}

static void test_forms(void)
{
    test_enter_folder();
    test_run_pipeline(NULL,
                      CODES "tee name=t ! queue ! featuresink location=a.npy "
                            "t. ! queue ! featuresink location=a.CSV "
                            "t. ! queue ! featuresink location=a.csr "
                            "t. ! queue ! featuresink location=luma feature=luma",
                      3);
    const double *codes = read_array("a.npy", EFFCODE_SHAPE(3, 2, 4, 6));
    g_assert_cmpfloat_with_epsilon(read_array("a.times.npy", EFFCODE_SHAPE(3))[2], 2 / 30.0, 1e-8);
    assert_text_holds(codes);
    assert_sparse_holds(codes);
    read_array("luma.times.npy", EFFCODE_SHAPE(3));
    read_array("luma", EFFCODE_SHAPE(3, 8, 16, 1));
    test_run_pipeline("already there", CODES "featuresink location=a.csr", 1);
}

/* The file is valid after each frame. Another size goes on in a file that was not there. */
static void test_growth(void)
{
    test_enter_folder();
    g_assert_true(g_file_set_contents("a.1.npy", "precious\n", -1, NULL));
    g_autoptr(Rig) whitener = test_rig_new("videowhiten", "", FALSE);
    g_autoptr(Rig) sink = test_rig_new("featuresink", "location=a.npy", FALSE);
    for (guint t = 0; t < 4; t++) {
        const guint width = t < 2 ? 5 : 7;
        test_rig_set_video(whitener, GST_VIDEO_FORMAT_GRAY8, (int)width, 3, 30);
        test_rig_set_video(sink, GST_VIDEO_FORMAT_GRAY8, (int)width, 3, 30);
        GstBuffer *buffer =
            gst_harness_push_and_pull(whitener->harness, test_rig_frame(whitener, t, 0));
        const float first = effcode_buffer_get_feature(buffer, NULL)->data[0];
        test_rig_push(sink, buffer);
        const double *found =
            read_array(t < 2 ? "a.npy" : "a.2.npy", EFFCODE_SHAPE(t % 2 + 1, 3, width, 1));
        g_assert_cmpfloat(found[t % 2 * 3 * width], ==, first);
    }
    g_autoptr(GPtrArray) warnings = test_rig_take_messages(sink, GST_MESSAGE_WARNING);
    g_assert_cmpuint(warnings->len, ==, 1);
    g_auto(GStrv) kept = read_lines("a.1.npy");
    g_assert_cmpstr(kept[0], ==, "precious");
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"location=old.npy", "old.npy: that file is already there"},
        {"location=old", "old.times.npy: that file is already there"},
        {"location=absent/a.npy", "absent/a.npy"},
        {"location=. overwrite=true", "not a regular file"},
        {"location=a.npz", ".csr"},
        {"", "location="},
        {"location=old.npy overwrite=true feature=codes", "are: luma, whitened"},
    };
    test_enter_folder();
    test_run_pipeline(NULL, FILM "videowhiten ! featuresink location=old.npy", 2);
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        test_run_pipeline(cases[i][1], FILM "videowhiten ! featuresink %s", 1, cases[i][0]);
    test_run_pipeline(NULL, FILM "videowhiten ! featuresink location=old.npy overwrite=true", 0);
    read_array("old.npy", EFFCODE_SHAPE(2, 8, 16, 1));
    test_run_pipeline(NULL, FILM "videowhiten ! featuresink location=old.npy overwrite=true", 1);
    read_array("old.npy", EFFCODE_SHAPE(1, 8, 16, 1));
}

/* A limit on the size of files stands in for a full disk. The second run starts from READY. */
static void test_full_disk(void)
{
    struct rlimit usual;
    test_enter_folder();
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    /* Nothing is printed meanwhile, as the limit would apply to a log too. */
    g_autoptr(GstElement) pipeline = gst_object_ref_sink(gst_parse_launch(
        "videotestsrc ! video/x-raw,width=16,height=8 ! videowhiten ! featuresink name=sink",
        NULL));
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    for (guint i = 0; i < 2; i++) {
        g_object_set(sink, "location", i == 0 ? "a.npy" : "a.csv", NULL);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){8000, usual.rlim_max});
        gst_element_set_state(pipeline, GST_STATE_PLAYING);
        g_autoptr(GstMessage) failure = test_wait_for(pipeline, GST_MESSAGE_ERROR);
        gst_element_set_state(pipeline, i == 0 ? GST_STATE_READY : GST_STATE_NULL);
        gst_bus_set_flushing(GST_ELEMENT_BUS(pipeline), TRUE);
        gst_bus_set_flushing(GST_ELEMENT_BUS(pipeline), FALSE);
        setrlimit(RLIMIT_FSIZE, &usual);
        g_autofree char *text = test_message_text(failure);
        test_assert_holds(text, "Cannot write a.");
    }
    read_array("a.npy", EFFCODE_SHAPE(15, 8, 16, 1));
    read_array("a.times.npy", EFFCODE_SHAPE(15));
    g_auto(GStrv) lines = read_lines("a.csv");
    g_assert_cmpuint(g_strv_length(lines), >, 2);
}

int main(int argc, char **argv)
{
    test_plugins_init(&argc, &argv);
    g_test_add_func("/feature-sink/forms", test_forms);
    g_test_add_func("/feature-sink/growth", test_growth);
    g_test_add_func("/feature-sink/refusals", test_refusals);
    g_test_add_func("/feature-sink/full-disk", test_full_disk);
    return g_test_run();
}
