#include "media/remake.h"

#include <effcode/error.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

#include "console.h"
#include "media/pixels.h"
#include "media/recipe.h"
#include "options.h"

#define MOV_FAMILY "mov,mp4,ipod,3gp,3g2"

/* These count frames in place of stamping them. */
#define STEADY_MUXERS "yuv4mpegpipe,avi,ogg,ogv,mxf"
#define STEADY_CODECS "mpeg1video,mpeg2video,mpeg4"
#define USUAL_RATE ((AVRational){25, 1})

/* Where the packets of one of the input's streams go. */
typedef struct {
    AVStream *to; /* NULL if it is left out */
    AVRational time_base;
    Clock clock; /* of sound */
} Route;

struct Remake {
    const Output *output;
    RemakeOptions options;
    RecipeWish wish;
    AVFormatContext *format;
    Route *routes;
    guint n_routes;
    const Route *video;
    AVRational rate;
    gint64 start; /* microseconds that are taken off every time */

    AVCodecContext *codec; /* NULL until the first picture */
    Scaler scaler;
    AVPacket *packet;
    gint64 n_frames;
    /* These are in the codec's time base. */
    gint64 first_stamp;
    gint64 last_stamp;
    gint64 last_length;
};

static gboolean check(const Remake *self, int result, GError **error)
{
    return result >= 0 || media_fail("write", self->output->name, result, error);
}

gboolean remake_keeps_turn(const Remake *self)
{
    return muxer_is(self->wish.muxer, MOV_FAMILY);
}

/* Streams */

static gboolean can_copy(const Remake *self, const AVStream *stream)
{
    const AVCodecParameters *codec = stream->codecpar;
    if (stream->disposition & AV_DISPOSITION_ATTACHED_PIC)
        return muxer_is(self->wish.muxer, "mp4,ipod");
    if (codec->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return muxer_is(self->wish.muxer, "matroska");
    return (codec->codec_type == AVMEDIA_TYPE_AUDIO ||
            codec->codec_type == AVMEDIA_TYPE_SUBTITLE) &&
           muxer_holds(self->wish.muxer, codec->codec_id);
}

static gboolean leave_out(const Remake *self, const Container *from, const AVStream *stream,
                          GError **error)
{
    const AVCodecParameters *codec = stream->codecpar;
    const gboolean is_sound = codec->codec_type == AVMEDIA_TYPE_AUDIO;
    if (is_sound && self->wish.muxer->audio_codec != AV_CODEC_ID_NONE)
        return options_refuse(error,
                              "'%s' cannot hold the %s sound of '%s'; use the input's "
                              "extension, or .mkv",
                              self->output->name, avcodec_get_name(codec->codec_id), from->name);
    /* The muxer makes the tracks of a timecode and of chapters anew. */
    if (codec->codec_tag != MKTAG('t', 'm', 'c', 'd') &&
        !(codec->codec_id == AV_CODEC_ID_BIN_DATA && from->format->nb_chapters > 0))
        console_warn("stream %d of '%s' (%s, %s) is left out of '%s'", stream->index, from->name,
                     is_sound ? "sound" : av_get_media_type_string(MAX(codec->codec_type, 0)),
                     avcodec_get_name(codec->codec_id), self->output->name);
    return TRUE;
}

static void copy_side_data(const Remake *self, AVStream *to, const AVStream *from)
{
    for (int i = 0; i < from->nb_side_data; i++) {
        const AVPacketSideData *side = &from->side_data[i];
        if (side->type != AV_PKT_DATA_CPB_PROPERTIES && side->type != AV_PKT_DATA_DOVI_CONF &&
            (side->type != AV_PKT_DATA_DISPLAYMATRIX || remake_keeps_turn(self)))
            memcpy(av_stream_new_side_data(to, side->type, side->size), side->data, side->size);
    }
}

static gboolean add_streams(Remake *self, const Container *from, GError **error)
{
    self->n_routes = from->format->nb_streams;
    self->routes = g_new0(Route, self->n_routes);
    self->video = &self->routes[from->stream->index];
    for (guint i = 0; i < self->n_routes; i++) {
        const AVStream *stream = from->format->streams[i];
        if (stream != from->stream && !can_copy(self, stream)) {
            if (!leave_out(self, from, stream, error))
                return FALSE;
            continue;
        }
        AVStream *to = avformat_new_stream(self->format, NULL);
        self->routes[i] = (Route){to, .time_base = stream->time_base};
        to->time_base = stream->time_base;
        to->disposition = stream->disposition;
        container_copy_tags(&to->metadata, stream->metadata);
        copy_side_data(self, to, stream);
        if (!check(self, avcodec_parameters_copy(to->codecpar, stream->codecpar), error))
            return FALSE;
        to->codecpar->codec_tag = 0; /* each container has its own */
    }
    return TRUE;
}

static void copy_chapters(AVFormatContext *to, const AVFormatContext *from)
{
    for (guint i = 0; i < from->nb_chapters; i++) {
        AVChapter *chapter = av_memdup(from->chapters[i], sizeof *chapter);
        chapter->metadata = NULL;
        av_dict_copy(&chapter->metadata, from->chapters[i]->metadata, 0);
        av_dynarray_add(&to->chapters, (int *)&to->nb_chapters, chapter);
    }
}

static gboolean refuse_video(const Remake *self, GError **error)
{
    return options_refuse(error,
                          "'%s' can hold one image, and the input has more; name a video file, "
                          "such as .mkv or .mp4",
                          self->output->name);
}

Remake *remake_open(const Output *output, const Container *from, RemakeOptions options,
                    GError **error)
{
    g_autoptr(Remake) self = g_new(Remake, 1);
    *self =
        (Remake){output, options, .packet = av_packet_alloc(), .rate = container_get_rate(from)};
    const AVOutputFormat *muxer = av_guess_format(NULL, output->name, NULL);
    self->wish = (RecipeWish){muxer, output->name, options.encoder,
                              from->stream->codecpar->codec_id, options.lossless};
    const gboolean is_image = muxer != NULL && muxer_is(muxer, IMAGE_MUXER);
    if (muxer == NULL || muxer->video_codec == AV_CODEC_ID_NONE ||
        (!is_image && (muxer->flags & AVFMT_NOFILE)) ||
        (!is_image && muxer->video_codec == AV_CODEC_ID_PNG)) { /* sound, with its cover */
        options_refuse(error,
                       "the extension of '%s' is not that of a video or an image, as .mkv, "
                       ".mp4, .y4m and .png are",
                       output->name);
        return NULL;
    }
    if (is_image && container_count_frames(from) > 1) {
        refuse_video(self, error);
        return NULL;
    }
    /* That muxer opens files by itself, and its twin writes to the one that it is given. */
    if (!check(self,
               avformat_alloc_output_context2(&self->format, is_image ? NULL : muxer, "image2pipe",
                                              NULL),
               error) ||
        !add_streams(self, from, error))
        return NULL;
    av_dict_copy(&self->format->metadata, from->tags, 0);
    copy_chapters(self->format, from->format);
    /* A broadcast's clock starts anywhere. */
    if ((from->format->iformat->flags & AVFMT_TS_DISCONT) && from->format->start_time > 0 &&
        !g_str_equal(from->format->iformat->name, muxer->name))
        self->start = from->format->start_time;
    return g_steal_pointer(&self);
}

void remake_free(Remake *self)
{
    if (self->format != NULL)
        avio_closep(&self->format->pb);
    avformat_free_context(self->format);
    avcodec_free_context(&self->codec);
    av_packet_free(&self->packet);
    scaler_clear(&self->scaler);
    g_free(self->routes);
    g_free(self);
}

/* The encoder */

static void describe_colours(AVCodecContext *codec, const AVFrame *frame, gboolean is_image)
{
    const EffcodeColours from = pixels_get_colours(frame->format);
    const EffcodeColours to = pixels_get_colours(codec->pix_fmt);
    const gboolean is_limited =
        !is_image && pixels_are_limited(codec->pix_fmt, AVCOL_RANGE_MPEG) &&
        (from == EFFCODE_COLOURS_RGB || pixels_are_limited(frame->format, frame->color_range));
    /* Limited is what an untagged video is taken for, and it stays untagged. */
    codec->color_range = !is_limited                   ? AVCOL_RANGE_JPEG
                         : from == EFFCODE_COLOURS_RGB ? AVCOL_RANGE_MPEG
                                                       : frame->color_range;
    codec->color_primaries = frame->color_primaries;
    codec->color_trc = frame->color_trc;
    codec->chroma_sample_location = frame->chroma_location;
    codec->colorspace = to == EFFCODE_COLOURS_RGB ? AVCOL_SPC_RGB
                        : from == EFFCODE_COLOURS_RGB
                            ? (is_image ? AVCOL_SPC_BT470BG : AVCOL_SPC_BT709)
                            : frame->colorspace;
}

static AVCodecContext *new_codec(const Remake *self, const Recipe *recipe, const AVFrame *frame)
{
    const AVOutputFormat *muxer = self->wish.muxer;
    AVCodecContext *codec = avcodec_alloc_context3(recipe->encoder);
    const gboolean is_steady = muxer_is(muxer, STEADY_MUXERS) ||
                               av_match_name(avcodec_get_name(codec->codec_id), STEADY_CODECS);
    codec->width = frame->width;
    codec->height = frame->height;
    codec->pix_fmt = recipe->format;
    codec->sample_aspect_ratio = frame->sample_aspect_ratio;
    codec->field_order = self->video->to->codecpar->field_order;
    codec->framerate = self->rate.num > 0 ? self->rate : USUAL_RATE;
    codec->time_base = is_steady ? av_inv_q(codec->framerate) : self->video->time_base;
    codec->thread_count = (int)self->options.n_threads;
    if (muxer->flags & AVFMT_GLOBALHEADER)
        codec->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    if (frame->interlaced_frame && codec->codec_id == AV_CODEC_ID_H264)
        codec->flags |= AV_CODEC_FLAG_INTERLACED_DCT;
    if (muxer_is(muxer, "avi")) /* it has no times by which to reorder frames */
        codec->max_b_frames = 0;
    describe_colours(codec, frame, muxer_is(muxer, IMAGE_MUXER));
    return codec;
}

static gboolean open_codec(Remake *self, const AVFrame *frame, GError **error)
{
    Recipe recipe;
    if (!recipe_choose(&recipe, &self->wish, frame)) {
        const char *encoder = self->options.encoder;
        options_refuse(error, "there is no %svideo encoder %s%sfor '%s'",
                       self->options.lossless ? "lossless " : "", encoder != NULL ? encoder : "",
                       encoder != NULL ? " " : "", self->output->name);
        return FALSE;
    }
    if (self->options.encoder != NULL &&
        avformat_query_codec(self->wish.muxer, recipe.encoder->id, FF_COMPLIANCE_EXPERIMENTAL) ==
            0 &&
        !muxer_is(self->wish.muxer, IMAGE_MUXER)) {
        options_refuse(error, "'%s' cannot hold what %s makes", self->output->name,
                       recipe.encoder->name);
        return FALSE;
    }
    /* Without a palette made for it, the picture would be far worse than it came in. */
    if (self->options.encoder == NULL && av_pix_fmt_desc_get(recipe.format)->comp[0].depth < 8) {
        options_refuse(error, "'%s' would hold too few colours; use .png, .webp or .mkv",
                       self->output->name);
        return FALSE;
    }
    if (recipe.loss != 0)
        console_warn("'%s' cannot hold %s pixels, so they become %s", self->output->name,
                     av_get_pix_fmt_name(frame->format), av_get_pix_fmt_name(recipe.format));
    self->codec = new_codec(self, &recipe, frame);

    AVDictionary *options = NULL;
    av_dict_parse_string(&options, recipe.options, "=", ":", 0);
    const int parsed = av_dict_parse_string(&options, self->options.options, "=", ":", 0);
    const int result = avcodec_open2(self->codec, recipe.encoder, &options);
    const gboolean are_all_taken = parsed >= 0 && result >= 0 && av_dict_count(options) == 0;
    av_dict_free(&options);
    if (self->options.options != NULL && !are_all_taken)
        return options_refuse(error, "%s does not take the options '%s'", recipe.encoder->name,
                              self->options.options);
    if (result < 0)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "%s cannot encode %dx%d pixels of %s at %.6g frames a second, for '%s': %s",
                    recipe.encoder->name, frame->width, frame->height,
                    av_get_pix_fmt_name(recipe.format), av_q2d(self->codec->framerate),
                    self->output->name, av_err2str(result));
    return result >= 0;
}

/* The functions that return int give a negative FFmpeg error on failure. */

static int write_header(Remake *self)
{
    AVFormatContext *format = self->format;
    AVStream *video = self->video->to;
    video->time_base = self->codec->time_base;
    video->avg_frame_rate = self->codec->framerate;
    video->sample_aspect_ratio = self->codec->sample_aspect_ratio;
    /* For .y4m of more than 8 bits, and for sound such as FLAC in MP4. */
    format->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;
    /* Phones keep the place and the lens under such names, which need the other way of tagging. */
    if (av_dict_get(format->metadata, "com.", NULL, AV_DICT_IGNORE_SUFFIX) != NULL)
        av_opt_set(format, "movflags", "+use_metadata_tags", AV_OPT_SEARCH_CHILDREN);

    int result = avcodec_parameters_from_context(video->codecpar, self->codec);
    if (result >= 0)
        result = media_open_draft(&format->pb, self->output->draft);
    return result < 0 ? result : avformat_write_header(format, NULL);
}

/* Packets */

static int write_packet(Remake *self, AVPacket *packet, Route route)
{
    const gint64 start = av_rescale_q(self->start, AV_TIME_BASE_Q, route.time_base);
    packet->pts -= packet->pts != AV_NOPTS_VALUE ? start : 0;
    packet->dts -= packet->dts != AV_NOPTS_VALUE ? start : 0;
    av_packet_rescale_ts(packet, route.time_base, route.to->time_base);
    packet->stream_index = route.to->index;
    packet->pos = -1;
    return av_interleaved_write_frame(self->format, packet);
}

static void stamp_sound(const Remake *self, Route *route, AVPacket *packet)
{
    packet->pts = packet->dts = clock_advance(&route->clock, packet->pts, packet->duration);
    /* Before FFmpeg 6, Matroska's reader takes Opus's delay off the times, and its writer does not
     * put it back. */
    const AVCodecParameters *sound = route->to->codecpar;
    if (LIBAVFORMAT_VERSION_MAJOR < 60 && sound->codec_id == AV_CODEC_ID_OPUS &&
        muxer_is(self->wish.muxer, "matroska,webm"))
        packet->pts = packet->dts += av_rescale_q(
            sound->initial_padding, (AVRational){1, sound->sample_rate}, route->time_base);
}

static int copy_others(Remake *self, GQueue *others)
{
    int result = 0;
    while (result >= 0 && others->length > 0) {
        g_autoptr(AVPacket) packet = g_queue_pop_head(others);
        const guint index = packet->stream_index;
        if (index >= self->n_routes || self->routes[index].to == NULL)
            continue;
        if (self->routes[index].to->codecpar->codec_type == AVMEDIA_TYPE_AUDIO)
            stamp_sound(self, &self->routes[index], packet);
        result = write_packet(self, packet, self->routes[index]);
    }
    return result;
}

/* A `frame` of NULL drains the codec. */
static int encode(Remake *self, const AVFrame *frame)
{
    int result = avcodec_send_frame(self->codec, frame);
    while (result >= 0 && (result = avcodec_receive_packet(self->codec, self->packet)) >= 0) {
        self->packet->duration = self->last_length; /* muxers heed it only for the last frame */
        result = write_packet(self, self->packet,
                              (Route){self->video->to, .time_base = self->codec->time_base});
    }
    return result == AVERROR(EAGAIN) || result == AVERROR_EOF ? 0 : result;
}

static void stamp(Remake *self, AVFrame *frame)
{
    const AVRational from = self->video->time_base;
    const AVRational to = self->codec->time_base;
    const gint64 stated = av_rescale_q(frame->pts, from, to);
    self->first_stamp = self->n_frames == 0 ? stated : self->first_stamp;
    self->last_stamp = self->n_frames == 0 ? stated : MAX(stated, self->last_stamp + 1);
    self->last_length = MAX(av_rescale_q(frame->pkt_duration, from, to), 1);
    frame->pts = self->last_stamp;
    if (self->codec->codec_id == AV_CODEC_ID_WRAPPED_AVFRAME &&
        ABS(stated - self->first_stamp - self->n_frames) > 1)
        console_warn("'%s' cannot hold a varying frame rate, so its frames are evenly spaced",
                     self->output->name);
    self->n_frames++;
}

gboolean remake_write(Remake *self, Shot *shot, GError **error)
{
    AVFrame *frame = shot->frame;
    if (self->n_frames > 0 && muxer_is(self->wish.muxer, IMAGE_MUXER))
        return refuse_video(self, error);
    if (self->codec == NULL &&
        (!open_codec(self, frame, error) || !check(self, write_header(self), error)))
        return FALSE;

    const AVCodecContext *codec = self->codec;
    if (frame->width != codec->width || frame->height != codec->height)
        console_warn("frames of %dx%d are scaled to the first one's %dx%d", frame->width,
                     frame->height, codec->width, codec->height);
    const AVFrame like = {.format = codec->pix_fmt,
                          .width = codec->width,
                          .height = codec->height,
                          .color_range = codec->color_range,
                          .colorspace = codec->colorspace};
    if (!check(self, pixels_convert(&self->scaler, frame, &like), error))
        return FALSE;
    stamp(self, frame);
    frame->pict_type = AV_PICTURE_TYPE_NONE; /* or the encoder would follow the input's */
    frame->quality = codec->global_quality;
    return check(self, copy_others(self, &shot->others), error) &&
           check(self, encode(self, frame), error);
}

gboolean remake_finish(Remake *self, GQueue *others, GError **error)
{
    return check(self, copy_others(self, others), error) &&
           check(self, encode(self, NULL), error) &&
           check(self, av_write_trailer(self->format), error) &&
           check(self, avio_closep(&self->format->pb), error);
}
