#include "media/decoder.h"

#include <effcode/audio-stream.h>
#include <effcode/error.h>
#include <math.h>

#include "console.h"
#include "media/converter.h"

/* Seconds. A longer jump in the timestamps is a new clock, not lost sound. */
#define MAX_GAP 60.0

/* A mean square of -40 dBFS over this many frames leaves the rounding to 16 bits 60 dB down. */
#define QUIET 1e-4
#define PROBE_FRAMES 8192

struct Decoder {
    Container *container;
    AVCodecContext *codec;
    AVPacket *packet;
    AVFrame *frame;
    Converter *converter;
    AudioInfo info;

    gboolean frame_waits; /* `frame` is decoded but not converted */
    gsize silence_due;    /* frames to give before it */
    gboolean begun;
    gboolean ended;
    gboolean told_end;
    gboolean changed_format;

    /* These are in seconds. */
    double position;      /* of the end of all that was converted or filled */
    double next_stamp;    /* the timestamp that the next frame should have, or NAN */
    double longest_frame; /* so far */
    double lost;          /* in all */
    double first_loss;    /* a position */

    gboolean after_damage; /* a packet has failed since the last frame */
    gint64 damaged_bytes;  /* in such packets */
    gint64 sound_bytes;    /* in all the others */
};

static double to_seconds(const Decoder *self, int64_t stamp)
{
    return stamp == AV_NOPTS_VALUE ? NAN
                                   : (double)stamp * av_q2d(self->container->stream->time_base);
}

static void note_damage(Decoder *self)
{
    if (self->position == 0 && isnan(self->next_stamp))
        self->next_stamp =
            self->container->numbered ? 0 : fmax(to_seconds(self, self->packet->pts), 0);
    self->after_damage = TRUE;
    self->damaged_bytes += self->packet->size;
    self->sound_bytes -= self->packet->size;
}

/* Decodes the next frame, passing over packets that fail. Returns FALSE at the end. */
static gboolean decode_frame(Decoder *self)
{
    for (;;) {
        int result = avcodec_receive_frame(self->codec, self->frame);
        if (result == AVERROR(EAGAIN)) {
            const gboolean more = container_read(self->container, self->packet);
            self->sound_bytes += self->packet->size;
            result = avcodec_send_packet(self->codec, more ? self->packet : NULL);
        } else if (result == 0) {
            return TRUE;
        }
        if (result == AVERROR_EOF)
            return FALSE;
        if (result < 0)
            note_damage(self);
    }
}

/* The seconds of sound that are missing before the frame just decoded. */
static double measure_gap(const Decoder *self, double stamp, double length)
{
    const double gap = stamp - self->next_stamp;
    if (self->container->unstamped && self->after_damage && self->position > 0) {
        /* Damage may hide whole packets from the count; its size tells how many. */
        const double decoded = self->position - self->lost + length;
        const double n_packets =
            (double)self->damaged_bytes / (double)self->sound_bytes * decoded / length;
        return round(n_packets) * length;
    }
    /* Timestamps jitter, but by less than a frame; Matroska also rounds them to milliseconds. */
    const double tick = av_q2d(self->container->stream->time_base);
    const double tolerance = (self->after_damage ? 0 : 0.75 * self->longest_frame) + 2 * tick;
    if (!(gap > tolerance && gap < MAX_GAP))
        return 0;
    const double whole_frames = round(gap / length) * length;
    return fabs(whole_frames - gap) < 2 * tick ? whole_frames : gap;
}

/* Places the frame just decoded on the timeline, after silence for whatever was lost. */
static void place_frame(Decoder *self)
{
    const double stamp = to_seconds(self, self->frame->pts);
    const double length = (double)self->frame->nb_samples / self->frame->sample_rate;
    self->longest_frame = fmax(self->longest_frame, length);

    const double gap = measure_gap(self, stamp, length);
    if (gap > 0) {
        self->first_loss = self->lost > 0 ? self->first_loss : self->position;
        self->lost += gap;
        self->position += gap;
        self->silence_due = (gsize)llround(gap * self->info.rate);
        converter_drain(self->converter);
    }
    self->next_stamp = stamp + length;
    self->after_damage = FALSE;
    self->damaged_bytes = 0;
    self->frame_waits = TRUE;
}

/* Only the very last frame is cut: a fragmented MP4 may state the length of its first part alone.
 */
static void trim_padding(Decoder *self)
{
    AVFrame *frame = self->frame;
    const double left = (self->container->duration - self->position) * frame->sample_rate;
    if (self->container->padded && left > 0 && left < frame->nb_samples &&
        container_is_exhausted(self->container))
        frame->nb_samples = (int)lround(left);
}

static gboolean convert_frame(Decoder *self, GError **error)
{
    const AVFrame *frame = self->frame;
    const Container *container = self->container;
    if (!self->changed_format && (frame->sample_rate != (int)self->info.rate ||
                                  frame->ch_layout.nb_channels != (int)self->info.n_channels)) {
        self->changed_format = TRUE;
        console_warn("'%s' changes to %d Hz and %d channel(s) at %.2f s; that part is converted",
                     container->name, frame->sample_rate, frame->ch_layout.nb_channels,
                     self->position);
    }
    trim_padding(self);
    self->position += (double)frame->nb_samples / frame->sample_rate;
    self->frame_waits = FALSE;
    const int result = converter_add(self->converter, frame);
    return result >= 0 || media_fail("convert", container->name, result, error);
}

static gboolean is_lossless(const Decoder *self)
{
    return (self->codec->codec_descriptor->props & AV_CODEC_PROP_LOSSY) == 0;
}

static gboolean finish(Decoder *self, GError **error)
{
    const Container *container = self->container;
    self->ended = TRUE;
    converter_drain(self->converter);
    if (!container_check_reads(container, error))
        return FALSE;
    if (self->told_end)
        return TRUE;

    self->told_end = TRUE;
    if (self->lost > 0)
        console_warn("'%s' is damaged, first at %.2f s; silence stands in for %.3f s in all",
                     container->name, self->first_loss, self->lost);

    /* The stated length of lossy sound may include a few frames of delay and padding. */
    const double tolerance = 1.5 * av_q2d(container->stream->time_base) +
                             (is_lossless(self) ? 0 : 3 * self->longest_frame);
    if (container->promised && self->position < container->duration - tolerance)
        console_warn("'%s' is truncated: only %.2f s of %.2f s could be decoded", container->name,
                     self->position, container->duration);
    else if (container->lacks_end || self->after_damage)
        console_warn("'%s' is truncated or damaged at its end: %.2f s could be decoded",
                     container->name, self->position);
    return TRUE;
}

static SampleFormat find_precision(const Decoder *self)
{
    const int bits = self->codec->bits_per_raw_sample;
    switch (av_get_packed_sample_fmt(self->frame->format)) {
    case AV_SAMPLE_FMT_U8:
        return SAMPLE_U8;
    case AV_SAMPLE_FMT_S16:
        return SAMPLE_S16;
    case AV_SAMPLE_FMT_S32:
        return bits > 0 && bits <= 24 ? SAMPLE_S24 : SAMPLE_S32;
    case AV_SAMPLE_FMT_FLT:
        return SAMPLE_F32;
    default:
        return SAMPLE_F64;
    }
}

/* Only a decoded frame tells the format for certain. */
static gboolean decode_first_frame(Decoder *self, GError **error)
{
    const Container *container = self->container;
    const AVFrame *frame = self->frame;
    if (!decode_frame(self)) {
        if (container_check_reads(container, error))
            g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                        "'%s' has no sound that can be decoded%s", container->name,
                        container->io->seekable ? "" : " from a pipe; try it as a file");
        return FALSE;
    }
    if (frame->sample_rate <= 0 || frame->sample_rate > EFFCODE_MAX_RATE) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_LIMIT,
                    "'%s' has a rate of %d Hz; the limit is %d Hz", container->name,
                    frame->sample_rate, EFFCODE_MAX_RATE);
        return FALSE;
    }
    return TRUE;
}

/* Starts on a container that stands at its first packet. `info` is filled in the first time. */
static gboolean start(Decoder *self, GError **error)
{
    self->next_stamp = NAN;
    self->codec = container_open_codec(self->container, 1, error);
    if (self->codec == NULL || !decode_first_frame(self, error))
        return FALSE;
    if (self->info.rate == 0)
        self->info = (AudioInfo){
            .rate = self->frame->sample_rate,
            .n_channels = self->frame->ch_layout.nb_channels,
            .format = find_precision(self),
            .duration = self->container->duration,
            .tags = self->container->tags,
        };
    self->converter = converter_new(self->info.rate, self->info.n_channels);
    place_frame(self);
    return TRUE;
}

static void stop(Decoder *self)
{
    g_clear_pointer(&self->converter, converter_free);
    avcodec_free_context(&self->codec);
}

/* Lossy sound has no bit depth. 16 bits hold it unless it is quiet throughout, which is seen at
 * the first loud sound. On a pipe there is no looking ahead. */
static gboolean choose_lossy_format(Decoder *self, GError **error)
{
    self->info.format = SAMPLE_S24;
    if (!self->container->io->seekable)
        return TRUE;
    g_autofree float *frames = g_new(float, (gsize)PROBE_FRAMES * self->info.n_channels);
    gssize count = 0;
    while (self->info.format == SAMPLE_S24 &&
           (count = decoder_read(self, frames, PROBE_FRAMES, error)) > 0) {
        double energy = 0;
        for (gssize i = 0; i < count * self->info.n_channels; i++)
            energy += frames[i] * frames[i];
        if (energy > QUIET * PROBE_FRAMES * self->info.n_channels)
            self->info.format = SAMPLE_S16;
    }
    return count >= 0 && decoder_rewind(self, error);
}

Decoder *decoder_new(Container *container, GError **error)
{
    g_autoptr(Decoder) self = g_new0(Decoder, 1);
    self->packet = av_packet_alloc();
    self->frame = av_frame_alloc();
    self->container = container;
    if (!start(self, error) || (!is_lossless(self) && !choose_lossy_format(self, error)))
        return NULL;
    return g_steal_pointer(&self);
}

Decoder *decoder_open(const char *path, gboolean rewinds, GError **error)
{
    Container *container = container_open(path, rewinds, error);
    return container != NULL ? decoder_new(container, error) : NULL;
}

gboolean decoder_rewind(Decoder *self, GError **error)
{
    if (!self->begun)
        return TRUE;
    stop(self);
    *self = (Decoder){
        .container = self->container,
        .packet = self->packet,
        .frame = self->frame,
        .info = self->info,
        .changed_format = self->changed_format,
        .told_end = self->told_end,
    };
    av_packet_unref(self->packet);
    return container_rewind(self->container, error) && start(self, error);
}

void decoder_free(Decoder *self)
{
    stop(self);
    g_clear_pointer(&self->container, container_free);
    av_frame_free(&self->frame);
    av_packet_free(&self->packet);
    g_free(self);
}

const char *decoder_get_name(const Decoder *self)
{
    return self->container->name;
}

const AudioInfo *decoder_get_info(const Decoder *self)
{
    return &self->info;
}

/* Takes one step towards having more to give. */
static gboolean advance(Decoder *self, GError **error)
{
    if (self->frame_waits)
        return convert_frame(self, error);
    if (!decode_frame(self))
        return finish(self, error);
    place_frame(self);
    return TRUE;
}

gssize decoder_read(Decoder *self, float *frames, gsize max_frames, GError **error)
{
    gsize done = 0;
    self->begun = TRUE;
    while (done < max_frames) {
        float *to = frames + done * self->info.n_channels;
        gsize count = converter_take(self->converter, to, max_frames - done);
        if (count == 0 && self->silence_due > 0) {
            count = MIN(self->silence_due, max_frames - done);
            memset(to, 0, count * self->info.n_channels * sizeof(float));
            self->silence_due -= count;
        }
        if (count == 0 && self->ended)
            break;
        if (count == 0 && !advance(self, error))
            return -1;
        done += count;
    }
    return (gssize)done;
}
