#include "media-module.h"
#include "media/decoder.h"
#include "media/film.h"

typedef struct {
    Reader reader;
    Film *film;       /* either */
    Decoder *decoder; /* or */
} MediaReader;

static gboolean read_frame(Reader *reader, EffcodeFrame **frame, GError **error)
{
    return film_read(((MediaReader *)reader)->film, frame, error);
}

static GBytes *read_rows(Reader *reader, gsize count, GError **error)
{
    const gsize row_size = reader->info.n_dimensions * sizeof(float);
    g_autofree float *rows = g_malloc_n(count, row_size);
    const gssize n_read = decoder_read(((MediaReader *)reader)->decoder, rows, count, error);
    return n_read >= 0 ? g_bytes_new_take(g_steal_pointer(&rows), n_read * row_size) : NULL;
}

static void free_reader(Reader *reader)
{
    g_autofree MediaReader *self = (MediaReader *)reader;
    g_clear_pointer(&self->film, film_free);
    g_clear_pointer(&self->decoder, decoder_free);
}

Reader *reader_open_media(int fd, const char *name, const SourceOptions *options, GError **error)
{
    const gboolean wants_sound = g_strcmp0(options->holds, "sound") == 0;
    Container *container =
        container_new(fd, name, wants_sound ? AVMEDIA_TYPE_AUDIO : AVMEDIA_TYPE_UNKNOWN, error);
    if (container == NULL)
        return NULL;
    MediaReader *self = g_new0(MediaReader, 1);
    g_autoptr(Reader) reader = &self->reader;
    *reader = (Reader){.read_frame = read_frame, .read_rows = read_rows, .free = free_reader};

    if (container->stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO) {
        self->film =
            film_new(container, (FilmOptions){options->n_threads, .writable = options->writable});
        reader->info = (SourceInfo){
            .type = container_has_stills(container) ? EFFCODE_SOURCE_STILLS : EFFCODE_SOURCE_VIDEO,
            .frame_rate = av_q2d(container_get_rate(container)),
            .length = container_count_frames(container),
        };
        return g_steal_pointer(&reader);
    }
    if ((self->decoder = decoder_new(container, error)) == NULL)
        return NULL;
    const AudioInfo *sound = decoder_get_info(self->decoder);
    reader->info = (SourceInfo){.type = EFFCODE_SOURCE_SAMPLES,
                                .frame_rate = sound->rate,
                                .length = sound->duration * sound->rate,
                                .n_dimensions = sound->n_channels};
    return g_steal_pointer(&reader);
}
