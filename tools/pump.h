/* Moves audio from a source, through a stream, to a sink. */
#pragma once

#include <effcode/audio-stream.h>

typedef struct {
    EffcodeAudioInput input;
    EffcodeAudioStream *stream;
    /* Fills [max_frames, n_channels]. Returns how many frames, 0 at the end, or -1 on failure. */
    gssize (*read)(gpointer data, float *frames, gsize max_frames, GError **error);
    /* Takes [n_frames, n_outputs], which it may change. */
    gboolean (*write)(gpointer data, float *frames, gsize n_frames, GError **error);
    gpointer data;
    /* Whether `read` and `write` each run on a thread of their own, beside the stream's work. */
    gboolean overlap;
} Pump;

/* Runs until all the input has been written, or until the first failure. */
gboolean pump_run(const Pump *pump, GError **error);
