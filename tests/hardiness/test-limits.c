/* Past the limits of docs/limits.md, and short of memory, the answer is an error and not an abort.
 * All of this runs under a cap on memory. */
#include <effcode/error.h>
#include <effcode/runtime.h>
#include <effcode/separator.h>
#include <effcode/whitener.h>
#include <glib/gstdio.h>
#include <math.h>

#include "cap.h"
#include "core/model.h"
#include "specimens.h"
#include "support/files.h"
#include "support/shell.h"

#define HEADROOM ((gsize)(g_test_slow() ? 400 : 96) << 20)

static void assert_past_a_limit(const GError *error, const char *part)
{
    g_assert_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT);
    test_assert_holds(error->message, part);
}

/* Layers */

/* All its rows are one row, so it takes no memory to speak of. */
static EffcodeFrame *make_frame(guint width, guint height)
{
    EffcodeFrame *frame = effcode_frame_new(width, height);
    guint8 *row = frame->owner = g_malloc(width);
    for (guint x = 0; x < width; x++)
        row[x] = (guint8)(x * x >> 3);
    frame->release = g_free;
    frame->picture = (EffcodePicture){EFFCODE_COLOURS_GREY, .depth = 8,
                                      .components = {{row, height, width, 0, 1}}};
    return frame;
}

static gboolean try_frames(EffcodeLayerParams *params, guint width, guint height, GError **error)
{
    params->n_threads = 1;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(params, error);
    for (int t = 0; t < 2; t++) {
        if (layer == NULL || !effcode_layer_push(layer, make_frame(width, height), error))
            return FALSE;
        for (EffcodeFrame *frame; (frame = effcode_layer_pull(layer)) != NULL;)
            effcode_frame_free(frame);
    }
    return effcode_layer_interrupt(layer, error);
}

static void test_frame_size(gconstpointer kind)
{
    static const guint sizes[][2] = {{EFFCODE_MAX_FRAME_SIDE + 1, 1}, {8192, 8193}, {65536, 65536}};
    g_autofree EffcodeLayerParams *params = effcode_layer_params_new(kind);
    for (gsize i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autoptr(GError) error = NULL;
        try_frames(params, sizes[i][0], sizes[i][1], &error);
        assert_past_a_limit(error, "pixels a side");
    }
}

/* The first size leaves no room for a plane of floats, and the second leaves room for just one. */
static void test_short_of_memory(gconstpointer kind)
{
    g_autofree EffcodeLayerParams *params = effcode_layer_params_new(kind);
    const guint heights[] = {8192, MIN(HEADROOM * 2 / 3 / sizeof(float) / 8192, 8192)};
    for (gsize i = 0; i < G_N_ELEMENTS(heights); i++) {
        g_autoptr(GError) error = NULL;
        try_frames(params, 8192, heights[i], &error);
        assert_past_a_limit(error, "cannot get that much");
    }
}

/* But for numbers and `rounds`, which cost no memory. */
static void choose_at_random(GRand *rand, EffcodeLayerParams *params)
{
    g_autoptr(GString) said = g_string_new(params->kind->name);
    for (const EffcodeSetting *setting = params->kind->settings; setting->name != NULL; setting++) {
        double value = g_rand_boolean(rand);
        if (setting->type == EFFCODE_SETTING_NUMBER || g_str_equal(setting->name, "rounds") ||
            g_rand_int_range(rand, 0, 3) == 0)
            continue;
        if (setting->type == EFFCODE_SETTING_COUNT) {
            const double choices[] = {1, setting->most,
                                      round(pow(setting->most, g_rand_double(rand)))};
            value = fmax(choices[g_rand_int_range(rand, 0, 3)], setting->least);
        }
        for (int i = 0; setting->choices != NULL && setting->choices[i].name != NULL; i++)
            value = g_rand_int_range(rand, 0, i + 1) == 0 ? i : value;
        effcode_layer_params_choose(params, setting, value);
        g_string_append_printf(said, " %s=%g", setting->name, value);
    }
    params->latency = g_rand_boolean(rand) ? 0 : -1;
    g_test_message("%s latency=%g", said->str, params->latency);
}

/* Each setting is legal, but their products with each other and with the frame can be anything. */
static void test_products(gconstpointer kind)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(g_test_slow() ? g_test_rand_int() : 1);
    for (int i = 0; i < (g_test_slow() ? 20 : 4); i++) {
        g_autofree EffcodeLayerParams *params = effcode_layer_params_new(kind);
        g_autoptr(GError) error = NULL;
        choose_at_random(rand, params);
        if (!try_frames(params, 1920, i % 2 == 0 ? 1080 : 16, &error))
            g_assert_cmpuint(error->domain, ==, EFFCODE_ERROR);
    }
}

static void test_settings(gconstpointer data)
{
    const EffcodeLayerKind *kind = data;
    for (const EffcodeSetting *setting = kind->settings; setting->name != NULL; setting++) {
        if (setting->type != EFFCODE_SETTING_COUNT)
            continue;
        g_autofree EffcodeLayerParams *params = effcode_layer_params_new(kind);
        g_autoptr(GError) error = NULL;
        effcode_layer_params_choose(params, setting, setting->most + 1);
        g_assert_null(effcode_layer_new(params, &error));
        test_assert_holds(error->message, setting->name);
    }
}

/* A function of one pixel for each of many atoms would need a weight for each pixel and atom. */
static void test_synthesis(void)
{
    g_autoptr(EffcodeModel) model = ec_model_new("sparse");
    g_auto(EffcodeMatrix) atoms = effcode_matrix_new(4096, 1);
    ec_model_set_tensor(model, "dictionary", EFFCODE_SHAPE(4096, 1, 1, 1), atoms);
    g_autofree EffcodeLayerParams *params =
        effcode_layer_params_new(effcode_layer_kind_find("synth"));
    g_autoptr(GError) error = NULL;
    params->model = model;
    try_frames(params, 1280, 720, &error);
    assert_past_a_limit(error, "the limit is 8 GB");
}

/* Audio */

static void test_audio(void)
{
    static const struct {
        EffcodeAudioInput input;
        const char *part;
    } cases[] = {
        {{.rate = 48000, .n_channels = EFFCODE_MAX_CHANNELS + 1}, "32"},
        {{.rate = EFFCODE_MAX_RATE + 1, .n_channels = 2}, "768000"},
        {{.rate = 48000, .n_channels = 16}, "cannot get that much"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases) - !CAN_CAP_MEMORY; i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(effcode_separator_new(NULL, cases[i].input, &error));
        assert_past_a_limit(error, cases[i].part);
        g_clear_error(&error);
        g_assert_null(effcode_whitener_new(NULL, cases[i].input, &error));
        assert_past_a_limit(error, cases[i].part);
    }
}

/* Model files */

/* The file is one hole after its header, so it takes no room on the disk. */
static void write_hollow_model(gsize n_floats)
{
    g_autofree char *header = g_strdup_printf(
        "{\"__metadata__\":{\"format\":\"effcode\",\"version\":\"1\",\"kind\":\"sparse\"},"
        "\"dictionary\":{\"dtype\":\"F32\",\"shape\":[%zu],\"data_offsets\":[0,%zu]}}",
        n_floats, n_floats * sizeof(float));
    const guint64 length = strlen(header);
    g_autoptr(GString) bytes = g_string_new_len((const char *)&length, sizeof length);
    g_string_append(bytes, header);
    g_assert_true(g_file_set_contents("model", bytes->str, (gssize)bytes->len, NULL));
    g_assert_no_errno(truncate("model", (off_t)(bytes->len + n_floats * sizeof(float))));
}

static void test_model_size(void)
{
    const gsize sizes[] = {(gsize)EFFCODE_MAX_MODEL_BYTES, HEADROOM * 2 / 3};
    const char *parts[] = {"the limit is 2 GB", "cannot get that much"};
    test_enter_folder();
    for (gsize i = 0; i < G_N_ELEMENTS(sizes) - !CAN_CAP_MEMORY; i++) {
        g_autoptr(GError) error = NULL;
        write_hollow_model(sizes[i] / sizeof(float));
        g_assert_null(effcode_model_load("model", NULL, &error));
        assert_past_a_limit(error, parts[i]);
    }
}

static void test_command(void)
{
    test_enter_folder();
    RUN("(printf 'P5 8192 8192 255 ' && head -c 64M /dev/zero) >big.pgm && ulimit -Sv 1000000 && "
        "! " COMMAND_PATH " apply " FIXTURES "/whiten.safetensors big.pgm -o out.npy 2>said && "
        "cat said && grep 'frames of 8192x8192 would take' said && [[ ! -e out.npy ]]");
}

static void add_for_kinds(const char *name, GTestDataFunc test)
{
    for (const EffcodeLayerKind *const *kind = effcode_layer_kinds(); *kind != NULL; kind++) {
        g_autofree char *path = g_strjoin("/", "/limits", name, (*kind)->name, NULL);
        if ((*kind)->on_frames != NULL)
            g_test_add_data_func(path, *kind, test);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    effcode_limit_blas_threads();
    /* What the libraries map once and for all is not the subject here. */
    effcode_model_unref(
        test_learn_specimen(effcode_layer_kind_find("sparse"), EFFCODE_SOURCE_VIDEO));
    test_cap_memory(HEADROOM);

    add_for_kinds("frame-size", test_frame_size);
    add_for_kinds("settings", test_settings);
    g_test_add_func("/limits/synthesis", test_synthesis);
    g_test_add_func("/limits/audio", test_audio);
    g_test_add_func("/limits/model-size", test_model_size);
    if (CAN_CAP_MEMORY) {
        add_for_kinds("short-of-memory", test_short_of_memory);
        add_for_kinds("products", test_products);
        g_test_add_func("/limits/command", test_command);
    }
    return g_test_run();
}
