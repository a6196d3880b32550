#include "experiments/lab.h"

#include <effcode/cumulants.h>
#include <effcode/error.h>
#include <math.h>

#include "console.h"
#include "patch-reader.h"

#define MOST_FRAMES 64
#define MOST_WIDTH 768
#define MOST_HEIGHT 512
#define LEAST_PATCHES_ACROSS 8

static GPtrArray *new_frames(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)effcode_frame_free);
}

/* A frame of `image`, in the place of `like` in its film. */
static EffcodeFrame *make_frame(EffcodeMatrix image, const EffcodeFrame *like)
{
    EffcodeFrame *frame = effcode_frame_new(image.columns, image.rows);
    frame->time = like->time;
    frame->after_a_gap = like->after_a_gap;
    frame->owner = g_new(guint16, image.rows * image.columns);
    frame->release = g_free;
    frame->picture = (EffcodePicture){
        .colours = EFFCODE_COLOURS_GREY,
        .depth = 16,
        .components = {{frame->owner, image.rows, image.columns, 2 * (gssize)image.columns, 2}}};
    effcode_picture_write_luma(&frame->picture, 0, image);
    return frame;
}

static void add_light(Lab *self, const EffcodeFrame *frame, const EffcodeFeature *light,
                      EffcodeTransfer transfer, EffcodeMoments *moments)
{
    EffcodeMatrix image = effcode_feature_as_image(light);
    const gsize rows = MIN(image.rows, MOST_HEIGHT), columns = MIN(image.columns, MOST_WIDTH);
    image = effcode_matrix_columns(effcode_matrix_rows(image, (image.rows - rows) / 2, rows),
                                   (image.columns - columns) / 2, columns);
    const float black = logf(EFFCODE_DARKEST), white = log1pf(EFFCODE_DARKEST);
    for (gsize r = 0; r < rows; r++) {
        float *row = effcode_matrix_row(image, r);
        for (gsize c = 0; c < columns && transfer == EFFCODE_TRANSFER_LOG; c++)
            row[c] = (row[c] - black) / (white - black);
        effcode_moments_feed(moments, row, columns);
    }
    g_ptr_array_add(self->frames, make_frame(image, frame));
}

gboolean lab_load(Lab *self, EffcodeTransfer transfer, guint least_side, GError **error)
{
    const char *const *files = source_get_files(self->source);
    EffcodeMoments moments = {0};
    guint warned = G_MAXUINT;
    self->transfer = transfer;
    self->frames = new_frames();
    for (gsize index = 0; self->frames->len < MOST_FRAMES; index++) {
        g_autoptr(EffcodeFrame) frame = NULL;
        if (!source_read(self->source, &frame, error))
            return FALSE;
        g_autoptr(EffcodeFeature) light =
            frame != NULL ? effcode_read_light(frame, transfer) : NULL;
        if (light == NULL)
            break;
        const guint file = source_find_file(self->source, index);
        if (MIN(frame->width, frame->height) >= least_side) {
            add_light(self, frame, light, transfer, &moments);
        } else if (file != warned) {
            console_warn("'%s' is too small; it is left out", files[file]);
            warned = file;
        }
    }
    if (!(moments.central[2] > 0))
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "the experiment needs pictures of at least %ux%u that are not blank, and '%s' "
                    "has none",
                    least_side, least_side, files[0]);
    return moments.central[2] > 0;
}

EffcodeFeature *lab_read_image(const GPtrArray *frames, guint index)
{
    return effcode_read_light(frames->pdata[index], EFFCODE_TRANSFER_CODED);
}

GPtrArray *lab_copy_frames(const Lab *self, guint most)
{
    GPtrArray *frames = new_frames();
    const guint count = MIN(most, self->frames->len);
    for (guint i = 0; i < count; i++) {
        const guint index = i * self->frames->len / count;
        g_autoptr(EffcodeFeature) image = lab_read_image(self->frames, index);
        g_ptr_array_add(frames,
                        make_frame(effcode_feature_as_image(image), self->frames->pdata[index]));
    }
    return frames;
}

/* Gives the layer, drained, or NULL. */
static EffcodeLayer *run_layer(const Lab *self, GPtrArray *frames, EffcodeLayerParams *params,
                               GError **error)
{
    params->source = self->settings.source;
    params->frame_rate = self->settings.frame_rate;
    params->n_threads = self->settings.n_threads;
    params->seed = self->settings.seed;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(params, error);
    while (layer != NULL && frames->len > 0) {
        if (!effcode_layer_push(layer, g_ptr_array_steal_index(frames, 0), error))
            return NULL;
    }
    if (layer == NULL || !effcode_layer_drain(layer, error))
        return NULL;
    for (EffcodeFrame *frame; (frame = effcode_layer_pull(layer)) != NULL;)
        g_ptr_array_add(frames, frame);
    return g_steal_pointer(&layer);
}

gboolean lab_filter(const Lab *self, GPtrArray *frames, EffcodeLayerParams *params, GError **error)
{
    g_autoptr(EffcodeLayer) layer = run_layer(self, frames, params, error);
    return layer != NULL;
}

EffcodeFeature *lab_measure(const Lab *self, GPtrArray *frames, GError **error)
{
    EffcodeSceneStatsParams params = effcode_scene_stats_defaults();
    params.layer.batch = TRUE;
    g_autoptr(EffcodeLayer) layer = run_layer(self, frames, &params.layer, error);
    return layer != NULL ? effcode_scene_stats_summarise(layer) : NULL;
}

EffcodeBasisParams lab_get_basis_params(const Lab *self)
{
    EffcodeBasisParams params = effcode_basis_defaults();
    params.layer.n_threads = self->settings.n_threads;
    params.layer.seed = self->settings.seed;
    return params;
}

EffcodePatchSet *lab_read_patches(const Lab *self, guint most_size, gboolean colour,
                                  EffcodePatches *patches, GError **error)
{
    EffcodeBasisParams params = lab_get_basis_params(self);
    guint width = 0;
    for (guint i = 0; i < self->frames->len; i++)
        width = MAX(width, ((const EffcodeFrame *)self->frames->pdata[i])->width);
    params.patch_size = MIN(most_size, width / LEAST_PATCHES_ACROSS);
    params.colour = colour;
    source_rewind(self->source);
    return patches_read(self->source, params, self->transfer, patches, error);
}

void lab_note(const Lab *self, const char *key, double value)
{
    g_variant_builder_add(self->results, "{sv}", key, g_variant_new_double(value));
}

EcBox lab_add_section(const Lab *self, const char *title, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *caption = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return ec_page_add(self->page, title, caption, 1.0 / 3, LAB_SECTION_HEIGHT);
}
