#include "audio/filter.h"

#include <math.h>
#include <string.h>

#include "audio/format.h"
#include "audio/meter.h"
#include "audio/timeline.h"
#include "messages.h"
#include "upstream.h"

GST_DEBUG_CATEGORY_EXTERN(ec_debug);
#define GST_CAT_DEFAULT ec_debug

/* Samples that are converted, or put in a buffer, at once: they stay in the cache. */
#define PIECE 32768

/* In real time the output buffers come from a pool. It starts with half a second of them. */
#define POOLED_BUFFERS_PER_SECOND 40
#define LEAST_POOLED_BUFFERS 20

/* From this latency on, a break is left in the signal. Ending it there would cost a lesson. */
#define SPLICING_LATENCY GST_SECOND

enum {
    PROP_LATENCY = EC_LEARNING_N_PROPERTIES,
};

typedef struct {
    /* Guarded by the object lock. */
    EcLearning learning;
    double latency;         /* ms, as asked for */
    GstClockTime held_back; /* the stream's real latency */

    /* These belong to the streaming thread. */
    EffcodeAudioStream *stream; /* NULL before caps */
    EcAudioFormat in;
    EcAudioFormat out;
    GstAudioConverter *to_floats;
    GstAudioConverter *from_floats;
    gboolean is_in_real_time;
    GstBufferPool *pool; /* NULL unless it is */
    gsize most_frames;   /* in an output buffer */
    float *floats;       /* [PIECE] */
    EcTimeline timeline;
    EcMeter meter;
    gboolean has_clipped;
    gboolean has_refused; /* caps that are refused come again and again, and get one error */
} EcAudioFilterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(EcAudioFilter, ec_audio_filter, GST_TYPE_BASE_TRANSFORM)

static EcAudioFilterPrivate *get_private(gpointer self)
{
    return ec_audio_filter_get_instance_private(self);
}

static void sync_properties(EcAudioFilter *self)
{
    EcAudioFilterPrivate *priv = get_private(self);
    GST_OBJECT_LOCK(self);
    effcode_audio_stream_set_learn(priv->stream, priv->learning.settings.learn);
    const gboolean posts_messages = priv->learning.post_messages;
    GST_OBJECT_UNLOCK(self);
    if (EC_AUDIO_FILTER_GET_CLASS(self)->sync != NULL)
        EC_AUDIO_FILTER_GET_CLASS(self)->sync(self, posts_messages);
}

static gboolean save_model(GstElement *element, const char *path, GError **error)
{
    const EffcodeAudioStream *stream = get_private(element)->stream;
    return !effcode_audio_stream_has_model(stream) ||
           effcode_audio_stream_save(stream, path, error);
}

/* Output */

static void post_levels(EcAudioFilter *self)
{
    EcAudioFilterPrivate *priv = get_private(self);
    const EcAudioFilterClass *class = EC_AUDIO_FILTER_GET_CLASS(self);
    GstStructure *fields = ec_meter_take(&priv->meter, class->message_name, priv->out.n_channels,
                                         priv->out.rate, &GST_BASE_TRANSFORM(self)->segment);
    if (class->describe != NULL)
        class->describe(self, fields);
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_element(GST_OBJECT(self), fields));
}

/* How many more frames the next message covers, or 0 if none is wanted. */
static guint64 count_to_message(EcAudioFilter *self)
{
    EcAudioFilterPrivate *priv = get_private(self);
    GST_OBJECT_LOCK(self);
    const gboolean wanted = priv->learning.post_messages;
    const guint64 interval = GST_CLOCK_TIME_TO_FRAMES(priv->learning.interval, priv->out.rate);
    GST_OBJECT_UNLOCK(self);

    if (!wanted) {
        priv->meter = (EcMeter){0};
        return 0;
    }
    return interval > priv->meter.n_frames ? interval - priv->meter.n_frames : 1;
}

static void warn_of_clipping(EcAudioFilter *self, gsize n_samples)
{
    EcAudioFilterPrivate *priv = get_private(self);
    if (priv->has_clipped || GST_AUDIO_FORMAT_INFO_IS_FLOAT(priv->out.sample))
        return;
    for (gsize i = 0; i < n_samples; i++)
        priv->has_clipped |= fabsf(priv->floats[i]) > 1;
    if (priv->has_clipped)
        GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                            ("The output passes full scale, and clips as %s. Take it as floats, or "
                             "follow this element with \"volume volume=0.5 ! audioconvert\"",
                             priv->out.sample->name),
                            (NULL));
}

static GstBuffer *new_buffer(const EcAudioFilterPrivate *priv, gsize n_frames)
{
    const gsize size = n_frames * ec_audio_format_get_frame_size(&priv->out);
    GstBuffer *buffer = NULL;
    if (priv->pool == NULL ||
        gst_buffer_pool_acquire_buffer(priv->pool, &buffer, NULL) != GST_FLOW_OK)
        return gst_buffer_new_allocate(NULL, size, NULL);
    gst_buffer_set_size(buffer, (gssize)size);
    return buffer;
}

/* A buffer of up to `n_frames` > 0, read from the stream, or silent if this is a gap. */
static GstBuffer *make_output(EcAudioFilter *self, gsize n_frames, gboolean gap)
{
    EcAudioFilterPrivate *priv = get_private(self);
    const guint n_channels = priv->out.n_channels;
    const guint64 to_message = count_to_message(self);
    n_frames = ec_timeline_get_span(&priv->timeline, MIN(n_frames, priv->most_frames));
    n_frames = to_message > 0 ? MIN(n_frames, to_message) : n_frames;

    GstBuffer *buffer = new_buffer(priv, n_frames);
    GstMapInfo map;
    gst_buffer_map(buffer, &map, GST_MAP_WRITE);
    float *floats =
        priv->out.sample->format == GST_AUDIO_FORMAT_F32 ? (float *)map.data : priv->floats;
    if (gap)
        memset(floats, 0, n_frames * n_channels * sizeof(float));
    else
        effcode_audio_stream_read(priv->stream, floats, n_frames);
    if (floats == priv->floats) {
        warn_of_clipping(self, n_frames * n_channels);
        ec_convert_samples(priv->from_floats, floats, map.data, n_frames * n_channels);
    }

    ec_timeline_leave(&priv->timeline, buffer, n_frames);
    if (gap)
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_GAP);
    if (to_message > 0)
        ec_meter_add(&priv->meter, floats, n_frames, n_channels, GST_BUFFER_PTS(buffer));
    gst_buffer_unmap(buffer, &map);
    if (to_message == n_frames)
        post_levels(self);
    return buffer;
}

static GstFlowReturn generate_output(GstBaseTransform *base, GstBuffer **buffer)
{
    const EffcodeAudioStream *stream = get_private(base)->stream;
    const gsize n_ready = stream != NULL ? effcode_audio_stream_get_ready(stream) : 0;
    *buffer = n_ready > 0 ? make_output(EC_AUDIO_FILTER(base), n_ready, FALSE) : NULL;
    return GST_FLOW_OK;
}

/* Pushes until every frame that came in has gone out. If downstream stops, the rest is dropped. */
static GstFlowReturn push_all(EcAudioFilter *self, gboolean gap)
{
    EcAudioFilterPrivate *priv = get_private(self);
    const EcTimeline *timeline = &priv->timeline;
    GstFlowReturn flow = GST_FLOW_OK;
    while (flow == GST_FLOW_OK && timeline->n_out < timeline->n_in)
        flow = gst_pad_push(GST_BASE_TRANSFORM_SRC_PAD(self),
                            make_output(self, timeline->n_in - timeline->n_out, gap));
    if (flow != GST_FLOW_OK) {
        effcode_audio_stream_flush(priv->stream);
        ec_timeline_reset(&priv->timeline, priv->in.rate);
    }
    return flow;
}

/* Ends the signal, and pushes what the stream held back. */
static GstFlowReturn drain(EcAudioFilter *self, gboolean is_final)
{
    EcAudioFilterPrivate *priv = get_private(self);
    if (priv->stream == NULL)
        return GST_FLOW_OK;
    sync_properties(self);
    if (is_final)
        effcode_audio_stream_drain(priv->stream);
    else
        effcode_audio_stream_interrupt(priv->stream);
    sync_properties(self);
    return push_all(self, FALSE);
}

/* Input */

static GstFlowReturn feed(EcAudioFilter *self, GstBuffer *buffer, gsize n_frames)
{
    EcAudioFilterPrivate *priv = get_private(self);
    const gsize piece = PIECE / priv->in.n_channels;
    GstMapInfo map;
    if (!gst_buffer_map(buffer, &map, GST_MAP_READ)) {
        GST_ELEMENT_ERROR(self, RESOURCE, READ, ("An input buffer cannot be read"), (NULL));
        return GST_FLOW_ERROR;
    }

    sync_properties(self);
    for (gsize first = 0; first < n_frames; first += piece) {
        const gsize n = MIN(piece, n_frames - first);
        ec_convert_samples(priv->to_floats,
                           map.data + first * ec_audio_format_get_frame_size(&priv->in),
                           priv->floats, n * priv->in.n_channels);
        effcode_audio_stream_feed(priv->stream, priv->floats, n);
    }
    gst_buffer_unmap(buffer, &map);
    sync_properties(self);
    ec_learning_advance(&priv->learning);
    return GST_FLOW_OK;
}

/* `is_discont` stays true until a buffer has been generated, so the buffer's own flag decides. */
static GstFlowReturn submit_input_buffer(GstBaseTransform *base, gboolean is_discont,
                                         GstBuffer *input)
{
    EcAudioFilter *self = EC_AUDIO_FILTER(base);
    EcAudioFilterPrivate *priv = get_private(self);
    GstFlowReturn flow = GST_BASE_TRANSFORM_CLASS(ec_audio_filter_parent_class)
                             ->submit_input_buffer(base, is_discont, input);
    g_autoptr(GstBuffer) buffer = g_steal_pointer(&base->queued_buf);
    if (flow != GST_FLOW_OK)
        return flow;
    if (priv->stream == NULL)
        return GST_FLOW_NOT_NEGOTIATED;

    const gsize n_frames = gst_buffer_get_size(buffer) / ec_audio_format_get_frame_size(&priv->in);
    const gboolean gap = GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP);
    if (gap ||
        (ec_timeline_is_broken_by(&priv->timeline, buffer) && priv->held_back < SPLICING_LATENCY))
        flow = drain(self, FALSE);
    if (flow != GST_FLOW_OK || n_frames == 0)
        return flow;
    ec_timeline_enter(&priv->timeline, buffer, n_frames);
    return gap ? push_all(self, TRUE) : feed(self, buffer, n_frames);
}

/* Opening and closing the stream */

static void announce_latency(EcAudioFilter *self)
{
    EcAudioFilterPrivate *priv = get_private(self);
    const GstClockTime held_back = gst_util_uint64_scale_ceil(
        effcode_audio_stream_get_latency(priv->stream), GST_SECOND, priv->in.rate);
    GST_OBJECT_LOCK(self);
    const gboolean changed = held_back != priv->held_back;
    priv->held_back = held_back;
    GST_OBJECT_UNLOCK(self);
    if (!changed)
        return;

    g_autofree char *amount = g_strdup_printf("%.3f s of audio", (double)held_back / GST_SECOND);
    ec_post_holding(GST_ELEMENT(self), amount, held_back);
    gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

static void close_stream(EcAudioFilter *self)
{
    EcAudioFilterPrivate *priv = get_private(self);
    if (priv->stream == NULL)
        return;
    ec_learning_end_saving(&priv->learning);
    EC_AUDIO_FILTER_GET_CLASS(self)->close(self);
    priv->stream = NULL;
    priv->meter = (EcMeter){0};
}

static gboolean open_stream(EcAudioFilter *self)
{
    EcAudioFilterPrivate *priv = get_private(self);
    GstPad *pad = GST_BASE_TRANSFORM_SINK_PAD(self);
    const EffcodeAudioInput input = {priv->in.rate, priv->in.n_channels,
                                     .live = !ec_upstream_is_a_file(pad),
                                     .real_time = ec_upstream_is_live(pad)};
    GST_OBJECT_LOCK(self);
    const EcLearningSettings *settings = &priv->learning.settings;
    const EffcodeAudioParams params = {.learn = settings->learn,
                                       .memory = settings->memory,
                                       .latency = priv->latency,
                                       .n_threads = settings->n_threads,
                                       .seed = settings->seed};
    g_autofree char *model = g_strdup(priv->learning.model);
    GST_OBJECT_UNLOCK(self);

    g_autoptr(GError) error = NULL;
    priv->stream = EC_AUDIO_FILTER_GET_CLASS(self)->open(self, params, model, input, &error);
    if (priv->stream == NULL) {
        if (!priv->has_refused)
            ec_post_error(GST_ELEMENT(self), error);
        priv->has_refused = TRUE;
        return FALSE;
    }
    GST_INFO_OBJECT(self, "upstream is %s",
                    input.real_time ? "live"
                    : input.live    ? "a pipe"
                                    : "a file");
    priv->is_in_real_time = input.real_time;
    ec_learning_begin_saving(&priv->learning, GST_ELEMENT(self), save_model);
    ec_timeline_reset(&priv->timeline, input.rate);
    announce_latency(self);
    return TRUE;
}

/* Caps */

static void replace_converter(GstAudioConverter **converter, GstAudioFormat from, GstAudioFormat to)
{
    g_clear_pointer(converter, gst_audio_converter_free);
    *converter = ec_sample_converter_new(from, to);
}

/* The stream must be open before the output is negotiated, as it decides the number of channels. It
 * goes on, with its model, if only the format of the samples changes. */
static gboolean take_input_caps(EcAudioFilter *self, GstEvent *event)
{
    EcAudioFilterPrivate *priv = get_private(self);
    GstCaps *caps = NULL;
    EcAudioFormat in;
    gst_event_parse_caps(event, &caps);
    if (!ec_audio_format_parse(&in, caps))
        return FALSE;

    if (in.rate != priv->in.rate || in.n_channels != priv->in.n_channels)
        close_stream(self);
    priv->in = in;
    replace_converter(&priv->to_floats, in.sample->format, GST_AUDIO_FORMAT_F32);
    return priv->stream != NULL || open_stream(self);
}

static GstCaps *transform_caps(G_GNUC_UNUSED GstBaseTransform *base, GstPadDirection direction,
                               GstCaps *caps, GstCaps *filter)
{
    g_autoptr(GstCaps) other = ec_audio_caps_transform(direction, caps);
    return filter != NULL ? gst_caps_intersect_full(filter, other, GST_CAPS_INTERSECT_FIRST)
                          : g_steal_pointer(&other);
}

static GstCaps *fixate_caps(GstBaseTransform *base, G_GNUC_UNUSED GstPadDirection direction,
                            G_GNUC_UNUSED GstCaps *caps, GstCaps *other)
{
    g_autoptr(GstCaps) allowed = other;
    EcAudioFilterPrivate *priv = get_private(base);
    if (priv->stream == NULL)
        return gst_caps_new_empty();

    const guint n_outputs = effcode_audio_stream_get_n_outputs(priv->stream);
    GstCaps *chosen = ec_audio_caps_choose(allowed, n_outputs);
    if (gst_caps_is_empty(chosen) && !priv->has_refused)
        GST_ELEMENT_ERROR(base, CORE, NEGOTIATION,
                          ("The output has %u channels, which the next element does not take: "
                           "ask for another number, or put audioconvert between them",
                           n_outputs),
                          ("It takes %" GST_PTR_FORMAT, allowed));
    priv->has_refused = gst_caps_is_empty(chosen);
    return chosen;
}

static void close_pool(EcAudioFilterPrivate *priv)
{
    if (priv->pool != NULL)
        gst_buffer_pool_set_active(priv->pool, FALSE);
    gst_clear_object(&priv->pool);
}

static void open_pool(EcAudioFilterPrivate *priv, GstCaps *caps)
{
    priv->most_frames = CLAMP(priv->out.rate / POOLED_BUFFERS_PER_SECOND, 1, priv->most_frames);
    priv->pool = gst_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(priv->pool);
    gst_buffer_pool_config_set_params(
        config, caps, priv->most_frames * ec_audio_format_get_frame_size(&priv->out),
        LEAST_POOLED_BUFFERS, 0);
    gst_buffer_pool_set_config(priv->pool, config);
    gst_buffer_pool_set_active(priv->pool, TRUE);
}

static gboolean set_caps(GstBaseTransform *base, G_GNUC_UNUSED GstCaps *in, GstCaps *out)
{
    EcAudioFilterPrivate *priv = get_private(base);
    if (!ec_audio_format_parse(&priv->out, out))
        return FALSE;
    replace_converter(&priv->from_floats, GST_AUDIO_FORMAT_F32, priv->out.sample->format);
    priv->most_frames = PIECE / priv->out.n_channels;
    close_pool(priv);
    if (priv->is_in_real_time)
        open_pool(priv, out);
    return TRUE;
}

/* Downstream's pools are for buffers of another size, so the query ends here. */
static gboolean propose_allocation(G_GNUC_UNUSED GstBaseTransform *base,
                                   G_GNUC_UNUSED GstQuery *decided, G_GNUC_UNUSED GstQuery *query)
{
    return TRUE;
}

/* Events and queries */

static gboolean is_refused(EcAudioFilter *self)
{
    const EcAudioFilterClass *class = EC_AUDIO_FILTER_GET_CLASS(self);
    const char *refusal = class->get_refusal != NULL && get_private(self)->stream != NULL
                              ? class->get_refusal(self)
                              : NULL;
    if (refusal != NULL)
        GST_ELEMENT_ERROR(self, STREAM, FORMAT, ("%s", refusal), (NULL));
    return refusal != NULL;
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    EcAudioFilter *self = EC_AUDIO_FILTER(base);
    EcAudioFilterPrivate *priv = get_private(self);
    const GstEventType type = GST_EVENT_TYPE(event);
    const gboolean is_final = type == GST_EVENT_EOS || type == GST_EVENT_STREAM_GROUP_DONE;
    const GstFlowReturn flow = ec_event_ends_the_signal(event, base->sinkpad, &base->segment)
                                   ? drain(self, is_final)
                                   : GST_FLOW_OK;

    /* No later buffer is left to carry a failure upstream. */
    if (type == GST_EVENT_EOS && flow <= GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR(self, flow);
    if (type == GST_EVENT_EOS && is_refused(self)) {
        gst_event_unref(event);
        return FALSE;
    }
    if (type == GST_EVENT_EOS && priv->meter.n_frames > 0)
        post_levels(self);
    if (type == GST_EVENT_EOS)
        ec_learning_save(&priv->learning);
    if (type == GST_EVENT_FLUSH_STOP && priv->stream != NULL) {
        effcode_audio_stream_flush(priv->stream);
        ec_timeline_reset(&priv->timeline, priv->in.rate);
        priv->meter = (EcMeter){0};
    }
    if (type == GST_EVENT_CAPS && !take_input_caps(self, event)) {
        gst_event_unref(event);
        return FALSE;
    }
    return GST_BASE_TRANSFORM_CLASS(ec_audio_filter_parent_class)->sink_event(base, event);
}

static gboolean query(GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
    if (direction == GST_PAD_SRC && GST_QUERY_TYPE(query) == GST_QUERY_SCHEDULING) {
        gst_query_add_scheduling_mode(query, GST_PAD_MODE_PUSH); /* bytes cannot be pulled */
        return TRUE;
    }
    if (!GST_BASE_TRANSFORM_CLASS(ec_audio_filter_parent_class)->query(base, direction, query))
        return FALSE;

    if (direction == GST_PAD_SRC && GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
        GST_OBJECT_LOCK(base);
        ec_query_add_latency(query, get_private(base)->held_back);
        GST_OBJECT_UNLOCK(base);
    }
    return TRUE;
}

/* The object */

static gboolean start(GstBaseTransform *base)
{
    get_private(base)->has_clipped = get_private(base)->has_refused = FALSE;
    return ec_learning_start(&get_private(base)->learning, GST_ELEMENT(base));
}

/* A failure to save has been posted; FALSE here would hang gst-launch. */
static gboolean stop(GstBaseTransform *base)
{
    EcAudioFilterPrivate *priv = get_private(base);
    close_stream(EC_AUDIO_FILTER(base));
    close_pool(priv);
    g_clear_pointer(&priv->to_floats, gst_audio_converter_free);
    g_clear_pointer(&priv->from_floats, gst_audio_converter_free);
    GST_OBJECT_LOCK(base);
    priv->held_back = 0;
    GST_OBJECT_UNLOCK(base);
    return TRUE;
}

static void set_property(GObject *object, guint id, const GValue *value,
                         G_GNUC_UNUSED GParamSpec *spec)
{
    GST_OBJECT_LOCK(object);
    if (id == PROP_LATENCY)
        get_private(object)->latency = g_value_get_double(value);
    else
        ec_learning_set_property(&get_private(object)->learning, id, value);
    GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *spec)
{
    GST_OBJECT_LOCK(object);
    if (id == PROP_LATENCY)
        g_value_set_double(value, get_private(object)->latency);
    else
        ec_learning_get_property(&get_private(object)->learning, id, value);
    GST_OBJECT_UNLOCK(object);
}

static void finalize(GObject *object)
{
    ec_learning_clear(&get_private(object)->learning);
    ec_timeline_clear(&get_private(object)->timeline);
    g_free(get_private(object)->floats);
    G_OBJECT_CLASS(ec_audio_filter_parent_class)->finalize(object);
}

static EcLearningSettings get_defaults(void)
{
    const EffcodeAudioParams params = effcode_audio_params_defaults();
    return (EcLearningSettings){params.learn, params.memory, params.n_threads, params.seed};
}

static void ec_audio_filter_init(EcAudioFilter *self)
{
    EcAudioFilterPrivate *priv = get_private(self);
    ec_learning_init(&priv->learning, get_defaults());
    priv->latency = effcode_audio_params_defaults().latency;
    ec_timeline_init(&priv->timeline);
    priv->floats = g_new(float, PIECE);
    gst_base_transform_set_passthrough(GST_BASE_TRANSFORM(self), FALSE);
}

static void add_pad_template(GstElementClass *class, const char *name, GstPadDirection direction)
{
    g_autoptr(GstCaps) caps = ec_audio_caps_new(direction);
    gst_element_class_add_pad_template(class,
                                       gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps));
}

static void ec_audio_filter_class_init(EcAudioFilterClass *class)
{
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    ec_learning_install_properties(object, get_defaults());
    g_object_class_install_property(
        object, PROP_LATENCY,
        ec_latency_property_new(EFFCODE_MAX_LATENCY, effcode_audio_params_defaults().latency));

    add_pad_template(GST_ELEMENT_CLASS(class), "sink", GST_PAD_SINK);
    add_pad_template(GST_ELEMENT_CLASS(class), "src", GST_PAD_SRC);

    GstBaseTransformClass *base = GST_BASE_TRANSFORM_CLASS(class);
    base->start = start;
    base->stop = stop;
    base->transform_caps = transform_caps;
    base->fixate_caps = fixate_caps;
    base->set_caps = set_caps;
    base->propose_allocation = propose_allocation;
    base->sink_event = sink_event;
    base->query = query;
    base->submit_input_buffer = submit_input_buffer;
    base->generate_output = generate_output;
}
