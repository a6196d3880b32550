#include <effcode/frame.h>

EffcodeFrame *effcode_frame_new(guint width, guint height)
{
    EffcodeFrame *self = g_new(EffcodeFrame, 1);
    *self = (EffcodeFrame){
        .width = width,
        .height = height,
        .time = EFFCODE_UNKNOWN_TIME,
        .features = g_ptr_array_new_with_free_func((GDestroyNotify)effcode_feature_unref),
    };
    return self;
}

void effcode_frame_free(EffcodeFrame *self)
{
    g_ptr_array_unref(self->features);
    if (self->release != NULL)
        self->release(self->owner);
    g_free(self);
}

void effcode_frame_attach(EffcodeFrame *self, EffcodeFeature *feature)
{
    feature->frame_width = self->width;
    feature->frame_height = self->height;
    feature->time = self->time;
    g_ptr_array_remove(self->features, (gpointer)effcode_frame_find(self, feature->name));
    g_ptr_array_add(self->features, feature);
}

const EffcodeFeature *effcode_frame_find(const EffcodeFrame *self, const char *name)
{
    for (guint i = self->features->len; i-- > 0;) {
        const EffcodeFeature *feature = self->features->pdata[i];
        if (name == NULL || g_str_equal(feature->name, name))
            return feature;
    }
    return NULL;
}

char *effcode_frame_list_features(const EffcodeFrame *self)
{
    GString *names = g_string_new(self->features->len == 0 ? "none" : "");
    for (guint i = 0; i < self->features->len; i++) {
        const EffcodeFeature *feature = self->features->pdata[i];
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", feature->name);
    }
    return g_string_free(names, FALSE);
}
