#include "media/container.h"

#include <effcode/error.h>
#include <errno.h>
#include <libavutil/opt.h>
#include <libavutil/parseutils.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"
#include "input.h"

#define IO_BUFFER_SIZE 65536
#define WAV_PACKET_SIZE 16384
/* Writers that cannot go back to a WAV header put a size from here up in it. */
#define WAV_UNKNOWN_SIZE 0x7fff0000U
#define OGG_HEADER_SIZE 27
#define OGG_MAX_PAGE_SIZE 65307
#define OGG_END_OF_STREAM 4
/* Seconds of encoder delay and padding together. */
#define MAX_PADDING 0.5
/* A demuxer that fails this often in a row has lost its way for good. */
#define MAX_FAILURES 1000

static int read_bytes(void *opaque, uint8_t *buffer, int size)
{
    Container *self = opaque;
    const ssize_t count = TEMP_FAILURE_RETRY(read(self->fd, buffer, size));
    if (count >= 0)
        return count > 0 ? (int)count : AVERROR_EOF;
    self->read_failure = errno;
    return AVERROR(errno);
}

static int64_t seek_bytes(void *opaque, int64_t offset, int whence)
{
    const Container *self = opaque;
    struct stat file;
    if (whence == AVSEEK_SIZE)
        return fstat(self->fd, &file) == 0 ? file.st_size : AVERROR(errno);
    const off_t position = lseek(self->fd, offset, whence);
    return position >= 0 ? position : AVERROR(errno);
}

static gboolean is_format(const Container *self, const char *name)
{
    return self->format->iformat == av_find_input_format(name);
}

static gboolean is_seekable(const Container *self)
{
    return lseek(self->fd, 0, SEEK_CUR) == 0;
}

static int open_demuxer(Container *self)
{
    self->io = avio_alloc_context(av_malloc(IO_BUFFER_SIZE), IO_BUFFER_SIZE, FALSE, self,
                                  read_bytes, NULL, is_seekable(self) ? seek_bytes : NULL);
    self->format = avformat_alloc_context();
    self->format->pb = self->io;
    self->format->protocol_whitelist = av_strdup("none");
    return avformat_open_input(&self->format, self->name, NULL, NULL);
}

static gboolean is_image_format(const Container *self)
{
    return is_format(self, "image2") || g_str_has_suffix(self->format->iformat->name, "_pipe");
}

gboolean container_has_stills(const Container *self)
{
    return is_image_format(self) || (self->stream->nb_frames == 1 && self->format->nb_streams == 1);
}

AVRational container_get_rate(const Container *self)
{
    const AVRational rate = av_guess_frame_rate(self->format, self->stream, NULL);
    return rate.num > 0 && rate.den > 0 && !container_has_stills(self) ? rate : (AVRational){0, 1};
}

double container_count_frames(const Container *self)
{
    if (container_has_stills(self))
        return 1;
    return self->stream->nb_frames > 0 ? (double)self->stream->nb_frames
                                       : self->duration * av_q2d(container_get_rate(self));
}

/* Neither an album's cover, nor plain text, which FFmpeg is willing to draw. */
static gboolean is_footage(const AVStream *stream)
{
    const enum AVCodecID codec = stream->codecpar->codec_id;
    return !(stream->disposition & AV_DISPOSITION_ATTACHED_PIC) && codec != AV_CODEC_ID_ANSI &&
           codec != AV_CODEC_ID_BINTEXT && codec != AV_CODEC_ID_XBIN && codec != AV_CODEC_ID_IDF;
}

static int find_pictures(const Container *self)
{
    const int index = av_find_best_stream(self->format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    return index < 0 || is_footage(self->format->streams[index]) ? index : AVERROR_STREAM_NOT_FOUND;
}

/* Returns the stream's index, or an FFmpeg error. */
static int find_stream(Container *self)
{
    /* These have their stream first and describe it fully, so there is no need to probe. */
    if ((self->wanted != AVMEDIA_TYPE_VIDEO &&
         (is_format(self, "wav") || is_format(self, "flac"))) ||
        (self->wanted != AVMEDIA_TYPE_AUDIO && is_image_format(self)))
        return self->format->nb_streams > 0 ? 0 : AVERROR_INVALIDDATA;

    int result = avformat_find_stream_info(self->format, NULL);
    if (result < 0)
        return result;
    if (self->wanted != AVMEDIA_TYPE_AUDIO &&
        ((result = find_pictures(self)) >= 0 || self->wanted == AVMEDIA_TYPE_VIDEO))
        return result;
    return av_find_best_stream(self->format, AVMEDIA_TYPE_AUDIO, -1, -1, NULL, 0);
}

static void warn_of_other_tracks(const Container *self)
{
    const enum AVMediaType type = self->stream->codecpar->codec_type;
    guint n_tracks = 0;
    for (guint i = 0; i < self->format->nb_streams; i++) {
        const AVStream *stream = self->format->streams[i];
        n_tracks += stream->codecpar->codec_type == type && is_footage(stream);
    }
    if (n_tracks > 1)
        console_warn("'%s' has %u %s tracks; only stream %d is used", self->name, n_tracks,
                     type == AVMEDIA_TYPE_AUDIO ? "sound" : "video", self->stream->index);
}

void container_copy_tags(AVDictionary **to, const AVDictionary *from)
{
    static const char *const stale[] = {
        "encoder",           "major_brand",  "minor_version",
        "compatible_brands", "handler_name", "vendor_id",
        "duration",          "bps*",         "number_of_*",
        "itunsmpb",          "itunnorm",     "replaygain_*",
        "r128_*_gain",       "_statistics*", "waveformatextensible_channel_mask",
    };
    for (const AVDictionaryEntry *tag = NULL;
         (tag = av_dict_get(from, "", tag, AV_DICT_IGNORE_SUFFIX)) != NULL;) {
        g_autofree char *key = g_ascii_strdown(tag->key, -1);
        gboolean keep = TRUE;
        for (gsize i = 0; i < G_N_ELEMENTS(stale); i++)
            keep = keep && !g_pattern_match_simple(stale[i], key);
        if (keep)
            av_dict_set(to, tag->key, tag->value, AV_DICT_DONT_OVERWRITE);
    }
}

/* libavformat hides the stated size of a WAV's data where the file is shorter, and obeys it where
 * it is false. The size is the four bytes before the samples, where the demuxer now stands. */
static void inspect_wav(Container *self)
{
    const AVCodecParameters *sound = self->stream->codecpar;
    av_opt_set_int(self->format->priv_data, "max_size", WAV_PACKET_SIZE, 0);
    /* One packet shows whether 16-bit PCM is really a coded stream; by default 32 are searched. */
    self->format->probesize = WAV_PACKET_SIZE;
    if (av_get_exact_bits_per_sample(sound->codec_id) < 8 || sound->block_align <= 0 ||
        avio_seek(self->io, -4, SEEK_CUR) < 0)
        return;

    const guint32 size = avio_rl32(self->io);
    if (size == G_MAXUINT32)
        return; /* RF64 states it elsewhere; a stream has none */
    const gboolean wrapped = avio_size(self->io) - avio_tell(self->io) - size > G_MAXUINT32;
    if (wrapped || (size >= WAV_UNKNOWN_SIZE && !self->io->seekable)) {
        av_opt_set_int(self->format->priv_data, "ignore_length", TRUE, 0);
        self->stream->duration = AV_NOPTS_VALUE;
    } else {
        self->stream->duration = size / sound->block_align;
    }
}

/* Ogg states no length, but marks its last page. */
static gboolean ogg_lacks_end(const Container *self)
{
    const gint64 start = MAX(avio_size(self->io) - OGG_MAX_PAGE_SIZE, 0);
    g_autofree guint8 *tail = g_malloc0(OGG_MAX_PAGE_SIZE + G_MAXUINT8);
    const gssize length = pread(self->fd, tail, OGG_MAX_PAGE_SIZE, start);
    for (gssize at = length - OGG_HEADER_SIZE; at >= 0; at--) {
        const guint8 *page = tail + at;
        if (memcmp(page, "OggS", 5) != 0) /* the fifth byte is the version, 0 */
            continue;
        gssize end = at + OGG_HEADER_SIZE;
        for (guint segment = 0; segment < page[OGG_HEADER_SIZE - 1]; segment++)
            end += 1 + page[OGG_HEADER_SIZE + segment];
        return end > length || !(page[5] & OGG_END_OF_STREAM);
    }
    return FALSE;
}

/* The true length in seconds from Apple's tag " 0 DELAY PADDING COUNT ...", else `coded_length`. */
static double gapless_length(const Container *self, double coded_length)
{
    const AVDictionaryEntry *tag = av_dict_get(self->format->metadata, "iTunSMPB", NULL, 0);
    char *text = tag != NULL ? tag->value : NULL;
    guint64 count = 0;
    for (int field = 0; field < 4 && text != NULL; field++)
        count = g_ascii_strtoull(text, &text, 16);

    /* The tag may be left over from before an edit. */
    const double length = (double)count / self->stream->codecpar->sample_rate;
    return count > 0 && fabs(coded_length - length) < MAX_PADDING ? length : coded_length;
}

static void find_duration(Container *self)
{
    const AVStream *stream = self->stream;
    const AVDictionaryEntry *matroska_tag = av_dict_get(stream->metadata, "DURATION", NULL, 0);
    int64_t microseconds = 0;
    if (stream->duration > 0)
        self->duration = gapless_length(self, (double)stream->duration * av_q2d(stream->time_base));
    else if (matroska_tag != NULL && av_parse_time(&microseconds, matroska_tag->value, TRUE) == 0)
        self->duration = (double)microseconds / AV_TIME_BASE -
                         (double)MAX(stream->start_time, 0) * av_q2d(stream->time_base);

    self->promised = self->duration > 0 &&
                     self->format->duration_estimation_method != AVFMT_DURATION_FROM_BITRATE;
    self->padded =
        self->promised && is_format(self, "mov") && stream->codecpar->codec_id == AV_CODEC_ID_AAC;
}

gboolean container_check_reads(const Container *self, GError **error)
{
    return self->read_failure == 0 ||
           media_fail("read", self->name, AVERROR(self->read_failure), error);
}

static void explain_failure(const Container *self, int code, GError **error)
{
    const char *lack = self->wanted == AVMEDIA_TYPE_AUDIO   ? "has no sound"
                       : self->wanted == AVMEDIA_TYPE_VIDEO ? "is not a video or an image"
                                                            : "is not a video, an image or sound";
    if (container_check_reads(self, error))
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, "'%s' %s", self->name,
                    code == AVERROR_STREAM_NOT_FOUND
                        ? lack
                        : "is not a media file, or its header is damaged or missing");
}

static gboolean start(Container *self, GError **error)
{
    int result = open_demuxer(self);
    if (result < 0 || (result = find_stream(self)) < 0) {
        explain_failure(self, result, error);
        return FALSE;
    }
    self->stream = self->format->streams[result];
    for (guint i = 0; i < self->format->nb_streams; i++) {
        if (self->format->streams[i] != self->stream)
            self->format->streams[i]->discard = AVDISCARD_ALL;
    }
    self->lacks_end = is_format(self, "ogg") && ogg_lacks_end(self);
    if (is_format(self, "wav"))
        inspect_wav(self);
    self->unstamped = is_format(self, "mp3") || is_format(self, "aac");
    self->numbered = is_format(self, "flac");
    find_duration(self);
    return TRUE;
}

static void stop(Container *self)
{
    avformat_close_input(&self->format);
    if (self->io != NULL)
        av_freep(&self->io->buffer);
    avio_context_free(&self->io);
    av_packet_unref(self->ahead);
}

Container *container_new(int fd, const char *name, enum AVMediaType wanted, GError **error)
{
    g_autoptr(Container) self = g_new(Container, 1);
    *self =
        (Container){.name = g_strdup(name), .fd = fd, .wanted = wanted, .ahead = av_packet_alloc()};
    if (!start(self, error))
        return NULL;

    warn_of_other_tracks(self);
    container_copy_tags(&self->tags, self->format->metadata);
    if (is_format(self, "ogg"))
        container_copy_tags(&self->tags, self->stream->metadata);
    return g_steal_pointer(&self);
}

Container *container_open(const char *path, gboolean rewinds, GError **error)
{
    const int fd = input_open(path, rewinds, error);
    return fd >= 0 ? container_new(fd, input_name(path), AVMEDIA_TYPE_AUDIO, error) : NULL;
}

void container_read_all(Container *self)
{
    self->reads_all = TRUE;
    for (guint i = 0; i < self->format->nb_streams; i++)
        self->format->streams[i]->discard = AVDISCARD_DEFAULT;
}

gboolean container_rewind(Container *self, GError **error)
{
    stop(self);
    return (lseek(self->fd, 0, SEEK_SET) == 0 ||
            media_fail("rewind", self->name, AVERROR(errno), error)) &&
           start(self, error);
}

void container_free(Container *self)
{
    stop(self);
    close(self->fd);
    av_packet_free(&self->ahead);
    av_dict_free(&self->tags);
    g_free(self->name);
    g_free(self);
}

AVCodecContext *container_open_codec(const Container *self, guint n_threads, GError **error)
{
    const AVStream *stream = self->stream;
    const AVCodec *codec = avcodec_find_decoder(stream->codecpar->codec_id);
    AVCodecContext *context = avcodec_alloc_context3(codec);
    int result = codec != NULL ? avcodec_parameters_to_context(context, stream->codecpar)
                               : AVERROR_DECODER_NOT_FOUND;
    context->pkt_timebase = stream->time_base; /* for stamps that allow for trimming */
    context->thread_count = (int)n_threads;
    if (stream->codecpar->codec_id == AV_CODEC_ID_FLAC)
        context->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
    if (result >= 0)
        result = avcodec_open2(context, codec, NULL);
    if (result < 0) {
        media_fail("decode", self->name, result, error);
        avcodec_free_context(&context);
    }
    return context;
}

gboolean container_read(Container *self, AVPacket *packet)
{
    if (self->ahead->size > 0) {
        av_packet_unref(packet);
        av_packet_move_ref(packet, self->ahead);
        return TRUE;
    }
    for (guint n_failures = 0; n_failures < MAX_FAILURES && self->read_failure == 0;) {
        av_packet_unref(packet);
        const gint64 place = avio_tell(self->io);
        const int result = av_read_frame(self->format, packet);
        if (result == AVERROR_EOF) {
            /* That demuxer drops half a frame without a word. */
            self->lacks_end |= is_format(self, "yuv4mpegpipe") && avio_tell(self->io) > place;
            return FALSE;
        }
        if (result < 0)
            n_failures++;
        else if (self->reads_all || packet->stream_index == self->stream->index)
            return TRUE;
    }
    self->lacks_end = TRUE;
    return FALSE;
}

gboolean container_is_exhausted(Container *self)
{
    return self->ahead->size == 0 && !container_read(self, self->ahead);
}
