#include "video/layer-element.h"

#include <math.h>

#include "learning.h"
#include "upstream.h"
#include "video/frames.h"
#include "video/reporter.h"
#include "video/settings.h"
#include "video/timekeeper.h"

enum {
    PROP_LATENCY = EC_LEARNING_N_PROPERTIES,
    PROP_INPUT,
    PROP_FIRST_SETTING,
};

typedef struct {
    GstElementClass parent;
    const EcLayerElementInfo *info;
    const EffcodeLayerKind *kind;
} ElementClass;

typedef struct {
    GstElement parent;
    GstPad *sink;
    GstPad *source;

    /* Guarded by the object lock. */
    EcLearning learning;
    EffcodeLayerParams *params; /* the kind's settings, `latency` and `input` */

    /* These belong to the streaming thread. */
    EffcodeModel *model; /* to start from, or NULL */
    EffcodeLayer *layer; /* NULL before caps, or if it was refused */
    EcVideoInput input;
    GstSegment segment;
    EcTimekeeper time;
    EcReporter reporter;
} Element;

static GstElementClass *parent_class;

static const ElementClass *get_class(gconstpointer self)
{
    return (const ElementClass *)G_OBJECT_GET_CLASS(self);
}

static double get_frame_rate(const Element *self)
{
    const GstVideoInfo *info = &self->input.info;
    return info->fps_d > 0 ? (double)info->fps_n / info->fps_d : 0;
}

/* The properties as they are now. Free them with g_free(). */
static EffcodeLayerParams *copy_params(Element *self)
{
    GST_OBJECT_LOCK(self);
    EffcodeLayerParams *params = g_memdup2(self->params, self->params->kind->params_size);
    params->learn = self->learning.settings.learn;
    params->memory = self->learning.settings.memory;
    params->n_threads = self->learning.settings.n_threads;
    params->seed = self->learning.settings.seed;
    GST_OBJECT_UNLOCK(self);
    params->frame_rate = get_frame_rate(self);
    return params;
}

static void update_layer(Element *self, gboolean may_learn)
{
    g_autofree EffcodeLayerParams *params = copy_params(self);
    params->learn &= may_learn;
    effcode_layer_update(self->layer, params);
}

static gboolean save_model(GstElement *element, const char *path, GError **error)
{
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(((Element *)element)->layer);
    return model == NULL || effcode_model_save(model, path, error);
}

/* Frames */

static void report(Element *self, const EffcodeFrame *frame)
{
    GST_OBJECT_LOCK(self);
    const gboolean is_wanted = self->learning.post_messages;
    const GstClockTime interval = self->learning.interval;
    GST_OBJECT_UNLOCK(self);
    if (!is_wanted)
        ec_reporter_clear(&self->reporter);
    else if (ec_reporter_note(&self->reporter, frame, self->time.pacer.pace, interval))
        ec_reporter_post(&self->reporter, GST_ELEMENT(self), &self->segment);
}

/* Passes on what came of a call to the layer: its warnings, its error if any, and its frames. */
static GstFlowReturn deliver(Element *self, const GError *error)
{
    for (char *text; (text = effcode_layer_take_warning(self->layer)) != NULL; g_free(text))
        GST_ELEMENT_WARNING(self, STREAM, FORMAT, ("%s", text), (NULL));
    if (error != NULL) {
        ec_post_error(GST_ELEMENT(self), error);
        return GST_FLOW_ERROR;
    }
    ec_timekeeper_announce(&self->time, effcode_layer_get_delay(self->layer));

    GstFlowReturn flow = GST_FLOW_OK;
    for (EffcodeFrame *frame; (frame = effcode_layer_pull(self->layer)) != NULL;) {
        report(self, frame);
        const GstFlowReturn result = ec_outlet_push(self->time.outlet, ec_frame_unwrap(frame));
        flow = MIN(flow, result); /* the worse */
    }
    return flow;
}

/* A camera or a hardware decoder has only a few buffers, and stalls if they are kept. */
static gboolean is_scarce(const GstBuffer *buffer)
{
    if (buffer->pool == NULL)
        return FALSE;
    guint most = 0;
    GstStructure *config = gst_buffer_pool_get_config(buffer->pool);
    gst_buffer_pool_config_get_params(config, NULL, NULL, NULL, &most);
    gst_structure_free(config);
    return most > 0;
}

static EffcodeFrame *wrap(Element *self, GstBuffer *buffer)
{
    if (is_scarce(buffer)) {
        g_autoptr(GstBuffer) lent = buffer;
        buffer = gst_buffer_copy_deep(lent);
    }
    return ec_frame_wrap(&self->input, buffer,
                         get_class(self)->kind->is_filter ? GST_MAP_READWRITE : GST_MAP_READ);
}

static GstFlowReturn chain(G_GNUC_UNUSED GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    Element *self = (Element *)parent;
    if (self->layer == NULL) {
        gst_buffer_unref(buffer);
        return self->time.outlet != NULL ? GST_FLOW_ERROR : GST_FLOW_NOT_NEGOTIATED;
    }
    const double begin = ec_timekeeper_read_clock(&self->time);
    const GstClockTime timestamp = GST_BUFFER_PTS(buffer);
    /* GAP marks a picture that only fills time, as videorate's repeats do. */
    update_layer(self, !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP));
    EffcodeFrame *frame = wrap(self, buffer);
    if (frame == NULL)
        return GST_FLOW_ERROR;

    g_autoptr(GError) error = NULL;
    if (effcode_layer_push(self->layer, frame, &error))
        ec_learning_advance(&self->learning);
    ec_timekeeper_note_work(&self->time, &self->segment, timestamp, begin);
    effcode_layer_set_pace(self->layer, self->time.pacer.pace);
    return deliver(self, error);
}

/* Ends the signal, and pushes what the layer held back. */
static GstFlowReturn drain(Element *self, gboolean is_final)
{
    g_autoptr(GError) error = NULL;
    update_layer(self, TRUE);
    if (is_final)
        effcode_layer_drain(self->layer, &error);
    else
        effcode_layer_interrupt(self->layer, &error);
    const GstFlowReturn flow = deliver(self, error);
    ec_reporter_post(&self->reporter, GST_ELEMENT(self), &self->segment);
    return flow;
}

/* Opening and closing the layer */

static void open_layer(Element *self)
{
    g_autofree EffcodeLayerParams *params = copy_params(self);
    g_autoptr(GError) error = NULL;
    params->model = self->model;
    params->live = !ec_upstream_is_a_file(self->sink);
    params->real_time = self->time.is_live;
    self->layer = effcode_layer_new(params, &error);
    if (self->layer != NULL)
        ec_learning_begin_saving(&self->learning, GST_ELEMENT(self), save_model);
    else
        ec_post_error(GST_ELEMENT(self), error);
}

/* The layer, and what it has learned, outlives a change of caps. */
static gboolean take_caps(Element *self, GstEvent *event)
{
    GstCaps *caps = NULL;
    gst_event_parse_caps(event, &caps);
    if (!ec_video_input_set_caps(&self->input, caps))
        return FALSE;
    const gboolean is_first = self->time.outlet == NULL;
    ec_timekeeper_set_video(&self->time, GST_ELEMENT(self), &self->input.info,
                            get_class(self)->info->is_light ? EC_WORK_LIGHT : EC_WORK_HEAVY);
    if (is_first)
        open_layer(self);
    if (self->layer != NULL)
        ec_timekeeper_announce(&self->time, effcode_layer_get_delay(self->layer));
    return TRUE;
}

static gboolean start(Element *self)
{
    GST_OBJECT_LOCK(self);
    g_autofree char *path = g_strdup(self->learning.model);
    GST_OBJECT_UNLOCK(self);
    self->input = (EcVideoInput){.element = GST_ELEMENT(self)};
    gst_segment_init(&self->segment, GST_FORMAT_UNDEFINED);

    g_autoptr(GError) error = NULL;
    g_clear_pointer(&self->model, effcode_model_unref);
    const EffcodeLayerKind *kind = get_class(self)->kind;
    if (path != NULL)
        self->model = effcode_model_load(path, kind->takes_any_model ? NULL : kind->name, &error);
    if (error != NULL)
        ec_post_error(GST_ELEMENT(self), error);
    return error == NULL && ec_learning_start(&self->learning, GST_ELEMENT(self));
}

static void stop(Element *self)
{
    /* Ctrl-C brings no EOS, and the model has yet to take in the last frames. */
    if (self->learning.saver != NULL && self->learning.unsaved)
        effcode_layer_drain(self->layer, NULL);
    ec_learning_end_saving(&self->learning);
    ec_timekeeper_stop(&self->time, GST_ELEMENT(self));
    g_clear_pointer(&self->layer, effcode_layer_free);
    ec_reporter_clear(&self->reporter);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change)
{
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !start((Element *)element))
        return GST_STATE_CHANGE_FAILURE;
    const GstStateChangeReturn result = parent_class->change_state(element, change);
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY)
        stop((Element *)element);
    return result;
}

/* Events and queries */

/* Sends off the frames that belong before a serialised event. */
static void make_way(Element *self, GstEvent *event)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    const gboolean is_final = type == GST_EVENT_EOS || type == GST_EVENT_STREAM_GROUP_DONE;
    const GstFlowReturn flow = ec_event_ends_the_signal(event, self->sink, &self->segment)
                                   ? drain(self, is_final)
                                   : GST_FLOW_OK;
    ec_outlet_make_way(self->time.outlet, event, flow);
    if (type == GST_EVENT_FLUSH_STOP) {
        effcode_layer_flush(self->layer);
        ec_reporter_clear(&self->reporter);
    }
    if (type == GST_EVENT_EOS)
        ec_learning_save(&self->learning);
}

static gboolean sink_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    Element *self = (Element *)parent;
    if (GST_EVENT_IS_SERIALIZED(event) && self->layer != NULL)
        make_way(self, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT)
        gst_event_copy_segment(event, &self->segment);
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS && !take_caps(self, event)) {
        gst_event_unref(event);
        return FALSE;
    }
    return gst_pad_event_default(pad, parent, event);
}

static gboolean sink_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    Element *self = (Element *)parent;
    if (GST_QUERY_IS_SERIALIZED(query) && self->time.outlet != NULL)
        ec_outlet_wait(self->time.outlet);
    const gboolean is_answered = gst_pad_query_default(pad, parent, query);

    /* Features describe the whole picture, so cropping cannot be left to the sink. */
    guint index = 0;
    while (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION &&
           gst_query_find_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, &index))
        gst_query_remove_nth_allocation_meta(query, index);
    return is_answered;
}

static gboolean source_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    Element *self = (Element *)parent;
    if (!gst_pad_query_default(pad, parent, query))
        return FALSE;
    ec_timekeeper_answer(&self->time, GST_ELEMENT(self), query);
    return TRUE;
}

/* The object */

static void set_property(GObject *object, guint id, const GValue *value,
                         G_GNUC_UNUSED GParamSpec *spec)
{
    Element *self = (Element *)object;
    EffcodeLayerParams *params = self->params;
    GST_OBJECT_LOCK(self);
    if (id >= PROP_FIRST_SETTING) {
        effcode_layer_params_choose(params, &params->kind->settings[id - PROP_FIRST_SETTING],
                                    ec_value_get_number(value));
    } else if (id == PROP_INPUT) {
        params->input = ec_value_get_feature_name(value);
    } else if (id == PROP_LATENCY) {
        params->latency = g_value_get_double(value);
    } else {
        ec_learning_set_property(&self->learning, id, value);
    }
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *spec)
{
    Element *self = (Element *)object;
    const EffcodeLayerParams *params = self->params;
    GST_OBJECT_LOCK(self);
    if (id >= PROP_FIRST_SETTING)
        ec_value_set_number(
            value, effcode_setting_get(&params->kind->settings[id - PROP_FIRST_SETTING], params));
    else if (id == PROP_INPUT)
        g_value_set_string(value, params->input);
    else if (id == PROP_LATENCY)
        g_value_set_double(value, params->latency);
    else
        ec_learning_get_property(&self->learning, id, value);
    GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object)
{
    Element *self = (Element *)object;
    ec_learning_clear(&self->learning);
    g_clear_pointer(&self->model, effcode_model_unref);
    g_free(self->params);
    G_OBJECT_CLASS(parent_class)->finalize(object);
}

static EcLearningSettings get_defaults(const EffcodeLayerKind *kind)
{
    const EffcodeLayerParams *params = kind->defaults;
    return (EcLearningSettings){params->learn, fmin(params->memory, G_MAXDOUBLE), params->n_threads,
                                params->seed};
}

static GstPad *new_pad(GstElementClass *class, const char *name)
{
    GstPad *pad = gst_pad_new_from_template(gst_element_class_get_pad_template(class, name), name);
    GST_PAD_SET_PROXY_CAPS(pad);
    GST_PAD_SET_PROXY_ALLOCATION(pad);
    return pad;
}

static void init(GTypeInstance *instance, gpointer class)
{
    Element *self = (Element *)instance;
    const EffcodeLayerKind *kind = ((const ElementClass *)class)->kind;
    self->params = effcode_layer_params_new(kind);
    ec_learning_init(&self->learning, get_defaults(kind));

    self->sink = new_pad(class, "sink");
    gst_pad_set_chain_function(self->sink, chain);
    gst_pad_set_event_function(self->sink, sink_event);
    gst_pad_set_query_function(self->sink, sink_query);
    gst_element_add_pad(GST_ELEMENT(self), self->sink);
    self->source = new_pad(class, "src");
    gst_pad_set_query_function(self->source, source_query);
    gst_element_add_pad(GST_ELEMENT(self), self->source);
}

static void install_properties(GObjectClass *class, const EffcodeLayerKind *kind)
{
    ec_learning_install_properties(class, get_defaults(kind));
    g_object_class_install_property(class, PROP_LATENCY,
                                    ec_latency_property_new(G_MAXDOUBLE, kind->defaults->latency));
    g_object_class_install_property(
        class, PROP_INPUT,
        g_param_spec_string("input", "Input",
                            "The feature to read, or \"" EFFCODE_PIXELS "\" for the picture "
                            "(unset: the model's, or the element's usual one)",
                            NULL, EC_PARAM_WHILE_STOPPED));
    for (guint i = 0; kind->settings[i].name != NULL; i++)
        g_object_class_install_property(class, PROP_FIRST_SETTING + i,
                                        ec_setting_new_property(&kind->settings[i], kind->defaults,
                                                                G_OBJECT_CLASS_NAME(class)));
}

static void class_init(gpointer data, gpointer info)
{
    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                                                               GST_STATIC_CAPS(EC_VIDEO_CAPS));
    static GstStaticPadTemplate source =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(EC_VIDEO_CAPS));
    ElementClass *class = data;
    class->info = info;
    class->kind = effcode_layer_kind_find(class->info->kind);
    parent_class = g_type_class_peek_parent(class);

    GObjectClass *object = data;
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    install_properties(object, class->kind);

    GstElementClass *element = data;
    element->change_state = change_state;
    gst_element_class_add_static_pad_template(element, &sink);
    gst_element_class_add_static_pad_template(element, &source);
    gst_element_class_set_static_metadata(element, class->info->title,
                                          class->kind->is_filter ? "Filter/Effect/Video"
                                                                 : "Filter/Analyzer/Video",
                                          class->kind->summary, "effcode");
    gst_element_class_add_static_metadata(element, "effcode-kind", class->kind->name);
}

gboolean ec_layer_element_register(GstPlugin *plugin, const EcLayerElementInfo *info)
{
    g_return_val_if_fail(effcode_layer_kind_find(info->kind) != NULL, FALSE);
    const GTypeInfo type = {.class_size = sizeof(ElementClass),
                            .class_init = class_init,
                            .class_data = info,
                            .instance_size = sizeof(Element),
                            .instance_init = init};
    g_autofree char *name =
        g_strdup_printf("Gst%c%s", g_ascii_toupper(*info->name), info->name + 1);
    return gst_element_register(plugin, info->name, GST_RANK_NONE,
                                g_type_register_static(GST_TYPE_ELEMENT, name, &type, 0));
}
