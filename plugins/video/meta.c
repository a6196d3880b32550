#include "video/meta.h"

static GType feature_type;

void ec_meta_register(void)
{
    /* With no tags, elements that know nothing of it copy it to their output. */
    static const char *tags[] = {NULL};
    gst_meta_register_custom(EFFCODE_META_NAME, tags, NULL, NULL, NULL);
    feature_type =
        g_boxed_type_register_static("EffcodeFeature", (GBoxedCopyFunc)effcode_feature_ref,
                                     (GBoxedFreeFunc)effcode_feature_unref);
}

void ec_meta_read(GstBuffer *buffer, EffcodeFrame *frame, GstElement *element, gboolean *has_warned)
{
    const GstStructure *all = effcode_buffer_get_features(buffer);
    for (int i = 0; all != NULL && i < gst_structure_n_fields(all); i++) {
        const EffcodeFeature *feature =
            effcode_buffer_get_feature(buffer, gst_structure_nth_field_name(all, i));
        if (feature == NULL)
            continue;
        if (feature->frame_width == frame->width && feature->frame_height == frame->height) {
            g_ptr_array_add(frame->features, effcode_feature_ref(feature));
        } else if (!*has_warned) {
            GST_ELEMENT_WARNING(
                element, STREAM, FORMAT,
                ("The feature \"%s\" is ignored: it describes a frame of %ux%u, and "
                 "this one is %ux%u. Scale or crop before the element that makes it",
                 feature->name, feature->frame_width, feature->frame_height, frame->width,
                 frame->height),
                (NULL));
            *has_warned = TRUE;
        }
    }
}

static GstStructure *describe(const EffcodeFeature *feature)
{
    const EffcodeLayout *layout = &feature->layout;
    const struct {
        const char *name;
        gsize value;
    } counts[] = {
        {"rows", layout->rows},
        {"columns", layout->columns},
        {"channels", layout->channels},
        {"tile-width", layout->tile_width},
        {"tile-height", layout->tile_height},
        {"step-x", layout->step_x},
        {"step-y", layout->step_y},
        {"frame-width", feature->frame_width},
        {"frame-height", feature->frame_height},
    };
    GstStructure *fields =
        gst_structure_new("feature", "data", G_TYPE_BYTES, feature->bytes, "source", G_TYPE_STRING,
                          feature->source, "timestamp", G_TYPE_UINT64, (guint64)feature->time,
                          EFFCODE_META_HANDLE, feature_type, feature, NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(counts); i++)
        gst_structure_set(fields, counts[i].name, G_TYPE_UINT, (guint)counts[i].value, NULL);
    if (feature->notes != NULL)
        gst_structure_set(fields, "notes", G_TYPE_VARIANT, feature->notes, NULL);
    return fields;
}

void ec_meta_write(GstBuffer *buffer, const GPtrArray *features)
{
    GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, EFFCODE_META_NAME);
    if (meta != NULL)
        gst_buffer_remove_meta(buffer, &meta->meta);
    if (features->len == 0)
        return;
    GstStructure *all =
        gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer, EFFCODE_META_NAME));
    for (guint i = 0; i < features->len; i++) {
        const EffcodeFeature *feature = features->pdata[i];
        GValue entry = G_VALUE_INIT;
        g_value_take_boxed(g_value_init(&entry, GST_TYPE_STRUCTURE), describe(feature));
        gst_structure_take_value(all, feature->name, &entry);
    }
}
