#include "media/encoder.h"

#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libswresample/swresample.h>

/* Frames in a packet, where the codec leaves the choice. */
#define PCM_PACKET_FRAMES 8192
/* WAV names 18 loudspeaker positions, one of them the LFE. */
#define MAX_POSITIONS 17

struct Encoder {
    const Output *output;
    AVFormatContext *format;
    AVCodecContext *codec;
    SwrContext *quantiser;
    AVPacket *packet;
    AVFrame *frame;
    int n_filled; /* frames in `frame` */
};

static const struct {
    enum AVCodecID pcm;
    enum AVSampleFormat in_memory;
} storage[] = {
    [SAMPLE_U8] = {AV_CODEC_ID_PCM_U8, AV_SAMPLE_FMT_U8},
    [SAMPLE_S16] = {AV_CODEC_ID_PCM_S16LE, AV_SAMPLE_FMT_S16},
    [SAMPLE_S24] = {AV_CODEC_ID_PCM_S24LE, AV_SAMPLE_FMT_S32},
    [SAMPLE_S32] = {AV_CODEC_ID_PCM_S32LE, AV_SAMPLE_FMT_S32},
    [SAMPLE_F32] = {AV_CODEC_ID_PCM_F32LE, AV_SAMPLE_FMT_FLT},
    [SAMPLE_F64] = {AV_CODEC_ID_PCM_F64LE, AV_SAMPLE_FMT_DBL},
};

/* Given no layout, players guess one with an LFE, and filter or drop the source that is in it. */
static AVChannelLayout layout_without_lfe(guint n_channels)
{
    static const guint64 usual[] = {
        AV_CH_LAYOUT_MONO,    AV_CH_LAYOUT_STEREO,  AV_CH_LAYOUT_SURROUND, AV_CH_LAYOUT_QUAD,
        AV_CH_LAYOUT_5POINT0, AV_CH_LAYOUT_6POINT0, AV_CH_LAYOUT_7POINT0,  AV_CH_LAYOUT_OCTAGONAL,
    };
    AVChannelLayout layout = {.order = AV_CHANNEL_ORDER_UNSPEC, .nb_channels = (int)n_channels};
    if (n_channels <= G_N_ELEMENTS(usual))
        av_channel_layout_from_mask(&layout, usual[n_channels - 1]);
    else if (n_channels <= MAX_POSITIONS)
        av_channel_layout_from_mask(&layout, ((2ULL << n_channels) - 1) & ~AV_CH_LOW_FREQUENCY);
    return layout;
}

/* The functions that return int give a negative FFmpeg error on failure. */

static int open_codec(Encoder *self, FileType type, const AudioInfo *info)
{
    const AVCodec *codec =
        avcodec_find_encoder(type == FILE_FLAC ? AV_CODEC_ID_FLAC : storage[info->format].pcm);
    AVCodecContext *context = self->codec = avcodec_alloc_context3(codec);
    context->sample_rate = (int)info->rate;
    context->time_base = (AVRational){1, context->sample_rate};
    context->sample_fmt = storage[info->format].in_memory;
    context->bits_per_raw_sample = info->format == SAMPLE_S24 ? 24 : 0;
    context->ch_layout = layout_without_lfe(info->n_channels);

    int result = avcodec_open2(context, codec, NULL);
    if (result >= 0)
        result = swr_alloc_set_opts2(&self->quantiser, &context->ch_layout, context->sample_fmt,
                                     context->sample_rate, &context->ch_layout, AV_SAMPLE_FMT_FLT,
                                     context->sample_rate, 0, NULL);
    return result < 0 ? result : swr_init(self->quantiser);
}

static int allocate_frame(Encoder *self)
{
    const AVCodecContext *codec = self->codec;
    self->frame->format = codec->sample_fmt;
    self->frame->ch_layout = codec->ch_layout;
    self->frame->nb_samples = codec->frame_size > 0 ? codec->frame_size : PCM_PACKET_FRAMES;
    self->frame->pts = 0;
    return av_frame_get_buffer(self->frame, 0);
}

/* Keeps a field recorder's timecode. libavformat writes these fields under other names than it
 * reads them. */
static void keep_broadcast_fields(AVFormatContext *format)
{
    static const char *const names[][2] = {
        {"comment", "description"},
        {"encoded_by", "originator"},
        {"date", "origination_date"},
        {"creation_time", "origination_time"},
    };
    av_opt_set_int(format->priv_data, "write_bext", TRUE, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        const AVDictionaryEntry *tag = av_dict_get(format->metadata, names[i][0], NULL, 0);
        if (tag != NULL)
            av_dict_set(&format->metadata, names[i][1], tag->value, 0);
    }
}

static int open_muxer(Encoder *self, FileType type, const AVDictionary *tags)
{
    int result = avformat_alloc_output_context2(&self->format, NULL,
                                                type == FILE_FLAC ? "flac" : "wav", NULL);
    if (result < 0)
        return result;
    self->format->flush_packets = FALSE;
    av_dict_copy(&self->format->metadata, tags, 0);
    if (type == FILE_WAV) {
        av_opt_set(self->format->priv_data, "rf64", "auto", 0);
        if (av_dict_get(tags, "time_reference", NULL, 0) != NULL)
            keep_broadcast_fields(self->format);
    }

    AVStream *stream = avformat_new_stream(self->format, NULL);
    stream->time_base = self->codec->time_base;
    result = avcodec_parameters_from_context(stream->codecpar, self->codec);

    if (result >= 0)
        result = media_open_draft(&self->format->pb, self->output->draft);
    return result < 0 ? result : avformat_write_header(self->format, NULL);
}

static gboolean check(const Encoder *self, int result, GError **error)
{
    return result >= 0 || media_fail("write", self->output->name, result, error);
}

Encoder *encoder_open(const Output *output, FileType type, const AudioInfo *info, GError **error)
{
    g_autoptr(Encoder) self = g_new0(Encoder, 1);
    self->output = output;
    self->packet = av_packet_alloc();
    self->frame = av_frame_alloc();
    if (!check(self, open_codec(self, type, info), error) ||
        !check(self, allocate_frame(self), error) ||
        !check(self, open_muxer(self, type, info->tags), error))
        return NULL;
    return g_steal_pointer(&self);
}

void encoder_free(Encoder *self)
{
    if (self->format != NULL)
        avio_closep(&self->format->pb);
    avformat_free_context(self->format);
    avcodec_free_context(&self->codec);
    swr_free(&self->quantiser);
    av_frame_free(&self->frame);
    av_packet_free(&self->packet);
    g_free(self);
}

/* A `frame` of NULL drains the codec. */
static int encode(Encoder *self, const AVFrame *frame)
{
    int result = avcodec_send_frame(self->codec, frame);
    while (result >= 0 && (result = avcodec_receive_packet(self->codec, self->packet)) >= 0) {
        av_packet_rescale_ts(self->packet, self->codec->time_base,
                             self->format->streams[0]->time_base);
        result = av_write_frame(self->format, self->packet);
    }
    return result == AVERROR(EAGAIN) || result == AVERROR_EOF ? 0 : result;
}

static int encode_filled(Encoder *self)
{
    self->frame->nb_samples = self->n_filled;
    const int result = encode(self, self->frame);
    self->frame->pts += self->n_filled;
    self->n_filled = 0;
    return result < 0 ? result : av_frame_make_writable(self->frame);
}

gboolean encoder_write(Encoder *self, const float *frames, gsize n_frames, GError **error)
{
    const gsize n_channels = self->codec->ch_layout.nb_channels;
    const gsize frame_bytes = n_channels * av_get_bytes_per_sample(self->codec->sample_fmt);
    int result = 0;
    while (n_frames > 0 && result >= 0) {
        const int count = (int)MIN(n_frames, (gsize)(self->frame->nb_samples - self->n_filled));
        uint8_t *to = self->frame->data[0] + self->n_filled * frame_bytes;
        const uint8_t *from = (const uint8_t *)frames;
        result = swr_convert(self->quantiser, &to, count, &from, count);
        frames += count * n_channels;
        n_frames -= count;
        self->n_filled += count;
        if (result >= 0 && self->n_filled == self->frame->nb_samples)
            result = encode_filled(self);
    }
    return check(self, result, error);
}

gboolean encoder_finish(Encoder *self, GError **error)
{
    return (self->n_filled == 0 || check(self, encode_filled(self), error)) &&
           check(self, encode(self, NULL), error) &&
           check(self, av_write_trailer(self->format), error) &&
           check(self, avio_closep(&self->format->pb), error);
}
