/* The base class of the audio elements. It runs an EffcodeAudioStream in a pipeline, and sees to
 * caps, timing, latency, messages and saving. A subclass adds its properties and opens the stream.
 */
#pragma once

#include <effcode/audio-stream.h>
#include <gst/base/gstbasetransform.h>

#include "learning.h"

G_DECLARE_DERIVABLE_TYPE(EcAudioFilter, ec_audio_filter, EC, AUDIO_FILTER, GstBaseTransform)

/* These are called on the streaming thread, or while it is stopped. */
struct _EcAudioFilterClass {
    GstBaseTransformClass parent_class;

    const char *message_name;
    /* Makes a stream, which stays the subclass's until close(). `model` may be NULL. */
    EffcodeAudioStream *(*open)(EcAudioFilter *self, EffcodeAudioParams params, const char *model,
                                EffcodeAudioInput input, GError **error);
    void (*close)(EcAudioFilter *self);
    /* Optional. Called before and after the stream works, to apply properties and give news. */
    void (*sync)(EcAudioFilter *self, gboolean posts_messages);
    /* Optional. At the end of the input: NULL, or why all of it was unusable. */
    const char *(*get_refusal)(EcAudioFilter *self);
    /* Optional. Adds to the fields of a message. */
    void (*describe)(EcAudioFilter *self, GstStructure *fields);
};
