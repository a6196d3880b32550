#include "audio/format.h"

#include <effcode/audio-stream.h>

/* Floats first: they are the library's own numbers, and cannot clip. */
#define OUTPUT_FORMATS                                                                             \
    "{ " GST_AUDIO_NE(F32) ", " GST_AUDIO_NE(F64) ", " GST_AUDIO_NE(S32) ", " GST_AUDIO_NE(        \
        S24_32) ", " GST_AUDIO_NE(S24) ", " GST_AUDIO_NE(S16) " }"
#define INTERLEAVED ", layout = (string) interleaved"

/* Positions by channel count. None is an LFE, which lossy encoders and players filter or drop. */
static const guint64 usual_masks[] = {0, 0, 0x3, 0x7, 0x33, 0x37, 0x137, 0xc37, 0xd37};
#define LFE GST_AUDIO_CHANNEL_POSITION_MASK(LFE1)

/* The input has no bounds, so that mono or too many channels get an explanation, and not a silent
 * conversion upstream. */
GstCaps *ec_audio_caps_new(GstPadDirection direction)
{
    if (direction == GST_PAD_SINK)
        return gst_caps_from_string(GST_AUDIO_CAPS_MAKE(GST_AUDIO_FORMATS_ALL) INTERLEAVED);
    GstCaps *caps = gst_caps_from_string(GST_AUDIO_CAPS_MAKE(OUTPUT_FORMATS) INTERLEAVED);
    gst_caps_set_simple(caps, "channels", GST_TYPE_INT_RANGE, 1, EFFCODE_MAX_CHANNELS, NULL);
    return caps;
}

GstCaps *ec_audio_caps_transform(GstPadDirection direction, const GstCaps *caps)
{
    g_autoptr(GstCaps) all =
        ec_audio_caps_new(direction == GST_PAD_SINK ? GST_PAD_SRC : GST_PAD_SINK);
    if (gst_caps_is_any(caps))
        return g_steal_pointer(&all);

    GstCaps *result = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
        GstStructure *other = gst_structure_copy(gst_caps_get_structure(all, 0));
        const GValue *rate = gst_structure_get_value(gst_caps_get_structure(caps, i), "rate");
        if (rate != NULL)
            gst_structure_set_value(other, "rate", rate);
        result = gst_caps_merge_structure(result, other);
    }
    return result;
}

/* A NULL `mask` leaves it open. */
static void offer_layout(GstCaps *offers, guint n_channels, const guint64 *mask)
{
    g_autoptr(GstCaps) all = ec_audio_caps_new(GST_PAD_SRC);
    const GValue *formats = gst_structure_get_value(gst_caps_get_structure(all, 0), "format");
    for (guint i = 0; i < gst_value_list_get_size(formats); i++) {
        GstStructure *offer =
            gst_structure_new("audio/x-raw", "channels", G_TYPE_INT, n_channels, NULL);
        gst_structure_set_value(offer, "format", gst_value_list_get_value(formats, i));
        if (mask != NULL)
            gst_structure_set(offer, "channel-mask", GST_TYPE_BITMASK, *mask, NULL);
        gst_caps_append_structure(offers, offer);
    }
}

/* Those that downstream names, if any: an audioconvert on the way takes others too, but then mixes
 * them down to mono. No positions are better than an LFE, if it names that choice too. */
static guint64 choose_positions(const GstCaps *allowed, guint n_channels)
{
    guint64 named = 0;
    gboolean takes_none = FALSE;
    for (guint i = 0; i < gst_caps_get_size(allowed); i++) {
        int count = 0;
        guint64 mask = 0;
        if (gst_structure_get(gst_caps_get_structure(allowed, i), "channels", G_TYPE_INT, &count,
                              "channel-mask", GST_TYPE_BITMASK, &mask, NULL) &&
            (guint)count == n_channels) {
            named = named != 0 ? named : mask;
            takes_none |= mask == 0;
        }
    }
    if (named != 0)
        return (named & LFE) != 0 && takes_none ? 0 : named;
    return n_channels < G_N_ELEMENTS(usual_masks) ? usual_masks[n_channels] : 0;
}

GstCaps *ec_audio_caps_choose(GstCaps *allowed, guint n_channels)
{
    g_autoptr(GstCaps) offers = gst_caps_new_empty();
    const guint64 mask = choose_positions(allowed, n_channels);
    if (mask != 0)
        offer_layout(offers, n_channels, &mask);
    if (n_channels > 1)
        offer_layout(offers, n_channels, &(guint64){0});
    offer_layout(offers, n_channels, NULL);

    GstCaps *common = gst_caps_intersect_full(offers, allowed, GST_CAPS_INTERSECT_FIRST);
    return gst_caps_is_empty(common) ? common : gst_caps_fixate(common);
}

gboolean ec_audio_format_parse(EcAudioFormat *self, const GstCaps *caps)
{
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    const char *name = gst_structure_get_string(structure, "format");
    int rate = 0;
    int n_channels = 0;
    if (name == NULL || !gst_structure_get_int(structure, "rate", &rate) ||
        !gst_structure_get_int(structure, "channels", &n_channels))
        return FALSE;
    *self = (EcAudioFormat){gst_audio_format_get_info(gst_audio_format_from_string(name)), rate,
                            n_channels};
    return TRUE;
}

GstAudioConverter *ec_sample_converter_new(GstAudioFormat from, GstAudioFormat to)
{
    GstAudioInfo in;
    GstAudioInfo out;
    gst_audio_info_set_format(&in, from, GST_AUDIO_DEF_RATE, 1, NULL);
    gst_audio_info_set_format(&out, to, GST_AUDIO_DEF_RATE, 1, NULL);
    return gst_audio_converter_new(GST_AUDIO_CONVERTER_FLAG_NONE, &in, &out, NULL);
}

void ec_convert_samples(GstAudioConverter *converter, gconstpointer from, gpointer to, gsize count)
{
    gst_audio_converter_samples(converter, GST_AUDIO_CONVERTER_FLAG_NONE, (gpointer *)&from, count,
                                &to, count);
}
