#include "common.h"

#include <effcode/separator.h>

#include <math.h>

#include "support/scenes.h"
#include "support/streams.h"

void test_plugins_init(int *argc, char ***argv)
{
    /* First, as a stranger's plugin may warn while it is scanned, which is fatal in a test. */
    gst_init(NULL, NULL);
    g_test_init(argc, argv, G_TEST_OPTION_ISOLATE_DIRS, NULL);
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
    g_autoptr(EffcodeSeparator) separator =
        effcode_separator_new(&params, (EffcodeAudioInput){RATE, mics.rows, FALSE}, NULL);
    return test_run_stream(effcode_separator_get_stream(separator), mics, 0);
}

char *test_message_text(GstMessage *message)
{
    g_autoptr(GError) error = NULL;
    g_assert_nonnull(message);
    gst_structure_get(gst_message_get_structure(message), "gerror", G_TYPE_ERROR, &error, NULL);
    return g_strdup(error->message);
}
