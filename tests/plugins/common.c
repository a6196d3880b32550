#include "common.h"

#include <effcode/separator.h>

#include <glib/gstdio.h>
#include <math.h>

#include "support/files.h"
#include "support/scenes.h"
#include "support/streams.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

/* GLib abandons its table of quarks each time that GStreamer outgrows it. The first is made while
 * the loader runs, which only the slow unwinder can see. */
const char *__asan_default_options(void)
{
    return "fast_unwind_on_malloc=0:malloc_context_size=10:print_suppressions=0";
}

const char *__lsan_default_suppressions(void)
{
    return "leak:ld-linux\nleak:g_quark_from\nleak:g_intern\n";
}
#endif

void test_plugins_init(int *argc, char ***argv)
{
    /* First, as a stranger's plugin may warn while it is scanned, which is fatal in a test. */
    gst_init(NULL, NULL);
    g_test_init(argc, argv, NULL);

    /* By name, as GStreamer's scanner cannot load a plugin that was built with a sanitizer. */
    g_autoptr(GError) error = NULL;
    g_autoptr(GstPlugin) plugin = gst_plugin_load_file(PLUGIN_PATH, &error);
    g_assert_no_error(error);
}

const char *const *test_list_elements(void)
{
    static const char *names[64];
    GList *factories = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "effcode");
    factories = g_list_sort(factories, gst_plugin_feature_rank_compare_func);
    g_assert_nonnull(factories);
    g_assert_cmpuint(g_list_length(factories), <, G_N_ELEMENTS(names));
    const char **name = names;
    for (const GList *each = factories; each != NULL; each = each->next)
        *name++ = g_intern_string(GST_OBJECT_NAME(each->data));
    gst_plugin_feature_list_free(factories);
    return names;
}

gboolean test_takes_audio(const char *element)
{
    g_autoptr(GstElementFactory) factory = gst_element_factory_find(element);
    return strstr(gst_element_factory_get_metadata(factory, GST_ELEMENT_METADATA_KLASS), "Audio") !=
           NULL;
}

GPtrArray *test_list_properties(GstElement *element)
{
    GPtrArray *own = g_ptr_array_new();
    g_autofree GParamSpec **all = g_object_class_list_properties(G_OBJECT_GET_CLASS(element), NULL);
    for (GParamSpec **spec = all; *spec != NULL; spec++) {
        if ((*spec)->owner_type != GST_TYPE_OBJECT &&
            !g_str_has_prefix(g_type_name((*spec)->owner_type), "GstBase"))
            g_ptr_array_add(own, *spec);
    }
    return own;
}

EffcodeMatrix test_recording(guint n_mics, gsize n_frames)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, n_frames, RATE, 1);
    g_autoptr(EcFilterBank) mix = test_matrix_mix(n_mics, 2, 1);
    const EffcodeMatrix mics = test_filter(mix, talkers);
    for (gsize i = 0; i < mics.rows * mics.stride; i++)
        mics.data[i] = roundf(mics.data[i] * 32768) / 32768;
    return mics;
}

EffcodeMatrix test_library_result(EffcodeMatrix mics)
{
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.method = EFFCODE_SEPARATOR_SOBI;
    g_autoptr(EffcodeSeparator) separator = effcode_separator_new(
        &params, (EffcodeAudioInput){.rate = RATE, .n_channels = mics.rows}, NULL);
    return test_run_stream(effcode_separator_get_stream(separator), mics, 0);
}

char *test_message_text(GstMessage *message)
{
    g_autoptr(GError) error = NULL;
    g_assert_nonnull(message);
    gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR, &error, NULL);
    return g_strdup(error->message);
}

void test_write_wav(const char *path, EffcodeMatrix signal)
{
    const guint32 n = signal.rows;
    const guint32 size = 2 * n * signal.columns;
    const guint32 header[] = {GST_STR_FOURCC("RIFF"),
                              36 + size,
                              GST_STR_FOURCC("WAVE"),
                              GST_STR_FOURCC("fmt "),
                              16,
                              1 | n << 16,
                              RATE,
                              2 * n * RATE,
                              2 * n | 16 << 16,
                              GST_STR_FOURCC("data"),
                              size};
    g_autofree float *frames = test_interleave(signal);
    g_autoptr(GString) bytes = g_string_new_len((const char *)header, sizeof header);
    for (gsize i = 0; i < size / 2; i++)
        g_string_append_len(bytes, (const char *)&(gint16){(gint16)(frames[i] * 32768)}, 2);
    g_assert_true(g_file_set_contents(path, bytes->str, (gssize)bytes->len, NULL));
}

EffcodeMatrix test_read_floats(const char *path, guint n_channels)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return test_deinterleave((float *)bytes, n_channels, size / sizeof(float) / n_channels);
}

void test_stop_pipeline(Pipeline *pipeline)
{
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_object_unref(pipeline);
}

Pipeline *test_start_pipeline(const char *line)
{
    g_autoptr(GError) error = NULL;
    g_test_message("%s", line);
    Pipeline *pipeline = gst_parse_launch(line, &error);
    g_assert_no_error(error);
    gst_element_set_state(gst_object_ref_sink(pipeline), GST_STATE_PLAYING);
    return pipeline;
}

GstMessage *test_wait_for(Pipeline *pipeline, GstMessageType types)
{
    GstMessage *message = gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), TIMEOUT, types);
    g_assert_nonnull(message);
    return message;
}

void test_run_pipeline(const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(Pipeline) pipeline = test_start_pipeline(line);
    g_autoptr(GstMessage) end = test_wait_for(pipeline, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    g_autofree char *error =
        GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR ? test_message_text(end) : NULL;
    if (reason == NULL)
        g_assert_cmpstr(error, ==, NULL);
    else
        test_assert_holds(error != NULL ? error : "no error", reason);
}
