/* What the tests of the elements share. */
#pragma once

#include <effcode/matrix.h>
#include <gst/gst.h>

#define RATE 8000

/* Starts GLib's test framework and GStreamer, and loads the plugin. */
void test_plugins_init(int *argc, char ***argv);

/* Two talkers, mixed without delay. The samples are exact in 16 bits. */
EffcodeMatrix test_recording(guint n_mics, gsize n_frames);

/* What the library makes of a file with these samples, by SOBI and otherwise by default. */
EffcodeMatrix test_library_result(EffcodeMatrix mics);

/* The text of an error, warning or info message. Free it with g_free(). */
char *test_message_text(GstMessage *message);
