/* What the tests of the video elements share. */
#pragma once

#include <effcode/gst-meta.h>
#include <effcode/layer.h>
#include <gst/check/gstharness.h>
#include <gst/video/video.h>

#define PERIOD (GST_SECOND / 30)

/* Adds PREFIX/ELEMENT/NAME for each element that is a layer. The test gets the element's name. */
void test_add_for_layers(const char *prefix, const char *name, GTestDataFunc test);

const EffcodeLayerKind *test_get_kind(const char *element);

/* An element in a harness. Its model is small, and it looks up to three frames ahead. */
typedef struct {
    GstHarness *harness;
    GstBus *bus;
    GstVideoInfo info;
} Rig;

/* `properties` are as in a launch line. The video is 30 frames a second of I420. */
Rig *test_rig_new(const char *element, const char *properties, gboolean is_live);
/* The two halves of that, but for the caps. */
GstElement *test_make_small(const char *element, const char *properties);
Rig *test_rig_new_around(GstElement *element, gboolean is_live);
void test_rig_free(Rig *rig);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rig, test_rig_free)

/* `frame_rate` is 0 if it varies. */
void test_rig_set_video(Rig *rig, GstVideoFormat format, int width, int height, int frame_rate);

/* The brightness, from 0 to 1, of a grey texture that drifts. */
double test_get_brightness(guint t, int y, int x);

/* Frame t of that texture, with its timestamp. A `padding` widens the rows by as many pixels, as a
 * GstVideoMeta then says. */
GstBuffer *test_rig_frame(const Rig *rig, guint t, guint padding);

void test_rig_push(Rig *rig, GstBuffer *buffer);
void test_rig_push_frames(Rig *rig, guint first, guint count);

void test_assert_finite_features(GstBuffer *buffer);

/* Sends EOS, and returns the buffers that came out, whose features must be finite. */
GPtrArray *test_rig_finish(Rig *rig);

/* The latency that it reports. */
GstClockTime test_rig_get_latency(const Rig *rig);

/* Takes the messages of these types from the bus. */
GPtrArray *test_rig_take_messages(Rig *rig, GstMessageType types);
