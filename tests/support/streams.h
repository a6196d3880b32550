/* Running planar signals, [channels, frames], through audio streams. */
#pragma once

#include <effcode/audio-stream.h>
#include <effcode/matrix.h>

/* Gives [frames, channels]. Free it with g_free(). */
float *test_interleave(EffcodeMatrix signal);

EffcodeMatrix test_deinterleave(const float *frames, guint n_channels, gsize n_frames);

/* Feeds `input` in pieces of `piece` frames, or whole if that is 0, and drains. Asserts that the
 * stream never holds back more than its latency, and that the output is as long as the input. */
EffcodeMatrix test_run_stream(EffcodeAudioStream *stream, EffcodeMatrix input, gsize piece);
