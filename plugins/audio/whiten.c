/* audiowhiten: makes the channels uncorrelated and equally loud.
 *
 *   gst-launch-1.0 filesrc location=array.flac ! decodebin ! audioconvert ! \
 *       audiowhiten method=pca components=2 ! wavenc ! filesink location=white.wav
 */
#include <effcode/whitener.h>

#include "audio/elements.h"
#include "audio/filter.h"

G_DECLARE_FINAL_TYPE(GstAudioWhiten, gst_audio_whiten, GST, AUDIO_WHITEN, EcAudioFilter)

struct _GstAudioWhiten {
    EcAudioFilter parent;
    EffcodeWhitenerParams params; /* guarded by the object lock */
    EffcodeWhitener *whitener;    /* belongs to the streaming thread */
};

G_DEFINE_TYPE(GstAudioWhiten, gst_audio_whiten, ec_audio_filter_get_type())
GST_ELEMENT_REGISTER_DEFINE(audiowhiten, "audiowhiten", GST_RANK_NONE, gst_audio_whiten_get_type());

enum {
    PROP_METHOD = 1,
    PROP_COMPONENTS,
    PROP_LEVEL,
    N_PROPERTIES,
};

static EffcodeAudioStream *open_whitener(EcAudioFilter *filter, EffcodeAudioParams shared,
                                         const char *model, EffcodeAudioInput input, GError **error)
{
    GstAudioWhiten *self = GST_AUDIO_WHITEN(filter);
    GST_OBJECT_LOCK(self);
    EffcodeWhitenerParams params = self->params;
    GST_OBJECT_UNLOCK(self);

    params.stream = shared;
    params.model = model;
    self->whitener = effcode_whitener_new(&params, input, error);
    return self->whitener != NULL ? effcode_whitener_get_stream(self->whitener) : NULL;
}

static void close_whitener(EcAudioFilter *filter)
{
    g_clear_pointer(&GST_AUDIO_WHITEN(filter)->whitener, effcode_whitener_free);
}

static void set_property(GObject *object, guint id, const GValue *value,
                         G_GNUC_UNUSED GParamSpec *spec)
{
    EffcodeWhitenerParams *params = &GST_AUDIO_WHITEN(object)->params;
    GST_OBJECT_LOCK(object);
    if (id == PROP_METHOD)
        params->method = g_value_get_enum(value);
    else if (id == PROP_COMPONENTS)
        params->n_components = g_value_get_uint(value);
    else
        params->level = g_value_get_double(value);
    GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *spec)
{
    const EffcodeWhitenerParams *params = &GST_AUDIO_WHITEN(object)->params;
    GST_OBJECT_LOCK(object);
    if (id == PROP_METHOD)
        g_value_set_enum(value, params->method);
    else if (id == PROP_COMPONENTS)
        g_value_set_uint(value, params->n_components);
    else
        g_value_set_double(value, params->level);
    GST_OBJECT_UNLOCK(object);
}

static void gst_audio_whiten_init(GstAudioWhiten *self)
{
    self->params = effcode_whitener_defaults();
}

static void install_properties(GObjectClass *class)
{
    static const GEnumValue methods[] = {
        {EFFCODE_WHITENER_ZCA, "Each output as like its input channel as can be", "zca"},
        {EFFCODE_WHITENER_PCA, "Principal components, the strongest first", "pca"},
        {EFFCODE_WHITENER_CHOLESKY, "Each channel less what the earlier ones predict", "cholesky"},
        {EFFCODE_WHITENER_RANDOM, "A random rotation of the principal components", "random"},
        {EFFCODE_WHITENER_SPECTRAL, "ZCA at each frequency, which flattens spectra", "spectral"},
        {0},
    };
    const EffcodeWhitenerParams defaults = effcode_whitener_defaults();
    GParamSpec *specs[N_PROPERTIES] = {
        [PROP_METHOD] = g_param_spec_enum("method", "Method", "How to whiten",
                                          g_enum_register_static("EcWhitenerMethod", methods),
                                          defaults.method, EC_PARAM_WHILE_STOPPED),
        [PROP_COMPONENTS] = g_param_spec_uint(
            "components", "Components", "Channels to give (0: one per input channel)", 0, G_MAXUINT,
            defaults.n_components, EC_PARAM_WHILE_STOPPED),
        [PROP_LEVEL] =
            g_param_spec_double("level", "Level", "RMS of each output, with full scale at 1", 0,
                                G_MAXDOUBLE, defaults.level, EC_PARAM_WHILE_STOPPED),
    };
    g_object_class_install_properties(class, N_PROPERTIES, specs);
}

static void gst_audio_whiten_class_init(GstAudioWhitenClass *class)
{
    G_OBJECT_CLASS(class)->set_property = set_property;
    G_OBJECT_CLASS(class)->get_property = get_property;
    install_properties(G_OBJECT_CLASS(class));

    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(class), "Audio whitener", "Filter/Effect/Audio",
        "Makes the channels uncorrelated and equally loud", "effcode");

    EC_AUDIO_FILTER_CLASS(class)->message_name = "audiowhiten";
    EC_AUDIO_FILTER_CLASS(class)->open = open_whitener;
    EC_AUDIO_FILTER_CLASS(class)->close = close_whitener;
}
