/* The caps of the audio elements, and the conversion of their samples to and from floats. */
#pragma once

#include <gst/audio/audio.h>

/* One pad's format. GstAudioInfo will not do, as it refuses channels that have no mask. */
typedef struct {
    const GstAudioFormatInfo *sample;
    guint rate;
    guint n_channels;
} EcAudioFormat;

/* All that the pad in that direction can carry. */
GstCaps *ec_audio_caps_new(GstPadDirection direction);

/* What the other pad can carry, while the pad in `direction` has `caps`. Only the rate passes: a
 * channel count that went upstream would have the microphones mixed down there. */
GstCaps *ec_audio_caps_transform(GstPadDirection direction, const GstCaps *caps);

/* The best of `allowed` for so many channels; empty if there is none. */
GstCaps *ec_audio_caps_choose(GstCaps *allowed, guint n_channels);

gboolean ec_audio_format_parse(EcAudioFormat *self, const GstCaps *caps);

static inline gsize ec_audio_format_get_frame_size(const EcAudioFormat *self)
{
    return (gsize)self->n_channels * self->sample->width / 8;
}

/* Converts single samples, whatever their channel. It rounds and saturates, and adds no dither. */
GstAudioConverter *ec_sample_converter_new(GstAudioFormat from, GstAudioFormat to);
void ec_convert_samples(GstAudioConverter *converter, gconstpointer from, gpointer to, gsize count);
