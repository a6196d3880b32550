/* Audio that passes through a filter which is learned from that same audio.
 *
 * A whitener and a separator each own one of these, and it has the verbs that they share. Feed any
 * number of frames and read what is ready; at the end, drain and read the rest. The output is then
 * as long as the input and aligned with it to the sample. It depends on the samples and settings
 * alone, not on how they were cut into calls nor on the number of threads.
 *
 * Samples are interleaved floats with full scale at 1. NaN, infinite ones and those past 2^24 count
 * as zero. An evident DC offset is taken off the input.
 *
 * Thread safety: one thread at a time per stream, but another may save it meanwhile. Streams are
 * independent of each other. */
#pragma once

#include <effcode/api.h>

G_BEGIN_DECLS

#define EFFCODE_MAX_CHANNELS 32
#define EFFCODE_MAX_RATE 768000
#define EFFCODE_MAX_LATENCY 30000.0 /* ms */

/* As a latency: short if the input is live, otherwise whatever works best. */
#define EFFCODE_LATENCY_AUTO (-1.0)

typedef struct {
    guint rate; /* Hz */
    guint n_channels;
    gboolean live; /* from a device or a pipe, not from a file */
    /* It comes at the pace of a clock, and cannot be kept waiting. Learning then runs on another
     * thread, and feeding, reading, interrupting and flushing neither wait for it nor allocate. An
     * update that comes late takes effect late; if none does, the output is what it is without. */
    gboolean real_time;
} EffcodeAudioInput;

/* The settings that every audio learner has. */
typedef struct {
    /* Keep adapting. A stream that starts without it has only the latency that its filters need,
     * and if it has no model either, it passes its first channels through. */
    gboolean learn;
    double memory;   /* seconds of the past that the statistics cover */
    double latency;  /* ms of look-ahead, or EFFCODE_LATENCY_AUTO */
    guint n_threads; /* 0 is one per core */
    guint32 seed;
} EffcodeAudioParams;

EFFCODE_API EffcodeAudioParams effcode_audio_params_defaults(void);

typedef struct EffcodeAudioStream EffcodeAudioStream;

EFFCODE_API guint effcode_audio_stream_get_n_outputs(const EffcodeAudioStream *self);

/* The most frames that the stream holds back. No output frame depends on input later than this. */
EFFCODE_API gsize effcode_audio_stream_get_latency(const EffcodeAudioStream *self);

/* Takes [n_frames, n_channels]. Memory stays bounded if what is ready is read between calls. */
EFFCODE_API void effcode_audio_stream_feed(EffcodeAudioStream *self, const float *frames,
                                           gsize n_frames);

/* How many frames are ready to read. */
EFFCODE_API gsize effcode_audio_stream_get_ready(const EffcodeAudioStream *self);

/* Gives up to [max_frames, n_outputs], and returns how many frames that was. */
EFFCODE_API gsize effcode_audio_stream_read(EffcodeAudioStream *self, float *frames,
                                            gsize max_frames);

/* Ends the signal: learns from the last of it, and all that was fed becomes ready. What is fed next
 * starts a new signal, under the model learned so far. */
EFFCODE_API void effcode_audio_stream_drain(EffcodeAudioStream *self);

/* As effcode_audio_stream_drain(), for a break after which more will come. With a short latency,
 * and in real time, learning goes on across it at its own pace. */
EFFCODE_API void effcode_audio_stream_interrupt(EffcodeAudioStream *self);

/* Drops the signal, ready or not, and keeps the model. For seeks. */
EFFCODE_API void effcode_audio_stream_flush(EffcodeAudioStream *self);

/* Drops the signal and the model. */
EFFCODE_API void effcode_audio_stream_reset(EffcodeAudioStream *self);

EFFCODE_API void effcode_audio_stream_set_learn(EffcodeAudioStream *self, gboolean learn);

/* Whether there is anything to save: a model was loaded, or learned from sound. */
EFFCODE_API gboolean effcode_audio_stream_has_model(const EffcodeAudioStream *self);

/* Writes the model as safetensors, by atomic rename: on failure `path` is as it was. */
EFFCODE_API gboolean effcode_audio_stream_save(const EffcodeAudioStream *self, const char *path,
                                               GError **error);

G_END_DECLS
