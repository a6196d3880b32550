/* featureview draws the features that are attached to a stream; see docs/featureview.md.
 *
 *     gst-launch-1.0 videotestsrc ! videowhiten ! featureview ! videoconvert ! autovideosink */
#include "video/elements.h"

#include <gst/video/gstvideofilter.h>

#include "draw/dashboard.h"
#include "draw/panels/table.h"
#include "learning.h"
#include "video/frames.h"
#include "video/meta.h"
#include "video/timekeeper.h"

#define USUAL_WIDTH 1280
#define USUAL_HEIGHT 720
#define LEAST_SIDE 16
#define MOST_SIDE 8192
#define SIDES "(int) [ " G_STRINGIFY(LEAST_SIDE) ", " G_STRINGIFY(MOST_SIDE) " ]"

#if G_BYTE_ORDER == G_LITTLE_ENDIAN
#define CAIRO_FORMAT "BGRx"
#else
#define CAIRO_FORMAT "xRGB"
#endif

#define DRAWN_CAPS                                                                                 \
    "video/x-raw, format = " EC_VIDEO_FORMATS ", width = " SIDES ", height = " SIDES               \
    ", framerate = " GST_VIDEO_FPS_RANGE                                                           \
    ", pixel-aspect-ratio = (fraction) 1/1, interlace-mode = progressive"

/* Lateness that a sink reports, from which on less is drawn. It drops frames at 20 ms. */
#define LATENESS (5 * GST_MSECOND)
#define COUNTING_TIME GST_SECOND

#define OPAQUE 0xff000000U

enum {
    PROP_VIEW = 1,
    PROP_WIDTH,
    PROP_HEIGHT,
};

/* Counts frames, to give their rate once in each COUNTING_TIME. */
typedef struct {
    GstClockTime start;
    guint count;
    double rate;
} Counter;

G_DECLARE_FINAL_TYPE(GstFeatureView, gst_feature_view, GST, FEATURE_VIEW, GstVideoFilter)

struct _GstFeatureView {
    GstVideoFilter parent;

    /* Guarded by the object lock. */
    int view; /* 0 is the dashboard, and i + 1 is ec_panels[i] */
    guint width;
    guint height;
    gboolean is_late;

    /* These belong to the streaming thread. */
    EcDashboard *dashboard;
    GstVideoInfo drawn;
    GstVideoConverter *converter; /* from that to the output, or NULL if it is the same */
    EcVideoInput input;
    EcTimekeeper time;
    Counter counter;
};

G_DEFINE_TYPE(GstFeatureView, gst_feature_view, GST_TYPE_VIDEO_FILTER)
GST_ELEMENT_REGISTER_DEFINE(featureview, "featureview", GST_RANK_NONE, gst_feature_view_get_type());

/* Caps */

/* The two sides have only the frame rate in common. */
static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    GstFeatureView *self = GST_FEATURE_VIEW(base);
    g_autoptr(GstCaps) all =
        gst_pad_get_pad_template_caps(direction == GST_PAD_SINK ? base->srcpad : base->sinkpad);
    GST_OBJECT_LOCK(self);
    const int width = direction == GST_PAD_SINK ? (int)self->width : 0;
    const int height = direction == GST_PAD_SINK ? (int)self->height : 0;
    GST_OBJECT_UNLOCK(self);

    GstCaps *result = gst_caps_new_empty();
    for (guint i = 0; i < MAX(gst_caps_get_size(caps), (guint)gst_caps_is_any(caps)); i++) {
        GstStructure *fields = gst_structure_copy(gst_caps_get_structure(all, 0));
        const GValue *rate =
            gst_caps_is_any(caps)
                ? NULL
                : gst_structure_get_value(gst_caps_get_structure(caps, i), "framerate");
        if (rate != NULL)
            gst_structure_set_value(fields, "framerate", rate);
        if (width > 0)
            gst_structure_set(fields, "width", G_TYPE_INT, MAX(width, LEAST_SIDE), NULL);
        if (height > 0)
            gst_structure_set(fields, "height", G_TYPE_INT, MAX(height, LEAST_SIDE), NULL);
        result = gst_caps_merge_structure(result, fields);
    }
    if (filter == NULL)
        return result;
    g_autoptr(GstCaps) unfiltered = result;
    return gst_caps_intersect_full(filter, unfiltered, GST_CAPS_INTERSECT_FIRST);
}

/* The format is Cairo's if it can be. A side that is free follows the other at the usual shape, in
 * even pixels as encoders like. */
static GstCaps *fixate_caps(G_GNUC_UNUSED GstBaseTransform *base,
                            G_GNUC_UNUSED GstPadDirection direction, G_GNUC_UNUSED GstCaps *caps,
                            GstCaps *choices)
{
    g_autoptr(GstCaps) own = gst_caps_from_string("video/x-raw, format = " CAIRO_FORMAT);
    if (gst_caps_can_intersect(choices, own))
        gst_caps_take(&choices, gst_caps_intersect_full(choices, own, GST_CAPS_INTERSECT_FIRST));
    choices = gst_caps_make_writable(gst_caps_truncate(choices));
    GstStructure *fields = gst_caps_get_structure(choices, 0);
    int width = USUAL_WIDTH;
    int height = USUAL_HEIGHT;
    gst_structure_get_int(fields, "height", &height);
    gst_structure_fixate_field_nearest_int(fields, "width",
                                           GST_ROUND_UP_2(height * USUAL_WIDTH / USUAL_HEIGHT));
    gst_structure_get_int(fields, "width", &width);
    gst_structure_fixate_field_nearest_int(fields, "height",
                                           GST_ROUND_UP_2(width * USUAL_HEIGHT / USUAL_WIDTH));
    return gst_caps_fixate(choices);
}

/* The first drawing loads the fonts and touches the image's pages, which takes as long as a frame
 * or more. A camera has not started when its caps come, so that time is free now. */
static void warm_up(GstFeatureView *self)
{
    g_autoptr(EffcodeFrame) bare = effcode_frame_new(1, 1);
    ec_dashboard_draw(self->dashboard, bare, (EcCircumstances){.frame_rate = 1});
}

static void prepare_conversion(GstFeatureView *self, const GstVideoInfo *out)
{
    gst_video_info_set_format(&self->drawn, gst_video_format_from_string(CAIRO_FORMAT), out->width,
                              out->height);
    self->drawn.fps_n = out->fps_n;
    self->drawn.fps_d = out->fps_d;
    g_clear_pointer(&self->converter, gst_video_converter_free);
    if (out->finfo != self->drawn.finfo)
        self->converter = gst_video_converter_new(&self->drawn, out, NULL);
}

static gboolean set_info(GstVideoFilter *filter, GstCaps *in_caps, GstVideoInfo *in,
                         G_GNUC_UNUSED GstCaps *out_caps, GstVideoInfo *out)
{
    GstFeatureView *self = GST_FEATURE_VIEW(filter);
    const gboolean is_first = self->dashboard == NULL;
    if (is_first)
        self->dashboard = ec_dashboard_new(out->width, out->height);
    else
        ec_dashboard_resize(self->dashboard, out->width, out->height);
    prepare_conversion(self, out);
    if (in->fps_n > 0 &&
        (in->fps_n != self->input.info.fps_n || in->fps_d != self->input.info.fps_d))
        self->counter.rate = (double)in->fps_n / in->fps_d;
    if (!ec_video_input_set_caps(&self->input, in_caps))
        return FALSE;
    ec_timekeeper_set_video(&self->time, GST_ELEMENT(self), in, EC_WORK_ELASTIC);
    ec_timekeeper_announce(&self->time, 0);
    if (is_first && self->time.is_live)
        warm_up(self);
    return TRUE;
}

/* Frames */

static void count_frame(Counter *self, GstClockTime now, gboolean starts_again)
{
    if (starts_again || !GST_CLOCK_TIME_IS_VALID(now) || now < self->start) {
        *self = (Counter){now, 0, self->rate};
        return;
    }
    self->count++;
    if (now - self->start >= COUNTING_TIME)
        *self = (Counter){now, 0, (double)self->count * GST_SECOND / (double)(now - self->start)};
}

/* A live stream's is the rate at which frames really come. A file's is in the stream itself, so
 * that the same file always gives the same pictures. */
static double measure_frame_rate(GstFeatureView *self, GstBuffer *buffer)
{
    if (self->time.is_live)
        count_frame(&self->counter, gst_util_get_timestamp(), FALSE);
    else if (self->input.info.fps_n == 0)
        count_frame(&self->counter, GST_BUFFER_PTS(buffer), GST_BUFFER_IS_DISCONT(buffer));
    return self->counter.rate;
}

/* Cairo leaves the spare byte of a pixel undefined, and videoconvert takes it for alpha. */
static void copy_opaque(GstVideoFrame *to, const GstVideoFrame *from)
{
    const int width = GST_VIDEO_FRAME_WIDTH(to);
    for (gssize r = 0; r < GST_VIDEO_FRAME_HEIGHT(to); r++) {
        guint32 *row = (guint32 *)to->data[0] + r * to->info.stride[0] / 4;
        const guint32 *drawn = (const guint32 *)from->data[0] + r * from->info.stride[0] / 4;
        for (int c = 0; c < width; c++)
            row[c] = drawn[c] | OPAQUE;
    }
}

static void deliver(const GstFeatureView *self, cairo_surface_t *image, GstVideoFrame *out)
{
    GstVideoFrame drawn = {.info = self->drawn, .data = {cairo_image_surface_get_data(image)}};
    drawn.info.stride[0] = cairo_image_surface_get_stride(image);
    copy_opaque(self->converter != NULL ? &drawn : out, &drawn);
    if (self->converter != NULL)
        gst_video_converter_frame(self->converter, &drawn, out);
}

static GstFlowReturn transform_frame(GstVideoFilter *filter, GstVideoFrame *in, GstVideoFrame *out)
{
    GstFeatureView *self = GST_FEATURE_VIEW(filter);
    g_autoptr(EffcodeFrame) frame =
        ec_frame_wrap(&self->input, gst_buffer_ref(in->buffer), GST_MAP_READ);
    if (frame == NULL)
        return GST_FLOW_ERROR;
    EcCircumstances circumstances = {
        .frame_rate = measure_frame_rate(self, in->buffer),
        .pixel_aspect = (double)self->input.info.par_n / self->input.info.par_d,
    };
    GST_OBJECT_LOCK(self);
    const EcPanel *view = self->view > 0 ? ec_panels[self->view - 1] : NULL;
    circumstances.is_late = self->is_late || self->time.pacer.pace != EFFCODE_PACE_EASY;
    GST_OBJECT_UNLOCK(self);

    ec_dashboard_set_view(self->dashboard, view);
    deliver(self, ec_dashboard_draw(self->dashboard, frame, circumstances), out);
    GST_BUFFER_FLAG_UNSET(out->buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED |
                                           GST_VIDEO_BUFFER_FLAG_TFF | GST_VIDEO_BUFFER_FLAG_RFF |
                                           GST_VIDEO_BUFFER_FLAG_ONEFIELD);
    return GST_FLOW_OK;
}

/* The features describe the picture that came in, so they end here. */
static gboolean transform_meta(GstBaseTransform *base, GstBuffer *out, GstMeta *meta, GstBuffer *in)
{
    return meta != (GstMeta *)gst_buffer_get_custom_meta(in, EFFCODE_META_NAME) &&
           GST_BASE_TRANSFORM_CLASS(gst_feature_view_parent_class)
               ->transform_meta(base, out, meta, in);
}

/* Live, the next frame is drawn while the sink waits to show this one. */
static GstFlowReturn generate_output(GstBaseTransform *base, GstBuffer **buffer)
{
    EcTimekeeper *time = &GST_FEATURE_VIEW(base)->time;
    const double begin = ec_timekeeper_read_clock(time);
    const GstFlowReturn flow =
        GST_BASE_TRANSFORM_CLASS(gst_feature_view_parent_class)->generate_output(base, buffer);
    if (flow != GST_FLOW_OK || *buffer == NULL)
        return flow;
    ec_timekeeper_note_work(time, &base->segment, GST_BUFFER_PTS(*buffer), begin);
    ec_timekeeper_announce(time, 0);
    return ec_outlet_push(time->outlet, g_steal_pointer(buffer));
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    if (GST_EVENT_IS_SERIALIZED(event) && GST_FEATURE_VIEW(base)->time.outlet != NULL)
        ec_outlet_make_way(GST_FEATURE_VIEW(base)->time.outlet, event, GST_FLOW_OK);
    return GST_BASE_TRANSFORM_CLASS(gst_feature_view_parent_class)->sink_event(base, event);
}

static gboolean answer_query(GstBaseTransform *base, GstPadDirection direction, GstQuery *query)
{
    if (!GST_BASE_TRANSFORM_CLASS(gst_feature_view_parent_class)->query(base, direction, query))
        return FALSE;
    if (direction == GST_PAD_SRC)
        ec_timekeeper_answer(&GST_FEATURE_VIEW(base)->time, GST_ELEMENT(base), query);
    return TRUE;
}

static gboolean source_event(GstBaseTransform *base, GstEvent *event)
{
    if (GST_EVENT_TYPE(event) == GST_EVENT_QOS) {
        GstQOSType type = GST_QOS_TYPE_OVERFLOW;
        GstClockTimeDiff lateness = 0;
        gst_event_parse_qos(event, &type, NULL, &lateness, NULL);
        GST_OBJECT_LOCK(base);
        GST_FEATURE_VIEW(base)->is_late = type != GST_QOS_TYPE_THROTTLE && lateness > LATENESS;
        GST_OBJECT_UNLOCK(base);
    }
    return GST_BASE_TRANSFORM_CLASS(gst_feature_view_parent_class)->src_event(base, event);
}

static gboolean start(GstBaseTransform *base)
{
    GstFeatureView *self = GST_FEATURE_VIEW(base);
    self->input = (EcVideoInput){.element = GST_ELEMENT(self)};
    self->counter = (Counter){.start = GST_CLOCK_TIME_NONE};
    GST_OBJECT_LOCK(self);
    self->is_late = FALSE;
    GST_OBJECT_UNLOCK(self);
    return TRUE;
}

static gboolean stop(GstBaseTransform *base)
{
    ec_timekeeper_stop(&GST_FEATURE_VIEW(base)->time, GST_ELEMENT(base));
    g_clear_pointer(&GST_FEATURE_VIEW(base)->dashboard, ec_dashboard_free);
    g_clear_pointer(&GST_FEATURE_VIEW(base)->converter, gst_video_converter_free);
    return TRUE;
}

/* The object */

static void set_property(GObject *object, guint id, const GValue *value,
                         G_GNUC_UNUSED GParamSpec *spec)
{
    GstFeatureView *self = GST_FEATURE_VIEW(object);
    GST_OBJECT_LOCK(self);
    if (id == PROP_VIEW)
        self->view = g_value_get_enum(value);
    else
        *(id == PROP_WIDTH ? &self->width : &self->height) = g_value_get_uint(value);
    GST_OBJECT_UNLOCK(self);
    if (id != PROP_VIEW)
        gst_base_transform_reconfigure_src(GST_BASE_TRANSFORM(self));
}

static void get_property(GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *spec)
{
    GstFeatureView *self = GST_FEATURE_VIEW(object);
    GST_OBJECT_LOCK(self);
    if (id == PROP_VIEW)
        g_value_set_enum(value, self->view);
    else
        g_value_set_uint(value, id == PROP_WIDTH ? self->width : self->height);
    GST_OBJECT_UNLOCK(self);
}

static GType register_views(void)
{
    GArray *values = g_array_new(TRUE, TRUE, sizeof(GEnumValue));
    g_array_append_vals(values, &(GEnumValue){0, "The panels of every feature", "dashboard"}, 1);
    for (int i = 0; ec_panels[i] != NULL; i++) {
        const char *title =
            ec_panels[i]->title != NULL ? ec_panels[i]->title : "The latest feature";
        g_array_append_vals(values, &(GEnumValue){i + 1, title, ec_panels[i]->name}, 1);
    }
    return g_enum_register_static("GstFeatureViewView", (GEnumValue *)g_array_free(values, FALSE));
}

static void install_properties(GObjectClass *object)
{
    object->set_property = set_property;
    object->get_property = get_property;
    g_object_class_install_property(
        object, PROP_VIEW,
        g_param_spec_enum("view", "View", "What to show", register_views(), 0, EC_PARAM_ANY_TIME));
    g_object_class_install_property(
        object, PROP_WIDTH,
        g_param_spec_uint("width", "Width",
                          "Of the output (0: as downstream asks, else 16:9 with the height)", 0,
                          MOST_SIDE, 0, EC_PARAM_ANY_TIME));
    g_object_class_install_property(
        object, PROP_HEIGHT,
        g_param_spec_uint(
            "height", "Height",
            "Of the output (0: as downstream asks, else 16:9 with the width, else 720)", 0,
            MOST_SIDE, 0, EC_PARAM_ANY_TIME));
}

static void gst_feature_view_class_init(GstFeatureViewClass *class)
{
    install_properties(G_OBJECT_CLASS(class));

    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                                                               GST_STATIC_CAPS(EC_VIDEO_CAPS));
    static GstStaticPadTemplate source =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(DRAWN_CAPS));
    GstElementClass *element = GST_ELEMENT_CLASS(class);
    gst_element_class_add_static_pad_template(element, &sink);
    gst_element_class_add_static_pad_template(element, &source);
    gst_element_class_set_static_metadata(element, "Feature viewer", "Filter/Visualization/Video",
                                          "Draws the features that are attached to the frames",
                                          "effcode");

    GstBaseTransformClass *base = GST_BASE_TRANSFORM_CLASS(class);
    base->transform_caps = transform_caps;
    base->fixate_caps = fixate_caps;
    base->transform_meta = transform_meta;
    base->generate_output = generate_output;
    base->sink_event = sink_event;
    base->query = answer_query;
    base->src_event = source_event;
    base->start = start;
    base->stop = stop;
    GST_VIDEO_FILTER_CLASS(class)->set_info = set_info;
    GST_VIDEO_FILTER_CLASS(class)->transform_frame = transform_frame;
}

static void gst_feature_view_init(GstFeatureView *self)
{
    /* The panels need every frame: a code spans several. */
    gst_base_transform_set_qos_enabled(GST_BASE_TRANSFORM(self), FALSE);
}
