#include <effcode/feature.h>

#include "core/memory.h"

EffcodeLayout effcode_layout_of_pixels(gsize width, gsize height, gsize channels)
{
    return (EffcodeLayout){height, width, channels, 1, 1, 1, 1};
}

static gsize count_tiles(gsize length, guint size, guint step)
{
    return length <= size ? 1 : (length - size + step - 1) / step + 1;
}

EffcodeLayout effcode_layout_of_tiles(EffcodeLayout input, guint size, guint step, gsize channels)
{
    return (EffcodeLayout){
        .rows = count_tiles(input.rows, size, step),
        .columns = count_tiles(input.columns, size, step),
        .channels = channels,
        .tile_width = (size - 1) * input.step_x + input.tile_width,
        .tile_height = (size - 1) * input.step_y + input.tile_height,
        .step_x = step * input.step_x,
        .step_y = step * input.step_y,
    };
}

gsize effcode_layout_count(EffcodeLayout layout)
{
    return layout.rows * layout.columns * layout.channels;
}

EffcodeFeature *effcode_feature_new(const char *name, EffcodeLayout layout, GBytes *bytes)
{
    const gsize count = effcode_layout_count(layout);
    g_return_val_if_fail(bytes == NULL || g_bytes_get_size(bytes) == count * sizeof(float), NULL);

    EffcodeFeature *self = g_atomic_rc_box_new0(EffcodeFeature);
    self->name = g_intern_string(name);
    self->source = g_intern_static_string(EFFCODE_PIXELS);
    self->layout = layout;
    self->time = EFFCODE_UNKNOWN_TIME;
    if (bytes != NULL) {
        self->bytes = g_bytes_ref(bytes);
        self->data = (float *)g_bytes_get_data(bytes, NULL);
    } else {
        self->data = ec_floats_new(count);
        self->bytes = g_bytes_new_with_free_func(self->data, count * sizeof(float), g_aligned_free,
                                                 self->data);
    }
    return self;
}

EffcodeFeature *effcode_feature_ref(const EffcodeFeature *self)
{
    return g_atomic_rc_box_acquire((EffcodeFeature *)self);
}

static void clear_feature(gpointer data)
{
    EffcodeFeature *self = data;
    g_bytes_unref(self->bytes);
    g_clear_pointer(&self->model, effcode_model_unref);
    g_clear_pointer(&self->notes, g_variant_unref);
}

void effcode_feature_unref(EffcodeFeature *self)
{
    g_atomic_rc_box_release_full(self, clear_feature);
}
