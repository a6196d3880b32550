/* The separator and the whitener at short latencies, with their real learners. */
#include <effcode/separator.h>
#include <effcode/whitener.h>

#include <math.h>

#include "support/scenes.h"
#include "support/scores.h"
#include "support/streams.h"

#define RATE 8000
#define N_MICS 2

static const EffcodeAudioInput from_a_pipe = {RATE, N_MICS, .live = TRUE};

static EffcodeMatrix record_room(gsize n_frames)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(2, n_frames, RATE, 1);
    g_autoptr(EcFilterBank) mix = test_room_mix(N_MICS, 2, RATE, 0.1, 1);
    return test_filter(mix, talkers);
}

/* Latency */

#define N_SEPARATOR_METHODS (EFFCODE_SEPARATOR_ROOM + 1)

/* The whitener's methods are numbered after the separator's. */
static EffcodeMatrix run_method(guint method, double latency, EffcodeMatrix input, gsize piece)
{
    EffcodeSeparatorParams separating = effcode_separator_defaults();
    EffcodeWhitenerParams whitening = effcode_whitener_defaults();
    g_autoptr(EffcodeSeparator) separator = NULL;
    g_autoptr(EffcodeWhitener) whitener = NULL;
    separating.stream.latency = latency;
    separating.stream.n_threads = piece > 0 ? 2 : 1;
    whitening.stream = separating.stream;
    if (method < N_SEPARATOR_METHODS) {
        separating.method = method;
        separating.select = latency < 10 ? EFFCODE_SELECT_SPEAKING : EFFCODE_SELECT_ALL;
        separator = effcode_separator_new(&separating, from_a_pipe, NULL);
    } else {
        whitening.method = method - N_SEPARATOR_METHODS;
        whitener = effcode_whitener_new(&whitening, from_a_pipe, NULL);
    }
    EffcodeAudioStream *stream = separator != NULL ? effcode_separator_get_stream(separator)
                                                   : effcode_whitener_get_stream(whitener);
    g_assert_cmpuint(effcode_audio_stream_get_latency(stream), ==, latency * RATE / 1000);
    return test_run_stream(stream, input, piece);
}

static void test_latency_is_the_truth(gconstpointer data)
{
    const guint method = GPOINTER_TO_UINT(data);
    const double latencies[] = {8, 32, 1200};
    const gsize change = 2 * RATE - 77;
    g_auto(EffcodeMatrix) input = record_room(2 * RATE + 500);
    g_auto(EffcodeMatrix) changed = test_noise(N_MICS, input.columns, 0.3, 2);
    effcode_matrix_copy(effcode_matrix_columns(changed, 0, change),
                        effcode_matrix_columns(input, 0, change));

    for (gsize i = 0; i < G_N_ELEMENTS(latencies); i++) {
        const gsize n_safe = change - (gsize)(latencies[i] * RATE / 1000);
        g_auto(EffcodeMatrix) first = run_method(method, latencies[i], input, 0);
        g_auto(EffcodeMatrix) second = run_method(method, latencies[i], changed, 37);
        g_assert_cmpfloat(test_max_difference(effcode_matrix_columns(first, 0, n_safe),
                                              effcode_matrix_columns(second, 0, n_safe)),
                          ==, 0);
        g_assert_cmpfloat(test_max_difference(first, second), >, 0);
    }
}

/* A click would show in the second difference, which is all but zero for low tones. There is a DC
 * offset too, which is found and taken off on the way. */
static void test_no_clicks(gconstpointer method)
{
    g_auto(EffcodeMatrix) input = effcode_matrix_new(N_MICS, 3 * RATE);
    for (gsize t = 0; t < input.columns; t++) {
        const double angle = 2 * G_PI * (double)t / RATE;
        const double first = 0.1 * sin(96 * angle) * (1.2 + sin(1.5 * angle));
        const double second = 0.1 * sin(160 * angle) * (1.2 + cos(2.5 * angle));
        effcode_matrix_row(input, 0)[t] = (float)(first + 0.6 * second + 0.1);
        effcode_matrix_row(input, 1)[t] = (float)(0.5 * first - second);
    }
    g_auto(EffcodeMatrix) output = run_method(GPOINTER_TO_UINT(method), 32, input, 0);
    const double peak = test_peak(output);
    g_assert_cmpfloat(test_si_sdr(input.data + 2 * RATE, output.data + 2 * RATE, RATE), <, 10);
    for (gsize row = 0; row < output.rows; row++) {
        const float *x = effcode_matrix_row(output, row);
        for (gsize t = RATE / 8; t < output.columns - RATE / 8; t++)
            g_assert_cmpfloat(fabsf(x[t - 1] - 2 * x[t] + x[t + 1]), <, 0.04 * peak);
    }
}

/* Delays */

/* Two talkers at three microphones, in samples. The last microphone is wired the other way round.
 */
static const double true_delays[2][3] = {{0, 2.3, -1.6}, {0, -3.75, 4.5}};

static EffcodeMatrix record_delayed(gsize n_frames)
{
    const gsize lead = 40;
    g_auto(EffcodeMatrix) talkers = test_talkers(2, n_frames, RATE, 3);
    g_auto(EffcodeMatrix) noise = test_noise(3, n_frames, 3e-4, 3);
    g_autoptr(EcFilterBank) mix = ec_filter_bank_new(3, 2, 2 * lead, lead);
    for (gsize row = 0; row < mix->taps.rows; row++) {
        for (gsize k = 0; k < 2 * lead; k++) {
            const double x = G_PI * ((double)k - (double)lead - true_delays[row % 2][row / 2]);
            const double window = pow(cos(x / (double)(2 * lead)), 2) * (row / 2 == 2 ? -1 : 1);
            effcode_matrix_row(mix->taps, row)[k] = (float)(x != 0 ? window * sin(x) / x : 1);
        }
    }
    const EffcodeMatrix mics = test_filter(mix, talkers);
    for (gsize i = 0; i < mics.rows * mics.stride; i++)
        mics.data[i] += noise.data[i];
    return mics;
}

static void test_delays(gconstpointer latency)
{
    g_auto(EffcodeMatrix) input = record_delayed(6 * RATE);
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.stream.latency = GPOINTER_TO_INT(latency);
    params.n_sources = 2;
    params.reference = EFFCODE_REFERENCE_FIRST;
    g_autoptr(EffcodeSeparator) separator =
        effcode_separator_new(&params, (EffcodeAudioInput){RATE, .n_channels = 3}, NULL);
    effcode_separator_set_watching(separator, TRUE);
    g_auto(EffcodeMatrix) output =
        test_run_stream(effcode_separator_get_stream(separator), input, 0);

    const EffcodeSeparatorStatus status = effcode_separator_get_status(separator);
    const guint swapped = status.delays[0][1] < 0;
    for (guint source = 0; source < 2; source++) {
        for (guint mic = 0; mic < 3; mic++)
            g_assert_cmpfloat_with_epsilon(status.delays[source ^ swapped][mic] * RATE,
                                           true_delays[source][mic], 0.1);
    }
}

/* Real time */

/* The sanitizers have this, and nothing else tells of each allocation. */
int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                              void (*on_free)(const volatile void *))
    __attribute__((weak));

static _Thread_local guint n_heap_calls;

static void count_free(G_GNUC_UNUSED const volatile void *memory)
{
    n_heap_calls++;
}

static void count_malloc(const volatile void *memory, G_GNUC_UNUSED size_t size)
{
    count_free(memory);
}

static void test_no_allocation(void)
{
    if (__sanitizer_install_malloc_and_free_hooks == NULL) {
        g_test_skip("needs a sanitizer");
        return;
    }
    enum {
        PIECE = RATE / 100
    };
    g_auto(EffcodeMatrix) input = record_room(4 * RATE);
    g_autofree float *frames = test_interleave(input);
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.method = EFFCODE_SEPARATOR_ROOM;
    params.select = EFFCODE_SELECT_SPEAKING;
    __sanitizer_install_malloc_and_free_hooks(count_malloc, count_free);
    g_autoptr(EffcodeSeparator) separator =
        effcode_separator_new(&params, (EffcodeAudioInput){RATE, N_MICS, TRUE, TRUE}, NULL);
    EffcodeAudioStream *stream = effcode_separator_get_stream(separator);
    effcode_separator_set_watching(separator, TRUE);
    g_assert_cmpuint(n_heap_calls, >, 0);

    /* Each new contrast is a new set of filters. */
    double contrast = 0;
    guint n_updates = 0;
    n_heap_calls = 0;
    for (gsize i = 0; n_updates < 4 || i < 2000; i++, g_usleep(200)) {
        float heard[RATE];
        effcode_audio_stream_feed(stream, frames + i * PIECE % input.columns * N_MICS, PIECE);
        if (i % 900 == 300)
            effcode_audio_stream_interrupt(stream);
        if (i % 1900 == 100)
            effcode_audio_stream_flush(stream);
        effcode_audio_stream_read(stream, heard, RATE);
        effcode_separator_take_voices(separator);
        n_updates += effcode_separator_get_status(separator).contrast != contrast;
        contrast = effcode_separator_get_status(separator).contrast;
    }
    g_assert_cmpuint(n_heap_calls, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (guint method = 0; method <= N_SEPARATOR_METHODS + EFFCODE_WHITENER_SPECTRAL; method++) {
        const char *name = method < N_SEPARATOR_METHODS
                               ? effcode_separator_method_name(method)
                               : effcode_whitener_method_name(method - N_SEPARATOR_METHODS);
        g_autofree char *path = g_strconcat("/live/latency-is-the-truth/", name, NULL);
        g_test_add_data_func(path, GUINT_TO_POINTER(method), test_latency_is_the_truth);
    }
    g_test_add_data_func("/live/no-clicks/sobi", GUINT_TO_POINTER(EFFCODE_SEPARATOR_SOBI),
                         test_no_clicks);
    g_test_add_data_func("/live/no-clicks/room", GUINT_TO_POINTER(EFFCODE_SEPARATOR_ROOM),
                         test_no_clicks);
    g_test_add_data_func("/live/delays/short", GINT_TO_POINTER(32), test_delays);
    g_test_add_data_func("/live/delays/file", GINT_TO_POINTER(-1), test_delays);
    g_test_add_func("/live/real-time/no-allocation", test_no_allocation);
    return g_test_run();
}
