/* Features on their way between a frame and a buffer's meta. */
#pragma once

#include <effcode/frame.h>
#include <effcode/gst-meta.h>

void ec_meta_register(void);

/* Gives the frame those of the buffer's features that fit it. One that does not is a warning from
 * `element`, unless `*has_warned`. */
void ec_meta_read(GstBuffer *buffer, EffcodeFrame *frame, GstElement *element,
                  gboolean *has_warned);

/* Makes these, of EffcodeFeature, the features of a writable buffer. */
void ec_meta_write(GstBuffer *buffer, const GPtrArray *features);
