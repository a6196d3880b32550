#include "support/streams.h"

float *test_interleave(EffcodeMatrix signal)
{
    float *frames = g_malloc_n(signal.rows * signal.columns + 1, sizeof(float));
    for (gsize row = 0; row < signal.rows; row++) {
        for (gsize t = 0; t < signal.columns; t++)
            frames[t * signal.rows + row] = effcode_matrix_row(signal, row)[t];
    }
    return frames;
}

EffcodeMatrix test_deinterleave(const float *frames, guint n_channels, gsize n_frames)
{
    const EffcodeMatrix signal = effcode_matrix_new(n_channels, n_frames);
    for (guint row = 0; row < n_channels; row++) {
        for (gsize t = 0; t < n_frames; t++)
            effcode_matrix_row(signal, row)[t] = frames[t * n_channels + row];
    }
    return signal;
}

EffcodeMatrix test_run_stream(EffcodeAudioStream *stream, EffcodeMatrix input, gsize piece)
{
    const gsize length = input.columns;
    const guint n_outputs = effcode_audio_stream_get_n_outputs(stream);
    g_autofree float *in = test_interleave(input);
    g_autofree float *out = g_malloc_n(n_outputs * length + 1, sizeof(float));
    gsize n_read = 0;

    for (gsize n_fed = 0; n_fed < length;) {
        const gsize n = piece > 0 ? MIN(piece, length - n_fed) : length;
        effcode_audio_stream_feed(stream, in + n_fed * input.rows, n);
        n_fed += n;
        n_read += effcode_audio_stream_read(stream, out + n_read * n_outputs, length - n_read);
        g_assert_cmpuint(n_read, <=, n_fed);
        g_assert_cmpuint(n_fed - n_read, <=, effcode_audio_stream_get_latency(stream));
    }
    effcode_audio_stream_drain(stream);
    g_assert_cmpuint(n_read + effcode_audio_stream_get_ready(stream), ==, length);
    effcode_audio_stream_read(stream, out + n_read * n_outputs, length - n_read);
    return test_deinterleave(out, n_outputs, length);
}
