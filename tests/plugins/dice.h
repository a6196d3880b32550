/* Random properties, caps and buffers. */
#pragma once

#include <gst/audio/audio.h>

#include "video.h"

#define ONE_IN(rand, n) (g_rand_int_range(rand, 0, n) == 0)
#define PICK(rand, array) ((array)[g_rand_int_range(rand, 0, G_N_ELEMENTS(array))])

/* Sets one property, often to an end of its range: any, or one that may change while playing.
 * Counts go to their costly upper ends only with `-m slow`. Files are in the working folder. */
void test_set_random_property(GRand *rand, GstElement *element, gboolean is_playing);

/* Both choose among the formats that the sink pad of `element` takes. */
GstVideoInfo test_choose_video(GRand *rand, GstElement *element);
GstAudioInfo test_choose_audio(GRand *rand, GstElement *element);

/* Frame t of a texture, or a flat frame, or any bits. */
GstBuffer *test_make_random_frame(GRand *rand, const Rig *rig, guint t);

/* Up to half a second of a mix, or of silence, or of any bits, which as floats include NaN. */
GstBuffer *test_make_random_sound(GRand *rand, const GstAudioInfo *info, guint64 first);
