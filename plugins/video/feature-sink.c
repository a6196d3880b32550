/* featuresink: writes one feature of each frame to a file.
 *
 *     gst-launch-1.0 videotestsrc num-buffers=30 ! videowhiten ! featuresink location=white.npy */
#include <effcode/feature-file.h>
#include <gst/base/gstbasesink.h>
#include <gst/video/video.h>
#include <math.h>
#include <string.h>

#include "learning.h"
#include "video/elements.h"
#include "video/meta.h"
#include "video/settings.h"

enum {
    PROP_LOCATION = 1,
    PROP_FEATURE,
    PROP_OVERWRITE,
};

typedef struct {
    char *location;
    const char *feature; /* interned, or NULL for the latest */
    gboolean overwrite;
} Settings;

G_DECLARE_FINAL_TYPE(GstFeatureSink, gst_feature_sink, GST, FEATURE_SINK, GstBaseSink)

struct _GstFeatureSink {
    GstBaseSink parent;
    Settings properties; /* guarded by the object lock */

    /* These belong to the streaming thread. */
    Settings run; /* the properties at the start, and then the name of the first frame's feature */
    int width;
    int height;
    gboolean has_warned;
    EffcodeFeatureFile *file;
    guint n_parts; /* files begun or passed over */
};

G_DEFINE_FINAL_TYPE(GstFeatureSink, gst_feature_sink, GST_TYPE_BASE_SINK)
GST_ELEMENT_REGISTER_DEFINE(featuresink, "featuresink", GST_RANK_NONE, gst_feature_sink_get_type())

/* Returns whether there was none. */
static gboolean post_failure(GstFeatureSink *self, const GError *error)
{
    if (error == NULL)
        return TRUE;
    if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC))
        GST_ELEMENT_ERROR(self, RESOURCE, NO_SPACE_LEFT, ("%s", error->message), (NULL));
    else if (g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_EXIST))
        GST_ELEMENT_ERROR(self, RESOURCE, OPEN_WRITE,
                          ("%s. Choose another name, or set overwrite=true", error->message),
                          (NULL));
    else
        GST_ELEMENT_ERROR(self, RESOURCE, WRITE, ("%s", error->message), (NULL));
    return FALSE;
}

static gboolean close_file(GstFeatureSink *self)
{
    g_autoptr(GError) error = NULL;
    if (self->file != NULL)
        effcode_feature_file_close(g_steal_pointer(&self->file), &error);
    return post_failure(self, error);
}

/* After X.npy come X.1.npy, X.2.npy and so on, but for those that are there already. */
static char *name_next_part(GstFeatureSink *self)
{
    const char *location = self->run.location;
    const char *dot = strrchr(location, '.');
    const char *end = dot != NULL && strchr(dot, '/') == NULL ? dot : strchr(location, '\0');
    char *path = NULL;
    do {
        g_free(path);
        path = g_strdup_printf("%.*s.%u%s", (int)(end - location), location, self->n_parts++, end);
    } while (g_file_test(path, G_FILE_TEST_EXISTS));
    return path;
}

static gboolean open_file(GstFeatureSink *self, const EffcodeFeature *feature)
{
    const gboolean is_first = self->n_parts == 0;
    g_autofree char *path = is_first ? g_strdup(self->run.location) : name_next_part(self);
    g_autoptr(GError) error = NULL;
    self->n_parts += is_first;
    self->file = effcode_feature_file_new(path, feature, is_first && self->run.overwrite, &error);
    if (self->file != NULL && !is_first)
        GST_ELEMENT_WARNING(self, STREAM, FORMAT,
                            ("\"%s\" is now [%zu, %zu, %zu], and goes on in %s", feature->name,
                             feature->layout.rows, feature->layout.columns,
                             feature->layout.channels, path),
                            (NULL));
    return post_failure(self, error);
}

static double get_stream_seconds(const GstBaseSink *base, const GstBuffer *buffer)
{
    const GstClockTime time =
        base->segment.format == GST_FORMAT_TIME
            ? gst_segment_to_stream_time(&base->segment, GST_FORMAT_TIME, GST_BUFFER_PTS(buffer))
            : GST_BUFFER_PTS(buffer);
    return GST_CLOCK_TIME_IS_VALID(time) ? (double)time / GST_SECOND : NAN;
}

static GstFlowReturn render(GstBaseSink *base, GstBuffer *buffer)
{
    GstFeatureSink *self = GST_FEATURE_SINK(base);
    g_autoptr(EffcodeFrame) frame = effcode_frame_new(self->width, self->height);
    ec_meta_read(buffer, frame, GST_ELEMENT(self), &self->has_warned);
    const EffcodeFeature *feature = effcode_frame_find(frame, self->run.feature);
    if (feature == NULL) {
        g_autofree char *present = effcode_frame_list_features(frame);
        GST_ELEMENT_ERROR(self, STREAM, FORMAT,
                          ("There is no %s to write. The features of this frame are: %s",
                           self->run.feature != NULL ? self->run.feature : "feature", present),
                          (NULL));
        return GST_FLOW_ERROR;
    }
    self->run.feature = feature->name;

    const gboolean fits = self->file != NULL && effcode_feature_file_takes(self->file, feature);
    if (!fits && !(close_file(self) && open_file(self, feature)))
        return GST_FLOW_ERROR;
    g_autoptr(GError) error = NULL;
    effcode_feature_file_add(self->file, feature, get_stream_seconds(base, buffer), &error);
    return post_failure(self, error) ? GST_FLOW_OK : GST_FLOW_ERROR;
}

static gboolean set_caps(GstBaseSink *base, GstCaps *caps)
{
    GstFeatureSink *self = GST_FEATURE_SINK(base);
    return gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &self->width,
                             "height", G_TYPE_INT, &self->height, NULL);
}

/* So that a decoder need not copy its padded pictures. */
static gboolean propose_allocation(G_GNUC_UNUSED GstBaseSink *base, GstQuery *query)
{
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
}

static gboolean take_event(GstBaseSink *base, GstEvent *event)
{
    GstFeatureSink *self = GST_FEATURE_SINK(base);
    const gboolean is_end = GST_EVENT_TYPE(event) == GST_EVENT_EOS;
    if (is_end && self->n_parts == 0)
        GST_ELEMENT_WARNING(self, STREAM, FAILED,
                            ("No frame came, so %s was not written", self->run.location), (NULL));
    return GST_BASE_SINK_CLASS(gst_feature_sink_parent_class)->event(base, event);
}

static gboolean start(GstFeatureSink *self)
{
    g_free(self->run.location);
    GST_OBJECT_LOCK(self);
    self->run = self->properties;
    self->run.location = g_strdup(self->properties.location);
    GST_OBJECT_UNLOCK(self);
    self->n_parts = 0;
    self->has_warned = FALSE;
    if (self->run.location == NULL || *self->run.location == '\0') {
        GST_ELEMENT_ERROR(self, RESOURCE, NOT_FOUND, ("Name a file, as in location=out.npy"),
                          (NULL));
        return FALSE;
    }
    g_autoptr(GError) error = NULL;
    effcode_feature_file_check(self->run.location, self->run.overwrite, &error);
    return post_failure(self, error);
}

/* A run lasts from READY to READY, whereas GstBaseSink starts and stops only at NULL. */
static GstStateChangeReturn change_state(GstElement *element, GstStateChange change)
{
    GstFeatureSink *self = GST_FEATURE_SINK(element);
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !start(self))
        return GST_STATE_CHANGE_FAILURE;
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(gst_feature_sink_parent_class)->change_state(element, change);
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY)
        close_file(self);
    return result;
}

static void set_property(GObject *object, guint id, const GValue *value,
                         G_GNUC_UNUSED GParamSpec *spec)
{
    Settings *properties = &GST_FEATURE_SINK(object)->properties;
    GST_OBJECT_LOCK(object);
    if (id == PROP_LOCATION) {
        g_free(properties->location);
        properties->location = g_value_dup_string(value);
    } else if (id == PROP_FEATURE) {
        properties->feature = ec_value_get_feature_name(value);
    } else {
        properties->overwrite = g_value_get_boolean(value);
    }
    GST_OBJECT_UNLOCK(object);
}

static void get_property(GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *spec)
{
    const Settings *properties = &GST_FEATURE_SINK(object)->properties;
    GST_OBJECT_LOCK(object);
    if (id == PROP_OVERWRITE)
        g_value_set_boolean(value, properties->overwrite);
    else
        g_value_set_string(value, id == PROP_LOCATION ? properties->location : properties->feature);
    GST_OBJECT_UNLOCK(object);
}

static void finalize(GObject *object)
{
    g_free(GST_FEATURE_SINK(object)->properties.location);
    g_free(GST_FEATURE_SINK(object)->run.location);
    G_OBJECT_CLASS(gst_feature_sink_parent_class)->finalize(object);
}

static void gst_feature_sink_init(GstFeatureSink *self)
{
    gst_base_sink_set_sync(GST_BASE_SINK(self), FALSE);
    gst_base_sink_set_last_sample_enabled(GST_BASE_SINK(self), FALSE);
}

static void gst_feature_sink_class_init(GstFeatureSinkClass *class)
{
    static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS,
                                                               GST_STATIC_CAPS("video/x-raw"));
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    g_object_class_install_property(
        object, PROP_LOCATION,
        g_param_spec_string("location", "Location",
                            "The file to write: .npy, .csv, or .csr for a folder of sparse arrays",
                            NULL, EC_PARAM_WHILE_STOPPED));
    g_object_class_install_property(object, PROP_FEATURE,
                                    g_param_spec_string("feature", "Feature",
                                                        "The feature to write (unset: the latest)",
                                                        NULL, EC_PARAM_WHILE_STOPPED));
    g_object_class_install_property(object, PROP_OVERWRITE,
                                    g_param_spec_boolean("overwrite", "Overwrite",
                                                         "Replace a file that is there", FALSE,
                                                         EC_PARAM_WHILE_STOPPED));

    GST_ELEMENT_CLASS(class)->change_state = change_state;
    gst_element_class_add_static_pad_template(GST_ELEMENT_CLASS(class), &sink);
    gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(class), "Feature sink",
                                          "Sink/File/Video",
                                          "Writes a feature of each frame to a file", "effcode");

    GstBaseSinkClass *base = GST_BASE_SINK_CLASS(class);
    base->set_caps = set_caps;
    base->propose_allocation = propose_allocation;
    base->event = take_event;
    base->render = render;
}
