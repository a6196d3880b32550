#include "media/film.h"

#include <effcode/error.h>
#include <math.h>

#include "console.h"
#include "media/exif.h"
#include "media/pixels.h"

/* A stated length may count a few frames that are never shown. */
#define UNSHOWN_FRAMES 3

struct Film {
    Container *container;
    FilmOptions options;
    AVCodecContext *codec; /* NULL until the first read */
    AVPacket *packet;
    Scaler scaler;
    GQueue others;

    gsize n_frames;
    gsize n_damaged;
    Clock clock;
    gint64 first_stamp;
};

Film *film_new(Container *container, FilmOptions options)
{
    Film *self = g_new(Film, 1);
    *self = (Film){.container = container, .options = options, .packet = av_packet_alloc()};
    return self;
}

static void drop_packets(GQueue *packets)
{
    g_queue_clear_full(packets, (GDestroyNotify)media_packet_free);
}

void film_free(Film *self)
{
    drop_packets(&self->others);
    scaler_clear(&self->scaler);
    av_packet_free(&self->packet);
    avcodec_free_context(&self->codec);
    container_free(self->container);
    g_free(self);
}

GQueue *film_get_others(Film *self)
{
    return &self->others;
}

/* NULL at the end. */
static const AVPacket *read_packet(Film *self)
{
    while (container_read(self->container, self->packet)) {
        if (self->packet->stream_index != self->container->stream->index)
            g_queue_push_tail(&self->others, av_packet_clone(self->packet));
        else if (self->packet->size > 0) /* an empty one would end the decoding */
            return self->packet;
    }
    return NULL;
}

/* Passes over packets that fail. Returns FALSE at the end. */
static gboolean decode(Film *self, AVFrame *frame)
{
    for (;;) {
        int result = avcodec_receive_frame(self->codec, frame);
        if (result == 0) {
            self->n_damaged +=
                frame->decode_error_flags != 0 || (frame->flags & AV_FRAME_FLAG_CORRUPT) != 0;
            return TRUE;
        }
        if (result == AVERROR(EAGAIN))
            result = avcodec_send_packet(self->codec, read_packet(self));
        if (result == AVERROR_EOF)
            return FALSE;
        self->n_damaged += result < 0;
    }
}

static gboolean finish(const Film *self, GError **error)
{
    const Container *container = self->container;
    if (!container_check_reads(container, error))
        return FALSE;
    if (self->n_frames == 0) {
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT,
                    "'%s' has no picture that can be decoded%s", container->name,
                    container->io->seekable ? "" : " from a pipe; try it as a file");
        return FALSE;
    }
    const double tick = av_q2d(container->stream->time_base);
    const double span = (double)(self->clock.last - self->first_stamp) * tick;
    const double period =
        fmax((double)self->clock.last_length * tick, span / (double)self->n_frames);
    if (container->promised && !container_has_stills(container) &&
        self->n_frames != (gsize)container->stream->nb_frames &&
        span + (1 + UNSHOWN_FRAMES) * period < container->duration)
        console_warn("'%s' is truncated: only %.2f s of %.2f s could be decoded", container->name,
                     span + period, container->duration);
    else if (container->lacks_end)
        console_warn("'%s' is truncated: %zu frame(s) could be decoded", container->name,
                     self->n_frames);
    else if (self->n_damaged > 0)
        console_warn("'%s' is damaged: some of its picture is missing or patched", container->name);
    return TRUE;
}

static void stamp(Film *self, AVFrame *frame)
{
    const AVRational rate = container_get_rate(self->container);
    if (frame->pkt_duration <= 0 && rate.num > 0)
        frame->pkt_duration = av_rescale_q(1, av_inv_q(rate), self->container->stream->time_base);
    frame->pts = clock_advance(&self->clock, frame->best_effort_timestamp, frame->pkt_duration);
    if (self->n_frames++ == 0)
        self->first_stamp = frame->pts;
}

static Turn find_turn(const Film *self, const AVFrame *frame)
{
    const AVFrameSideData *own = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    const void *stated =
        av_stream_get_side_data(self->container->stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
    if (stated != NULL)
        return turn_from_matrix(self->options.keeps_turn ? NULL : stated);
    if (own != NULL)
        return turn_from_matrix((const int32_t *)own->data);
    /* A still is decoded as soon as it is read, so the packet is its own. */
    return container_has_stills(self->container)
               ? exif_find_turn(self->codec->codec_id, self->packet)
               : (Turn){0};
}

static int prepare(Film *self, AVFrame *frame)
{
    const Turn turn = find_turn(self, frame);
    const AVFrame like = {
        .format = pixels_choose_format(frame, turn),
        .width = frame->width,
        .height = frame->height,
        .colorspace = frame->colorspace,
        .color_range = pixels_are_limited(frame->format, frame->color_range) ? AVCOL_RANGE_MPEG
                                                                             : AVCOL_RANGE_JPEG,
    };
    frame->sample_aspect_ratio =
        av_guess_sample_aspect_ratio(self->container->format, self->container->stream, frame);
    int result = pixels_convert(&self->scaler, frame, &like);
    if (result >= 0)
        result = pixels_turn(frame, turn);
    return result >= 0 && self->options.writable ? av_frame_make_writable(frame) : result;
}

static void free_shot(gpointer data)
{
    g_autofree Shot *shot = data;
    av_frame_free(&shot->frame);
    drop_packets(&shot->others);
}

static EffcodeFrame *wrap(Film *self, AVFrame *decoded)
{
    Shot *shot = g_new(Shot, 1);
    *shot = (Shot){decoded, self->others};
    g_queue_init(&self->others);

    EffcodeFrame *frame = effcode_frame_new(decoded->width, decoded->height);
    frame->picture = pixels_view(decoded);
    frame->owner = shot;
    frame->release = free_shot;
    if (!container_has_stills(self->container))
        frame->time = av_rescale_q(decoded->pts - self->first_stamp,
                                   self->container->stream->time_base, (AVRational){1, 1000000000});
    return frame;
}

gboolean film_read(Film *self, EffcodeFrame **frame, GError **error)
{
    const guint n_threads = container_has_stills(self->container) ? 1 : self->options.n_threads;
    *frame = NULL;
    if (self->codec == NULL &&
        (self->codec = container_open_codec(self->container, n_threads, error)) == NULL)
        return FALSE;
    g_autoptr(AVFrame) decoded = av_frame_alloc();
    if (!decode(self, decoded))
        return finish(self, error);
    stamp(self, decoded);
    const int result = prepare(self, decoded);
    if (result < 0)
        return media_fail("convert", self->container->name, result, error);
    *frame = wrap(self, g_steal_pointer(&decoded));
    return TRUE;
}
