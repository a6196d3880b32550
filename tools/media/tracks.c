#include "media/tracks.h"

#include <math.h>

#include "console.h"
#include "media/decoder.h"
#include "progress.h"

/* The gain falls in whole steps of this many dB, which bounds the number of stretches. */
#define GAIN_STEP 0.5
#define REWRITE_FRAMES 8192

/* A run of frames written with one gain. */
typedef struct {
    guint64 n_frames;
    double gain;
} Stretch;

struct Tracks {
    GPtrArray *files;
    GPtrArray *encoders; /* one for each file */
    FileType type;
    AudioInfo file_info;
    guint n_channels;
    GArray *stretches; /* never empty */
    GArray *scratch;   /* floats */
};

Tracks *tracks_open(GPtrArray *files, FileType type, const AudioInfo *info, GError **error)
{
    g_autoptr(Tracks) self = g_new(Tracks, 1);
    *self = (Tracks){
        .files = g_ptr_array_ref(files),
        .encoders = g_ptr_array_new_with_free_func((GDestroyNotify)encoder_free),
        .type = type,
        .file_info = *info,
        .n_channels = info->n_channels,
        .stretches = g_array_new(FALSE, FALSE, sizeof(Stretch)),
        .scratch = g_array_new(FALSE, FALSE, sizeof(float)),
    };
    self->file_info.n_channels /= files->len;
    g_array_append_vals(self->stretches, &(Stretch){.gain = 1}, 1);

    for (guint i = 0; i < files->len; i++) {
        Encoder *encoder = encoder_open(files->pdata[i], type, &self->file_info, error);
        if (encoder == NULL)
            return NULL;
        g_ptr_array_add(self->encoders, encoder);
    }
    return g_steal_pointer(&self);
}

void tracks_free(Tracks *self)
{
    g_ptr_array_unref(self->encoders);
    g_ptr_array_unref(self->files);
    g_array_unref(self->stretches);
    g_array_unref(self->scratch);
    g_free(self);
}

GPtrArray *tracks_get_files(const Tracks *self)
{
    return self->files;
}

static Stretch *last_stretch(const Tracks *self)
{
    return &g_array_index(self->stretches, Stretch, self->stretches->len - 1);
}

static float *scratch(Tracks *self, gsize n_frames)
{
    return (float *)g_array_set_size(self->scratch, n_frames * self->file_info.n_channels)->data;
}

/* Magnitudes order as their bits do, and in that form the compiler vectorises the loop. */
static float find_peak(const float *samples, gsize count)
{
    union {
        float value;
        gint32 bits;
    } sample, peak = {0};
    for (gsize i = 0; i < count; i++) {
        sample.value = samples[i];
        peak.bits = MAX(peak.bits, sample.bits & G_MAXINT32);
    }
    return peak.value;
}

static void make_room(Tracks *self, const float *frames, gsize n_frames)
{
    /* Below the highest code, by more than the rounding of two passes. */
    const double ceiling = self->file_info.format == SAMPLE_U8 ? 0.98 : 0.9998;
    const double peak = find_peak(frames, n_frames * self->n_channels);
    if (peak * last_stretch(self)->gain <= ceiling)
        return;
    const double decibels = GAIN_STEP * floor(20 * log10(ceiling / peak) / GAIN_STEP);
    g_array_append_vals(self->stretches, &(Stretch){.gain = pow(10, decibels / 20)}, 1);
}

gboolean tracks_write(Tracks *self, const float *frames, gsize n_frames, GError **error)
{
    if (self->file_info.format < SAMPLE_F32)
        make_room(self, frames, n_frames);
    last_stretch(self)->n_frames += n_frames;

    const float gain = (float)last_stretch(self)->gain;
    const gsize n_files = self->files->len;
    if (n_files == 1 && gain == 1)
        return encoder_write(self->encoders->pdata[0], frames, n_frames, error);

    float *part = scratch(self, n_frames);
    const gsize n_samples = self->scratch->len;
    for (gsize file = 0; file < n_files; file++) {
        for (gsize i = 0; i < n_samples; i++)
            part[i] = gain * frames[i * n_files + file];
        if (!encoder_write(self->encoders->pdata[file], part, n_frames, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean copy_scaled(Tracks *self, Decoder *from, Encoder *to, gsize n_frames, float gain,
                            GError **error)
{
    float *frames = scratch(self, n_frames);
    const gssize count = decoder_read(from, frames, n_frames, error);
    if (count < 0)
        return FALSE;
    if ((gsize)count < n_frames) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO, "cannot read back what was written");
        return FALSE;
    }
    for (gsize i = 0; i < self->scratch->len; i++)
        frames[i] *= gain;
    return encoder_write(to, frames, n_frames, error);
}

/* Writes a finished draft anew, with every stretch brought to the last one's gain. */
static gboolean even_out(Tracks *self, Output *file, GError **error)
{
    g_autoptr(Decoder) from = decoder_open(file->draft, FALSE, error);
    if (from == NULL || !output_restart(file, error))
        return FALSE;
    g_autoptr(Encoder) to = encoder_open(file, self->type, &self->file_info, error);
    if (to == NULL)
        return FALSE;

    g_auto(Progress) progress = progress_start("Lowering", decoder_get_info(from)->duration);
    guint64 done = 0;
    for (guint i = 0; i < self->stretches->len; i++) {
        const Stretch *stretch = &g_array_index(self->stretches, Stretch, i);
        const float gain = (float)(last_stretch(self)->gain / stretch->gain);
        for (const guint64 end = done + stretch->n_frames; done < end;) {
            const gsize count = MIN(end - done, REWRITE_FRAMES);
            if (!copy_scaled(self, from, to, count, gain, error))
                return FALSE;
            done += count;
            progress_update(&progress, (double)done / self->file_info.rate);
        }
    }
    return encoder_finish(to, error);
}

gboolean tracks_finish(Tracks *self, GError **error)
{
    const gboolean lowered = self->stretches->len > 1;
    for (guint i = 0; i < self->files->len; i++) {
        if (!encoder_finish(self->encoders->pdata[i], error) ||
            (lowered && !even_out(self, self->files->pdata[i], error)))
            return FALSE;
    }
    if (lowered)
        console_warn("lowered the level of the whole output by %.1f dB, so that it does not clip",
                     -20 * log10(last_stretch(self)->gain));
    return TRUE;
}
