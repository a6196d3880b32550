#include "media/recipe.h"

#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "media/pixels.h"

/* From RGB to YUV or back only rounds. */
#define HARMLESS FF_LOSS_COLORSPACE
/* The quantiser 1 of the encoders that descend from MPEG's, in units of FF_QP2LAMBDA. */
#define FINEST_QUANTISER "flags=+qscale:global_quality=118:qmin=1"

/* Any other encoder gets FINEST_QUANTISER, and is exact only if its codec always is. */
static const struct {
    const char *encoder;
    const char *fine;
    const char *exact;   /* or NULL */
    gboolean needs_even; /* sizes, where chroma is subsampled */
} settings[] = {
    {"libx264", "preset=veryfast:tune=psnr:crf=8", "preset=veryfast:qp=0", TRUE},
    {"libx265", "preset=veryfast:crf=8:x265-params=log-level=none",
     "preset=veryfast:x265-params='log-level=none:lossless=1'", TRUE},
    {"libvpx-vp9", "b=0:crf=8:cpu-used=4:row-mt=1", "lossless=1:cpu-used=4:row-mt=1", FALSE},
    {"libaom-av1", "b=0:crf=8:cpu-used=6:row-mt=1", NULL, FALSE},
    {"libtheora", "flags=+qscale:global_quality=1180", NULL, FALSE},
    {"prores_ks", "", NULL, FALSE},
    {"libwebp", "lossless=1", "lossless=1", FALSE},
    {"libjxl", "distance=0", "distance=0", FALSE},
};

/* Its encoder takes anything, and its muxer only these. */
static const enum AVPixelFormat y4m_formats[] = {
    AV_PIX_FMT_GRAY8,     AV_PIX_FMT_GRAY9,     AV_PIX_FMT_GRAY10,    AV_PIX_FMT_GRAY12,
    AV_PIX_FMT_GRAY16,    AV_PIX_FMT_YUV411P,   AV_PIX_FMT_YUV420P,   AV_PIX_FMT_YUV422P,
    AV_PIX_FMT_YUV444P,   AV_PIX_FMT_YUV420P10, AV_PIX_FMT_YUV422P10, AV_PIX_FMT_YUV444P10,
    AV_PIX_FMT_YUV420P12, AV_PIX_FMT_YUV422P12, AV_PIX_FMT_YUV444P12, AV_PIX_FMT_YUV420P16,
    AV_PIX_FMT_YUV422P16, AV_PIX_FMT_YUV444P16, AV_PIX_FMT_NONE,
};

gboolean muxer_holds(const AVOutputFormat *muxer, enum AVCodecID codec)
{
    /* These two cannot be asked. */
    if (muxer_is(muxer, "mpegts,mpeg,vob,dvd"))
        return av_match_name(avcodec_get_name(codec), "h264,mpeg2video,mp2,mp3,ac3,dts") ||
               (muxer_is(muxer, "mpegts") &&
                av_match_name(avcodec_get_name(codec), "hevc,aac,eac3,opus,dvb_subtitle"));
    if (muxer_is(muxer, "ogg,ogv"))
        return av_match_name(avcodec_get_name(codec), "theora,vorbis,opus,flac");
    return avformat_query_codec(muxer, codec, FF_COMPLIANCE_NORMAL) == 1;
}

static gboolean is_always_exact(enum AVCodecID codec)
{
    const int props = avcodec_descriptor_get(codec)->props;
    return (props & (AV_CODEC_PROP_LOSSLESS | AV_CODEC_PROP_LOSSY)) == AV_CODEC_PROP_LOSSLESS;
}

/* The "yuvj" formats differ only in their range, which a tag can state as well. */
static enum AVPixelFormat without_range(enum AVPixelFormat format)
{
    const char *name = av_get_pix_fmt_name(format);
    if (!g_str_has_prefix(name, "yuvj"))
        return format;
    g_autofree char *plain = g_strconcat("yuv", name + strlen("yuvj"), NULL);
    return av_get_pix_fmt(plain);
}

static void choose_format(Recipe *self, const AVFrame *frame, gboolean needs_even)
{
    const enum AVPixelFormat *format =
        self->encoder->id == AV_CODEC_ID_WRAPPED_AVFRAME ? y4m_formats : self->encoder->pix_fmts;
    const enum AVPixelFormat own = without_range(frame->format);
    const gboolean has_alpha = (av_pix_fmt_desc_get(own)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
    enum AVPixelFormat best = format == NULL ? own : AV_PIX_FMT_NONE;
    self->format = best;
    for (; format != NULL && *format != AV_PIX_FMT_NONE; format++) {
        if (!sws_isSupportedOutput(*format) || (needs_even && pixels_are_ragged(frame, *format)))
            continue;
        const enum AVPixelFormat better =
            av_find_best_pix_fmt_of_2(best, without_range(*format), own, has_alpha, NULL);
        self->format = better != best ? *format : self->format;
        best = better;
    }
    self->loss = av_get_pix_fmt_loss(best, own, has_alpha) & ~HARMLESS;
}

static gboolean try_encoder(Recipe *self, const AVCodec *encoder, const RecipeWish *wish,
                            const AVFrame *frame)
{
    if (encoder == NULL || encoder->type != AVMEDIA_TYPE_VIDEO)
        return FALSE;
    gboolean needs_even = FALSE;
    gboolean is_exact = is_always_exact(encoder->id);
    *self = (Recipe){encoder, .options = is_exact ? "" : FINEST_QUANTISER};
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (g_str_equal(settings[i].encoder, encoder->name)) {
            is_exact = settings[i].exact != NULL;
            needs_even = settings[i].needs_even;
            self->options = wish->lossless ? settings[i].exact : settings[i].fine;
        }
    }
    choose_format(self, frame, needs_even);
    return self->format != AV_PIX_FMT_NONE && (is_exact || !wish->lossless);
}

gboolean recipe_choose(Recipe *self, const RecipeWish *wish, const AVFrame *frame)
{
    if (wish->encoder != NULL)
        return try_encoder(self, avcodec_find_encoder_by_name(wish->encoder), wish, frame);

    /* What was stored for editing stays so. The rest become what most players take, or else the
     * first that has their depth. */
    const char *const names[] = {
        wish->lossless || is_always_exact(wish->origin) ? "ffv1" : NULL,
        wish->origin == AV_CODEC_ID_PRORES ? "prores_ks" : NULL,
        "libx264",
        "libx265",
        "libvpx-vp9",
        "ffv1",
        "libwebp",
    };
    *self = (Recipe){0};
    const gboolean has_choice = !muxer_is(wish->muxer, IMAGE_MUXER);
    for (gsize i = 0;
         has_choice && i < G_N_ELEMENTS(names) && (self->encoder == NULL || self->loss != 0); i++) {
        const AVCodec *encoder = avcodec_find_encoder_by_name(names[i]);
        Recipe other;
        if (try_encoder(&other, encoder, wish, frame) && muxer_holds(wish->muxer, encoder->id) &&
            (self->encoder == NULL || other.loss == 0))
            *self = other;
    }
    const enum AVCodecID usual =
        av_guess_codec(wish->muxer, NULL, wish->name, NULL, AVMEDIA_TYPE_VIDEO);
    return self->encoder != NULL || try_encoder(self, avcodec_find_encoder(usual), wish, frame);
}
