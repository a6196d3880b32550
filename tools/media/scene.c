#include "media/scene.h"

#include "media/decoder.h"

struct Scene {
    GPtrArray *decoders;
    AudioInfo info;
    GArray *track; /* floats: one file's share of a read */
};

Scene *scene_open(const char *const *paths, GError **error)
{
    g_autoptr(Scene) self = g_new0(Scene, 1);
    self->decoders = g_ptr_array_new_with_free_func((GDestroyNotify)decoder_free);
    self->track = g_array_new(FALSE, FALSE, sizeof(float));

    for (; *paths != NULL; paths++) {
        Decoder *decoder = decoder_open(*paths, self->info.rate, error);
        if (decoder == NULL)
            return NULL;
        g_ptr_array_add(self->decoders, decoder);

        const AudioInfo *info = decoder_get_info(decoder);
        if (self->decoders->len == 1) {
            self->info = *info;
            continue;
        }
        self->info.n_channels += info->n_channels;
        self->info.format = MAX(self->info.format, info->format);
        self->info.duration = MAX(self->info.duration, info->duration);
    }
    return g_steal_pointer(&self);
}

void scene_free(Scene *self)
{
    g_ptr_array_unref(self->decoders);
    g_array_unref(self->track);
    g_free(self);
}

const AudioInfo *scene_get_info(const Scene *self)
{
    return &self->info;
}

gssize scene_read(Scene *self, float *frames, gsize max_frames, GError **error)
{
    if (self->decoders->len == 1)
        return decoder_read(self->decoders->pdata[0], frames, max_frames, error);

    const gsize n_channels = self->info.n_channels;
    float *track = (float *)g_array_set_size(self->track, max_frames * n_channels)->data;
    memset(frames, 0, max_frames * n_channels * sizeof(float));

    gssize longest = 0;
    for (guint i = 0; i < self->decoders->len; i++) {
        Decoder *decoder = self->decoders->pdata[i];
        const gsize width = decoder_get_info(decoder)->n_channels;
        const gssize count = decoder_read(decoder, track, max_frames, error);
        if (count < 0)
            return -1;
        for (gsize c = 0; c < width; c++) {
            for (gssize t = 0; t < count; t++)
                frames[t * n_channels + c] = track[t * width + c];
        }
        frames += width;
        longest = MAX(longest, count);
    }
    return longest;
}
