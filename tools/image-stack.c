#include "image-stack.h"

#include <effcode/error.h>
#include <math.h>

struct ImageStack {
    const Output *output;
    StoredImages like;
    EffcodeNpyWriter *writer; /* NULL until the first picture */
    EffcodeLayout layout;
};

ImageStack *image_stack_new(const Output *output, const StoredImages *like)
{
    ImageStack *self = g_new(ImageStack, 1);
    *self = (ImageStack){output, .like = *like};
    if (like->rank == 0)
        self->like = (StoredImages){.type = EFFCODE_NPY_FLOAT32, .white = 1};
    if (like->type != EFFCODE_NPY_UINT8 || like->white != G_MAXUINT8)
        self->like.type = EFFCODE_NPY_FLOAT32;
    return self;
}

void image_stack_free(ImageStack *self)
{
    g_clear_pointer(&self->writer, effcode_npy_writer_free);
    g_free(self);
}

static gboolean open_writer(ImageStack *self, const EffcodeFrame *frame, GError **error)
{
    const gsize n_channels = frame->picture.colours == EFFCODE_COLOURS_GREY ? 1 : 3;
    self->layout = effcode_layout_of_pixels(frame->width, frame->height, n_channels);
    EffcodeShape entry = self->like.is_single
                             ? EFFCODE_SHAPE(frame->width, n_channels)
                             : EFFCODE_SHAPE(frame->height, frame->width, n_channels);
    entry.rank = self->like.rank > 0 ? self->like.rank - 1 : entry.rank - (n_channels == 1);
    self->writer = effcode_npy_writer_new(self->output->draft, self->like.type, entry, error);
    return output_check(self->output, self->writer != NULL, error);
}

gboolean image_stack_add(ImageStack *self, const EffcodeFrame *frame, GError **error)
{
    if (self->writer == NULL && !open_writer(self, frame, error))
        return FALSE;
    const EffcodeLayout layout = self->layout;
    if (frame->width != layout.columns || frame->height != layout.rows) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "'%s' cannot hold pictures of both %zux%zu and %ux%u", self->output->name,
                    layout.columns, layout.rows, frame->width, frame->height);
        return FALSE;
    }
    g_autoptr(EffcodeFeature) pixels = effcode_feature_new(EFFCODE_PIXELS, layout, NULL);
    (layout.channels == 1 ? effcode_picture_read_luma : effcode_picture_read_rgb)(
        &frame->picture, 0, effcode_feature_as_image(pixels));

    const gsize count = effcode_layout_count(layout);
    g_autofree guint8 *bytes = self->like.type == EFFCODE_NPY_UINT8 ? g_malloc(count) : NULL;
    for (gsize i = 0; i < count; i++)
        pixels->data[i] *= (float)self->like.white;
    for (gsize i = 0; i < count && bytes != NULL; i++)
        bytes[i] = (guint8)lrintf(pixels->data[i]);
    return output_check(self->output,
                        effcode_npy_writer_append(self->writer,
                                                  bytes != NULL ? (gpointer)bytes : pixels->data,
                                                  self->like.is_single ? layout.rows : 1, error),
                        error);
}

gboolean image_stack_finish(ImageStack *self, GError **error)
{
    return output_check(self->output,
                        effcode_npy_writer_close(g_steal_pointer(&self->writer), error), error);
}
