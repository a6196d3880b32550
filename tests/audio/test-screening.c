/* Channels that are no microphones: how they are found, and what the separator then does. */
#include <effcode/runtime.h>
#include <effcode/separator.h>

#include <math.h>
#include <string.h>

#include "audio/screening.h"
#include "support/files.h"
#include "support/scenes.h"
#include "support/scores.h"
#include "support/streams.h"

#define RATE 8000
#define SECONDS(n) ((gsize)((n)*RATE))
#define LENGTH SECONDS(4)

#define METHOD(name) GUINT_TO_POINTER(EFFCODE_SEPARATOR_##name)

static EffcodeMatrix record(EcFilterBank *mix, gsize length)
{
    g_auto(EffcodeMatrix) talkers = test_talkers(mix->n_inputs, length, RATE, 1);
    const EffcodeMatrix mics = test_filter(mix, talkers);
    ec_filter_bank_unref(mix);
    return mics;
}

static EffcodeMatrix record_room(guint n_mics)
{
    return record(test_room_mix(n_mics, 2, RATE, 0.1, 1), LENGTH);
}

static void mute(EffcodeMatrix signal, guint channel, gsize first, gsize end)
{
    memset(effcode_matrix_row(signal, channel) + first, 0, (end - first) * sizeof(float));
}

/* An extra channel: a sum of the first two microphones, noise and an offset, rounded to 16 bits. */
typedef struct {
    EcChannelKind kind;
    float gains[2];
    gsize delay;
    float noise;
    float colour; /* the pole of a low-pass filter on the noise */
    float offset;
} Extra;

static const Extra extras[] = {
    {.kind = EC_CHANNEL_DEAD},
    {EC_CHANNEL_DEAD, .offset = 0.25F},
    {EC_CHANNEL_DEAD, .noise = 2e-5F},
    {EC_CHANNEL_COPY, .gains = {1, 0}},
    {EC_CHANNEL_COPY, .gains = {-0.3F, 0}, .delay = 5},
    {EC_CHANNEL_COPY, .gains = {1, 0}, .noise = 5e-4F},
    {EC_CHANNEL_COPY, .gains = {0, 1}, .noise = 5e-4F},
    {EC_CHANNEL_MIXDOWN, .gains = {0.5F, 0.5F}},
    {EC_CHANNEL_NOISE, .noise = 0.2F},
    {EC_CHANNEL_NOISE, .noise = 0.02F, .colour = 0.98F},
};

static EffcodeMatrix insert(EffcodeMatrix mics, guint place, const Extra *extra)
{
    const EffcodeMatrix all = test_noise(mics.rows + 1, mics.columns, extra->noise, 7);
    for (guint mic = 0; mic < mics.rows; mic++)
        effcode_matrix_copy(effcode_matrix_rows(all, mic + (mic >= place), 1),
                            effcode_matrix_rows(mics, mic, 1));
    float *channel = effcode_matrix_row(all, place);
    float noise = 0;
    for (gsize t = 0; t < mics.columns; t++) {
        noise = extra->colour * noise + channel[t];
        float sum = noise + extra->offset;
        for (guint mic = 0; mic < 2 && t >= extra->delay; mic++)
            sum += extra->gains[mic] * effcode_matrix_row(mics, mic)[t - extra->delay];
        channel[t] = roundf(sum * 32768) / 32768;
    }
    return all;
}

/* The screening */

static void test_finds_extras(void)
{
    for (guint n_mics = 2; n_mics <= 3; n_mics++) {
        g_auto(EffcodeMatrix) mics = record_room(n_mics);
        for (gsize i = 0; i < G_N_ELEMENTS(extras) * (n_mics + 1); i++) {
            const Extra *extra = &extras[i / (n_mics + 1)];
            const guint place = i % (n_mics + 1);
            g_auto(EffcodeMatrix) all = insert(mics, place, extra);
            const EcScreening found = ec_screen(all, RATE);
            /* Of two that are the same, the first stays. */
            const gboolean is_same = extra->gains[0] == 1 && extra->noise == 0;
            const guint expected = is_same ? MAX(place, 1) : place;

            g_test_message("extra %td as channel %u of %zu", extra - extras, place, all.rows);
            g_assert_cmphex(found.usable, ==, ec_all_channels(all.rows) & ~(1U << expected));
            g_assert_cmpint(found.kinds[expected], ==, extra->kind);
            g_assert_cmpuint(ec_count_channels(found.origins[expected]), ==,
                             (extra->gains[0] != 0) + (extra->gains[1] != 0));
        }
    }
}

static void assert_all_usable(EffcodeMatrix channels)
{
    g_assert_cmphex(ec_screen(channels, RATE).usable, ==, ec_all_channels(channels.rows));
}

static void test_keeps_microphones(void)
{
    g_auto(EffcodeMatrix) spare = record(test_matrix_mix(EFFCODE_MAX_CHANNELS / 4, 2, 1), LENGTH);
    assert_all_usable(spare);

    float gains[] = {1, 0.7F, 1, 0.75F, 0.001F, -0.001F}; /* two nearly alike, and one 60 dB down */
    g_auto(EffcodeMatrix) odd =
        record(ec_filter_bank_new_from_matrix((EffcodeMatrix){gains, 3, 2, 2}), LENGTH);
    assert_all_usable(odd);

    g_auto(EffcodeMatrix) tracks = test_talkers(3, SECONDS(30), RATE, 1);
    mute(tracks, 0, 0, SECONDS(29.6));
    assert_all_usable(tracks);

    g_auto(EffcodeMatrix) steady = test_noise(EFFCODE_MAX_CHANNELS, LENGTH, 0.1, 1);
    assert_all_usable(steady);
    g_auto(EffcodeMatrix) silence = effcode_matrix_new(2, LENGTH);
    assert_all_usable(silence);
    assert_all_usable(effcode_matrix_columns(spare, 0, 100));
}

/* Without delay, one talker alone makes every channel a copy of the first. */
static void test_remembers_differences(void)
{
    g_auto(EffcodeMatrix) both = record(test_matrix_mix(2, 2, 1), LENGTH);
    g_auto(EffcodeMatrix) alone = record(test_matrix_mix(2, 1, 1), LENGTH);
    const EffcodeMatrix stretches[] = {alone, both, alone};
    EcScreener screener = ec_screener_new(2, 2, 2, RATE);
    for (gint64 i = 0; i < 3; i++) {
        ec_screener_update(&screener, stretches[i], i * (gint64)LENGTH, i * (gint64)LENGTH);
        g_assert_cmphex(screener.found.usable, ==, i == 0 ? 1 : 3);
    }
}

/* The separator */

static EffcodeSeparatorParams params_for(gconstpointer method, guint n_sources)
{
    EffcodeSeparatorParams params = effcode_separator_defaults();
    params.method = GPOINTER_TO_UINT(method);
    params.n_sources = n_sources;
    params.reference = EFFCODE_REFERENCE_FIRST;
    params.stream.n_threads = 1;
    return params;
}

/* `model` is NULL, or where to save one. */
static EffcodeMatrix separate(const EffcodeSeparatorParams *params, EffcodeMatrix channels,
                              EffcodeSeparatorStatus *status, const char *model)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EffcodeSeparator) separator = effcode_separator_new(
        params, (EffcodeAudioInput){.rate = RATE, .n_channels = channels.rows}, &error);
    g_assert_no_error(error);
    EffcodeAudioStream *stream = effcode_separator_get_stream(separator);
    const EffcodeMatrix output = test_run_stream(stream, channels, 4000);
    *status = effcode_separator_get_status(separator);
    g_assert_true(model == NULL || effcode_audio_stream_save(stream, model, NULL));
    return output;
}

static void test_as_if_clean(gconstpointer method)
{
    const Extra noise = {EC_CHANNEL_NOISE, .noise = 0.2F};
    g_auto(EffcodeMatrix) mics = record_room(3);
    g_auto(EffcodeMatrix) all = insert(mics, 1, &noise);
    EffcodeSeparatorParams params = params_for(method, 2);
    EffcodeSeparatorStatus status;

    g_auto(EffcodeMatrix) clean = separate(&params, mics, &status, NULL);
    g_assert_null(status.left_out);
    g_auto(EffcodeMatrix) output = separate(&params, all, &status, NULL);
    g_assert_cmpfloat(test_max_difference(output, clean), <, 1e-5);
    test_assert_holds(status.left_out, "channel 1, which holds only noise");
    g_assert_null(status.refusal);

    params.stream.latency = 32;
    g_auto(EffcodeMatrix) clean_live = separate(&params, mics, &status, NULL);
    g_auto(EffcodeMatrix) live = separate(&params, all, &status, NULL);
    g_assert_cmpfloat(test_best_si_sdr(effcode_matrix_columns(clean_live, SECONDS(2), SECONDS(2)),
                                       effcode_matrix_columns(live, SECONDS(2), SECONDS(2)), NULL),
                      >, 30);
}

static void test_surplus_and_model(gconstpointer method)
{
    const Extra mixdown = {EC_CHANNEL_MIXDOWN, .gains = {0.5F, 0.5F}};
    g_autofree char *path = test_path("model.safetensors");
    g_auto(EffcodeMatrix) mics = record_room(2);
    g_auto(EffcodeMatrix) all = insert(mics, 0, &mixdown);
    EffcodeSeparatorParams params = params_for(method, 0);
    EffcodeSeparatorStatus status;

    g_auto(EffcodeMatrix) clean = separate(&params, mics, &status, NULL);
    g_auto(EffcodeMatrix) output = separate(&params, all, &status, path);
    g_assert_cmpfloat(test_max_difference(effcode_matrix_rows(output, 0, 2), clean), <, 1e-5);
    g_assert_cmpfloat(test_peak(effcode_matrix_rows(output, 2, 1)), ==, 0);
    g_assert_cmpuint(status.heard_at[0], ==, 1);
    g_assert_null(status.refusal);

    params.model = path;
    params.stream.learn = FALSE;
    g_auto(EffcodeMatrix) applied = separate(&params, all, &status, NULL);
    g_assert_cmpfloat(test_max_difference(applied, output), <, 1e-5);
    test_assert_holds(status.left_out, "channel 0, which is a mixdown of channels 1 and 2");
}

static void test_too_few(void)
{
    const Extra copy = {EC_CHANNEL_COPY, .gains = {1, 0}};
    g_auto(EffcodeMatrix) mics = record_room(2);
    g_auto(EffcodeMatrix) all = insert(mics, 1, &copy);
    EffcodeSeparatorParams params = params_for(METHOD(SOBI), 3);
    EffcodeSeparatorStatus status;

    g_auto(EffcodeMatrix) three = separate(&params, all, &status, NULL);
    test_assert_holds(status.refusal, "3 sources cannot be separated with the 2 microphones");

    params.n_sources = 0;
    params.n_mics = 2;
    params.mics[0] = 1;
    g_auto(EffcodeMatrix) mono = separate(&params, all, &status, NULL);
    test_assert_holds(status.refusal, "channel 0, which is a duplicate of channel 1");
    test_assert_holds(status.refusal, "mono");
    g_assert_cmpfloat(test_si_sdr(mics.data, mono.data, LENGTH), >, 50);
}

static void test_late_talker(void)
{
    g_auto(EffcodeMatrix) tracks = test_talkers(2, SECONDS(12), RATE, 1);
    EffcodeSeparatorParams params = params_for(METHOD(ICA), 2);
    EffcodeSeparatorStatus status;
    guint rows[2];
    params.reference = EFFCODE_REFERENCE_AUTO;
    params.stream.latency = 2000;
    mute(tracks, 0, 0, SECONDS(7));

    g_auto(EffcodeMatrix) output = separate(&params, tracks, &status, NULL);
    g_assert_null(status.left_out);
    g_assert_cmpfloat(test_best_si_sdr(tracks, output, rows), >, 20);
    g_assert_cmpuint(rows[0], ==, 0);
}

/* The reference dies at 4 s and is back at 7 s. The microphones differ in which talker is louder.
 */
static void test_dies_and_returns(gconstpointer method)
{
    float gains[] = {1, 0.4F, -0.3F, 1, 0.5F, -0.9F};
    const gsize length = SECONDS(20);
    g_auto(EffcodeMatrix) talkers = test_talkers(2, length, RATE, 1);
    g_auto(EffcodeMatrix) mics =
        record(ec_filter_bank_new_from_matrix((EffcodeMatrix){gains, 3, 2, 2}), length);
    EffcodeSeparatorParams params = params_for(method, 2);
    EffcodeSeparatorStatus status;
    params.stream.latency = 32;
    mute(mics, 0, SECONDS(4), SECONDS(7));

    g_auto(EffcodeMatrix) start =
        separate(&params, effcode_matrix_columns(mics, 0, SECONDS(9)), &status, NULL);
    test_assert_holds(status.left_out, "channel 0, which is dead");
    g_assert_cmpuint(status.heard_at[0], ==, 1);
    g_auto(EffcodeMatrix) output = separate(&params, mics, &status, NULL);
    g_assert_null(status.left_out);
    g_assert_cmpuint(status.heard_at[0], ==, 0);

    guint rows[3][2];
    for (gsize i = 0; i < 3; i++) {
        const gsize first = SECONDS(2 + 8 * i);
        g_assert_cmpfloat(test_best_si_sdr(effcode_matrix_columns(talkers, first, SECONDS(2)),
                                           effcode_matrix_columns(output, first, SECONDS(2)),
                                           rows[i]),
                          >, 15);
        g_assert_cmpuint(rows[i][0], ==, rows[0][0]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    effcode_limit_blas_threads();
    g_test_add_func("/screening/finds-extras", test_finds_extras);
    g_test_add_func("/screening/keeps-microphones", test_keeps_microphones);
    g_test_add_func("/screening/remembers-differences", test_remembers_differences);
    g_test_add_data_func("/screening/as-if-clean/sobi", METHOD(SOBI), test_as_if_clean);
    g_test_add_data_func("/screening/as-if-clean/auto", METHOD(AUTO), test_as_if_clean);
    g_test_add_data_func("/screening/surplus-and-model/ica", METHOD(ICA), test_surplus_and_model);
    g_test_add_data_func("/screening/surplus-and-model/room", METHOD(ROOM), test_surplus_and_model);
    g_test_add_func("/screening/too-few", test_too_few);
    g_test_add_func("/screening/late-talker", test_late_talker);
    g_test_add_data_func("/screening/dies-and-returns/ica", METHOD(ICA), test_dies_and_returns);
    g_test_add_data_func("/screening/dies-and-returns/auto", METHOD(AUTO), test_dies_and_returns);
    return g_test_run();
}
