/* audioseparate: one output channel for each source that the microphones hear.
 *
 *   gst-launch-1.0 filesrc location=party.flac ! decodebin ! audioconvert ! \
 *       audioseparate sources=2 ! wavenc ! filesink location=talkers.wav
 */
#include <effcode/error.h>
#include <effcode/separator.h>

#include "audio/elements.h"
#include "audio/filter.h"
#include "audio/meter.h"
#include "messages.h"

G_DECLARE_FINAL_TYPE(GstAudioSeparate, gst_audio_separate, GST, AUDIO_SEPARATE, EcAudioFilter)

struct _GstAudioSeparate {
    EcAudioFilter parent;

    /* Guarded by the object lock. */
    EffcodeSeparatorParams params;
    GValue mics; /* arrays as they were set, to be checked when the stream opens */
    GValue lags;

    /* These belong to the streaming thread. */
    EffcodeSeparator *separator;
    int selected;
    gboolean is_live;
    gboolean has_warned;
    const char *left_out; /* as last told */
};

G_DEFINE_TYPE(GstAudioSeparate, gst_audio_separate, ec_audio_filter_get_type())
GST_ELEMENT_REGISTER_DEFINE(audioseparate, "audioseparate", GST_RANK_NONE,
                            gst_audio_separate_get_type());

enum {
    PROP_METHOD = 1,
    PROP_SOURCES,
    PROP_MICS,
    PROP_REFERENCE,
    PROP_SELECT,
    PROP_LAGS,
    N_PROPERTIES,
};

static gboolean read_list(const GValue *array, const char *name, guint *values, guint room,
                          guint *count, GError **error)
{
    *count = gst_value_array_get_size(array);
    for (guint i = 0; i < MIN(*count, room); i++) { /* the library refuses a count past the room */
        const int value = g_value_get_int(gst_value_array_get_value(array, i));
        if (value < 0) {
            g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_SETTINGS,
                        "%s holds %d, and cannot hold a negative number", name, value);
            return FALSE;
        }
        values[i] = value;
    }
    return TRUE;
}

static EffcodeAudioStream *open_separator(EcAudioFilter *filter, EffcodeAudioParams shared,
                                          const char *model, EffcodeAudioInput input,
                                          GError **error)
{
    GstAudioSeparate *self = GST_AUDIO_SEPARATE(filter);
    GST_OBJECT_LOCK(self);
    EffcodeSeparatorParams params = self->params;
    const gboolean valid =
        read_list(&self->mics, "mics", params.mics, EFFCODE_MAX_CHANNELS, &params.n_mics, error) &&
        read_list(&self->lags, "lags", params.lags, EFFCODE_MAX_LAGS, &params.n_lags, error);
    GST_OBJECT_UNLOCK(self);

    params.stream = shared;
    params.model = model;
    self->separator = valid ? effcode_separator_new(&params, input, error) : NULL;
    self->selected = params.select;
    self->is_live = input.live;
    self->has_warned = FALSE;
    self->left_out = NULL;
    return self->separator != NULL ? effcode_separator_get_stream(self->separator) : NULL;
}

static void close_separator(EcAudioFilter *filter)
{
    g_clear_pointer(&GST_AUDIO_SEPARATE(filter)->separator, effcode_separator_free);
}

/* A choice that cannot be made now is undone, so that the property tells the truth. */
static void apply_select(GstAudioSeparate *self)
{
    g_autoptr(GError) error = NULL;
    GST_OBJECT_LOCK(self);
    if (self->params.select != self->selected &&
        !effcode_separator_select(self->separator, self->params.select, &error))
        self->params.select = self->selected;
    self->selected = self->params.select;
    GST_OBJECT_UNLOCK(self);

    if (error != NULL) {
        GST_ELEMENT_WARNING(self, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
        g_object_notify(G_OBJECT(self), "select");
    }
}

/* A live stream goes on, since the missing microphone may yet be plugged in. */
static const char *get_refusal(EcAudioFilter *filter)
{
    const GstAudioSeparate *self = GST_AUDIO_SEPARATE(filter);
    return self->is_live ? NULL : effcode_separator_get_status(self->separator).refusal;
}

static void tell_channels(GstAudioSeparate *self)
{
    const char *left_out = effcode_separator_get_status(self->separator).left_out;
    if (left_out == self->left_out || get_refusal(EC_AUDIO_FILTER(self)) != NULL)
        return;
    self->left_out = left_out;
    if (left_out != NULL)
        GST_ELEMENT_WARNING(self, STREAM, FORMAT, ("%s", left_out), (NULL));
    else
        GST_ELEMENT_INFO(self, STREAM, FORMAT, ("No channel is left out any more"), (NULL));
}

static void sync_separator(EcAudioFilter *filter, gboolean posts_messages)
{
    GstAudioSeparate *self = GST_AUDIO_SEPARATE(filter);
    effcode_separator_set_watching(self->separator, posts_messages);
    apply_select(self);
    tell_channels(self);

    const char *problem = effcode_separator_get_status(self->separator).problem;
    if (problem != NULL && !self->has_warned) {
        GST_ELEMENT_WARNING(self, STREAM, FAILED, ("%s", problem), (NULL));
        self->has_warned = TRUE;
    }
}

static void describe_voices(EffcodeVoices voices, GstStructure *fields)
{
    GValue speaking = ec_array_new();
    double levels[EFFCODE_MAX_CHANNELS];
    for (guint source = 0; source < voices.n_sources; source++) {
        GValue flag = G_VALUE_INIT;
        g_value_set_boolean(g_value_init(&flag, G_TYPE_BOOLEAN), voices.speaking[source]);
        ec_array_take(&speaking, flag);
        levels[source] = ec_to_decibels(voices.powers[source]);
    }
    ec_structure_set_numbers(fields, "levels", levels, voices.n_sources);
    gst_structure_take_value(fields, "speaking", &speaking);
}

static void describe(EcAudioFilter *filter, GstStructure *fields)
{
    EffcodeSeparator *separator = GST_AUDIO_SEPARATE(filter)->separator;
    const EffcodeSeparatorStatus status = effcode_separator_get_status(separator);
    GValue delays = ec_array_new();
    double heard_at[EFFCODE_MAX_CHANNELS];
    for (guint source = 0; source < status.n_sources; source++) {
        double seconds[EFFCODE_MAX_CHANNELS];
        for (guint mic = 0; mic < status.n_mics; mic++)
            seconds[mic] = status.delays[source][mic];
        ec_array_take(&delays, ec_array_new_of_numbers(seconds, status.n_mics));
        heard_at[source] = status.heard_at[source];
    }
    gst_structure_set(fields, "method", G_TYPE_STRING, effcode_separator_method_name(status.method),
                      "contrast", G_TYPE_DOUBLE, status.contrast, NULL);
    ec_structure_set_numbers(fields, "heard-at", heard_at, status.n_sources);
    describe_voices(effcode_separator_take_voices(separator), fields);
    gst_structure_take_value(fields, "delays", &delays);
}

static void set_property(GObject *object, guint id, const GValue *value,
                         G_GNUC_UNUSED GParamSpec *spec)
{
    GstAudioSeparate *self = GST_AUDIO_SEPARATE(object);
    GST_OBJECT_LOCK(self);
    if (id == PROP_METHOD)
        self->params.method = g_value_get_enum(value);
    else if (id == PROP_SOURCES)
        self->params.n_sources = g_value_get_uint(value);
    else if (id == PROP_REFERENCE)
        self->params.reference = g_value_get_enum(value);
    else if (id == PROP_SELECT)
        self->params.select = g_value_get_int(value);
    else
        g_value_copy(value, id == PROP_MICS ? &self->mics : &self->lags);
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *spec)
{
    GstAudioSeparate *self = GST_AUDIO_SEPARATE(object);
    GST_OBJECT_LOCK(self);
    if (id == PROP_METHOD)
        g_value_set_enum(value, self->params.method);
    else if (id == PROP_SOURCES)
        g_value_set_uint(value, self->params.n_sources);
    else if (id == PROP_REFERENCE)
        g_value_set_enum(value, self->params.reference);
    else if (id == PROP_SELECT)
        g_value_set_int(value, self->params.select);
    else
        g_value_copy(id == PROP_MICS ? &self->mics : &self->lags, value);
    GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object)
{
    g_value_unset(&GST_AUDIO_SEPARATE(object)->mics);
    g_value_unset(&GST_AUDIO_SEPARATE(object)->lags);
    G_OBJECT_CLASS(gst_audio_separate_parent_class)->finalize(object);
}

static void gst_audio_separate_init(GstAudioSeparate *self)
{
    self->params = effcode_separator_defaults();
    g_value_init(&self->mics, GST_TYPE_ARRAY);
    g_value_init(&self->lags, GST_TYPE_ARRAY);
}

/* Numbers take any value here. GObject would ignore one out of range and run on without it, while
 * the library refuses it and says why. */
static GParamSpec *new_list_spec(const char *name, const char *nick, const char *blurb)
{
    GParamSpec *item = g_param_spec_int("item", NULL, NULL, G_MININT, G_MAXINT, 0,
                                        G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS);
    return gst_param_spec_array(name, nick, blurb, item, EC_PARAM_WHILE_STOPPED);
}

static void install_properties(GObjectClass *class)
{
    static const GEnumValue methods[] = {
        {EFFCODE_SEPARATOR_AUTO, "Whichever separates this stream better", "auto"},
        {EFFCODE_SEPARATOR_AMUSE, "Mixes without delay, by one lagged covariance", "amuse"},
        {EFFCODE_SEPARATOR_SOBI, "Mixes without delay, by many covariances", "sobi"},
        {EFFCODE_SEPARATOR_ICA, "Mixes without delay, by independence", "ica"},
        {EFFCODE_SEPARATOR_ROOM, "Mixes with delays and echoes", "room"},
        {0},
    };
    static const GEnumValue references[] = {
        {EFFCODE_REFERENCE_AUTO, "The first, unless it is clearly strongest at another", "auto"},
        {EFFCODE_REFERENCE_FIRST, "The first usable microphone", "first"},
        {0},
    };
    const EffcodeSeparatorParams defaults = effcode_separator_defaults();
    GParamSpec *specs[N_PROPERTIES] = {
        [PROP_METHOD] = g_param_spec_enum("method", "Method", "How to separate",
                                          g_enum_register_static("EcSeparatorMethod", methods),
                                          defaults.method, EC_PARAM_WHILE_STOPPED),
        [PROP_SOURCES] =
            g_param_spec_uint("sources", "Sources", "Sources to separate (0: one per microphone)",
                              0, G_MAXUINT, defaults.n_sources, EC_PARAM_WHILE_STOPPED),
        [PROP_MICS] = new_list_spec("mics", "Microphones",
                                    "Channels to use, from 0, as in \"<1,2,3,4>\" (empty: all)"),
        [PROP_REFERENCE] =
            g_param_spec_enum("reference", "Reference", "The microphone where each source is heard",
                              g_enum_register_static("EcReferenceRule", references),
                              defaults.reference, EC_PARAM_WHILE_STOPPED),
        [PROP_SELECT] = g_param_spec_int(
            "select", "Select", "The source to give in mono (-1: all sources, -2: whoever speaks)",
            G_MININT, G_MAXINT, defaults.select, EC_PARAM_ANY_TIME),
        [PROP_LAGS] = new_list_spec("lags", "Lags",
                                    "Lags in samples for amuse and sobi (empty: their own choice)"),
    };
    g_object_class_install_properties(class, N_PROPERTIES, specs);
}

static void gst_audio_separate_class_init(GstAudioSeparateClass *class)
{
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    install_properties(object);

    gst_element_class_set_static_metadata(
        GST_ELEMENT_CLASS(class), "Source separator", "Filter/Effect/Audio",
        "Separates the talkers or other sources that several microphones hear", "effcode");

    EcAudioFilterClass *filter = EC_AUDIO_FILTER_CLASS(class);
    filter->message_name = "audioseparate";
    filter->open = open_separator;
    filter->close = close_separator;
    filter->sync = sync_separator;
    filter->get_refusal = get_refusal;
    filter->describe = describe;
}
