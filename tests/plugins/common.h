/* What the tests of the elements share. */
#pragma once

#include <effcode/matrix.h>
#include <gst/gst.h>

#include "support/files.h"

#define RATE 8000
#define TIMEOUT (100 * GST_SECOND)

/* Starts GLib's test framework and GStreamer, and loads the plugin. */
void test_plugins_init(int *argc, char ***argv);

/* The names of the plugin's elements, in order, up to a NULL. */
const char *const *test_list_elements(void);

gboolean test_takes_audio(const char *element);

/* The GParamSpecs that the plugin gives an element, without those of GStreamer's base classes. */
GPtrArray *test_list_properties(GstElement *element);

/* Two talkers, mixed without delay. The samples are exact in 16 bits. */
EffcodeMatrix test_recording(guint n_mics, gsize n_frames);

/* What the library makes of a file with these samples, by SOBI and otherwise by default. */
EffcodeMatrix test_library_result(EffcodeMatrix mics);

/* The text of an error, warning or info message. Free it with g_free(). */
char *test_message_text(GstMessage *message);

/* A plain 16-bit WAV file, which has no channel mask. */
void test_write_wav(const char *path, EffcodeMatrix signal);

/* A file of interleaved floats. */
EffcodeMatrix test_read_floats(const char *path, guint n_channels);

typedef GstElement Pipeline;

Pipeline *test_start_pipeline(const char *line);
void test_stop_pipeline(Pipeline *pipeline);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, test_stop_pipeline)

GstMessage *test_wait_for(Pipeline *pipeline, GstMessageType types);

/* `reason` is part of the error that must end it, or NULL if none may. */
G_GNUC_PRINTF(2, 3) void test_run_pipeline(const char *reason, const char *format, ...);
