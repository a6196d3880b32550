/* GStreamer's video buffers as the library's frames. */
#pragma once

#include <effcode/frame.h>
#include <gst/video/video.h>

/* Every format whose samples are bytes or words at a regular step. */
#define EC_VIDEO_FORMATS                                                                           \
    "{ I420, YV12, NV12, NV21, YUY2, UYVY, YVYU, Y42B, NV16, Y444, NV24, Y41B, A420, AYUV, "       \
    "GRAY8, GRAY16_LE, GRAY16_BE, BGRx, RGBx, xRGB, xBGR, BGRA, RGBA, ARGB, ABGR, RGB, BGR, "      \
    "GBR, I420_10LE, I420_10BE, I420_12LE, I420_12BE, I422_10LE, I422_10BE, I422_12LE, "           \
    "I422_12BE, Y444_10LE, Y444_10BE, Y444_12LE, Y444_12BE, Y444_16LE, Y444_16BE, P010_10LE, "     \
    "P010_10BE, P012_LE, P016_LE, GBR_10LE, GBR_12LE, ARGB64, RGBA64_LE, RGBA64_BE }"
#define EC_VIDEO_CAPS GST_VIDEO_CAPS_MAKE(EC_VIDEO_FORMATS)

/* What an element knows of the video at its sink pad. Zero all but `element` at each start. */
typedef struct {
    GstElement *element;
    GstVideoInfo info;
    gboolean has_warned; /* of a feature that does not fit */
} EcVideoInput;

/* Takes the format from new caps. */
gboolean ec_video_input_set_caps(EcVideoInput *self, const GstCaps *caps);

/* A frame with the buffer's picture, time and features, which takes over the reference. With
 * GST_MAP_READWRITE the picture may be painted, and is copied first if it is shared. If the buffer
 * cannot be mapped, this posts an error and returns NULL. */
EffcodeFrame *ec_frame_wrap(EcVideoInput *input, GstBuffer *buffer, GstMapFlags access);

/* The buffer of a wrapped frame, with the features that it came with. */
GstBuffer *ec_frame_get_buffer(const EffcodeFrame *frame);

/* Frees a wrapped frame, and returns its buffer with the features that the frame has now. */
GstBuffer *ec_frame_unwrap(EffcodeFrame *frame);
