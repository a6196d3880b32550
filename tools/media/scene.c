#include "media/scene.h"

#include <math.h>

#include "console.h"
#include "media/decoder.h"
#include "progress.h"

/* Seconds without a device that are worth a warning. */
#define NOTICEABLE 0.1

typedef struct {
    Decoder *decoder;
    guint64 position;
    Progress *progress; /* or NULL */
} File;

struct Scene {
    File *files;
    guint n_files;
    AudioInfo info;
    EffcodeSync *sync;
    guint64 position;
};

Scene *scene_open(const char *const *paths, gboolean rewinds, GError **error)
{
    const guint n_paths = g_strv_length((char **)paths);
    g_autoptr(Scene) self = g_new0(Scene, 1);
    self->files = g_new0(File, n_paths);

    for (; self->n_files < n_paths; self->n_files++) {
        Decoder *decoder = decoder_open(paths[self->n_files], rewinds || n_paths > 1, error);
        if (decoder == NULL)
            return NULL;
        self->files[self->n_files].decoder = decoder;

        const AudioInfo *info = decoder_get_info(decoder);
        if (self->n_files == 0) {
            self->info = *info;
            continue;
        }
        self->info.n_channels += info->n_channels;
        self->info.format = MAX(self->info.format, info->format);
    }
    return g_steal_pointer(&self);
}

void scene_free(Scene *self)
{
    g_clear_pointer(&self->sync, effcode_sync_free);
    for (guint i = 0; i < self->n_files; i++)
        decoder_free(self->files[i].decoder);
    g_free(self->files);
    g_free(self);
}

const AudioInfo *scene_get_info(const Scene *self)
{
    return &self->info;
}

guint scene_find_file(const Scene *self, guint channel)
{
    guint file = 0;
    for (guint end = 0; file + 1 < self->n_files; file++) {
        end += decoder_get_info(self->files[file].decoder)->n_channels;
        if (channel < end)
            break;
    }
    return file;
}

static gssize read_file(gpointer data, float *frames, gsize max_frames, GError **error)
{
    File *file = data;
    const gssize count = decoder_read(file->decoder, frames, max_frames, error);
    file->position += MAX(count, 0);
    if (file->progress != NULL)
        progress_update(file->progress,
                        (double)file->position / decoder_get_info(file->decoder)->rate);
    return count;
}

static gboolean rewind_file(gpointer data, GError **error)
{
    File *file = data;
    file->position = 0;
    return decoder_rewind(file->decoder, error);
}

static void tell_clock(const char *name, const char *first, EffcodeClock clock)
{
    if (clock.offset == 0 && clock.drift == 0)
        console_note("'%s' has no offset or drift against '%s'", name, first);
    else
        console_note("'%s' has an offset of %+.4f s and a drift of %+.2f ppm: it started %s '%s'",
                     name, clock.offset, clock.drift, clock.offset < 0 ? "before" : "after", first);
}

static void tell_shared(const Scene *self)
{
    const EffcodeSpan shared = effcode_sync_get_shared(self->sync);
    const double from = (double)shared.first / self->info.rate;
    const double to = (double)shared.end / self->info.rate;
    if (self->info.duration - (to - from) > NOTICEABLE)
        console_warn("the inputs all run only from %.2f s to %.2f s of %.2f s; outside that, each "
                     "source holds an equal part of '%s', unseparated",
                     from, to, self->info.duration, decoder_get_name(self->files[0].decoder));
}

gboolean scene_synchronise(Scene *self, const EffcodeSeparatorParams *params, GError **error)
{
    if (self->n_files == 1)
        return TRUE;
    g_auto(Progress) progress = progress_start("Synchronising", 0);
    g_autofree EffcodeRecording *recordings = g_new(EffcodeRecording, self->n_files);
    for (guint i = 0; i < self->n_files; i++) {
        const AudioInfo *info = decoder_get_info(self->files[i].decoder);
        self->files[i].progress = &progress;
        recordings[i] = (EffcodeRecording){
            .name = decoder_get_name(self->files[i].decoder),
            .rate = info->rate,
            .n_channels = info->n_channels,
            .unused = params->n_mics > 0,
            .read = read_file,
            .rewind = rewind_file,
            .data = &self->files[i],
        };
    }
    for (guint i = 0; i < params->n_mics; i++)
        recordings[scene_find_file(self, params->mics[i])].unused = FALSE;

    self->sync = effcode_sync_new(recordings, self->n_files, params->stream.n_threads, error);
    for (guint i = 0; i < self->n_files; i++) {
        self->files[i].progress = NULL;
        if (self->sync != NULL && i > 0 && !recordings[i].unused)
            tell_clock(recordings[i].name, recordings[0].name,
                       effcode_sync_get_clock(self->sync, i));
    }
    if (self->sync == NULL)
        return FALSE;
    self->info.duration = (double)effcode_sync_get_length(self->sync) / self->info.rate;
    tell_shared(self);
    return TRUE;
}

const EffcodeSync *scene_get_sync(const Scene *self)
{
    return self->sync;
}

EffcodeSpan scene_get_shared(const Scene *self)
{
    return self->sync != NULL ? effcode_sync_get_shared(self->sync) : (EffcodeSpan){0, G_MAXUINT64};
}

gssize scene_read(Scene *self, float *frames, gsize max_frames, guint64 end, GError **error)
{
    max_frames = MIN(max_frames, end - self->position);
    const gssize count = self->sync != NULL
                             ? effcode_sync_read(self->sync, frames, max_frames, error)
                             : read_file(self->files, frames, max_frames, error);
    self->position += MAX(count, 0);
    return count;
}

gboolean scene_rewind(Scene *self, GError **error)
{
    self->position = 0;
    return self->sync != NULL ? effcode_sync_rewind(self->sync, error)
                              : rewind_file(self->files, error);
}
