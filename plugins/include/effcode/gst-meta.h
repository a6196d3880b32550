/* The features that effcode's elements attach to a GstBuffer. An application needs only this
 * header: there is nothing to link beyond GStreamer.
 *
 *     const EffcodeFeature *codes = effcode_buffer_get_feature(buffer, "codes");
 *
 * They travel in one GstCustomMeta. Its structure has a field for each feature, the latest last,
 * which is itself a structure; docs/video.md lists its fields, for other languages.
 *
 * Thread safety: as for reading the buffer. */
#pragma once

#include <effcode/feature.h>
#include <gst/gst.h>

G_BEGIN_DECLS

#define EFFCODE_META_NAME "EffcodeFeatures"

/* The field of a feature's structure that holds the EffcodeFeature, boxed. */
#define EFFCODE_META_HANDLE "handle"

/* NULL if the buffer has no features. */
static inline const GstStructure *effcode_buffer_get_features(GstBuffer *buffer)
{
    GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, EFFCODE_META_NAME);
    return meta != NULL ? gst_custom_meta_get_structure(meta) : NULL;
}

/* The feature of that name, or with NULL the latest. NULL if there is none. It belongs to the
 * buffer; effcode_feature_ref() keeps it for longer. Its `frame_width` and `frame_height` tell
 * whether the picture has been scaled since. */
static inline const EffcodeFeature *effcode_buffer_get_feature(GstBuffer *buffer, const char *name)
{
    const GstStructure *all = effcode_buffer_get_features(buffer);
    if (all == NULL || gst_structure_n_fields(all) == 0)
        return NULL;
    if (name == NULL)
        name = gst_structure_nth_field_name(all, (guint)gst_structure_n_fields(all) - 1);
    const GValue *entry = gst_structure_get_value(all, name);
    if (!GST_VALUE_HOLDS_STRUCTURE(entry))
        return NULL;
    const GValue *handle =
        gst_structure_get_value(gst_value_get_structure(entry), EFFCODE_META_HANDLE);
    return G_VALUE_HOLDS_BOXED(handle) ? (const EffcodeFeature *)g_value_get_boxed(handle) : NULL;
}

G_END_DECLS
