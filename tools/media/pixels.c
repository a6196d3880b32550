#include "media/pixels.h"

#include <libavutil/csp.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

/* Video of up to this many lines is taken for standard definition, as GStreamer and players do. */
#define SD_HEIGHT 576
#define TURN_TILE 32

Turn turn_from_matrix(const int32_t *matrix)
{
    if (matrix == NULL)
        return (Turn){0};
    /* A stored (x, y) is shown at (a x + c y, b x + d y). */
    const gint64 a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    return ABS(b) > ABS(a) ? (Turn){TRUE, c < 0, b < 0} : (Turn){FALSE, a < 0, d < 0};
}

static gboolean is_rgb(const AVPixFmtDescriptor *format)
{
    return (format->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) != 0;
}

static gboolean is_yuv(const AVPixFmtDescriptor *format)
{
    return format->nb_components >= 3 && !is_rgb(format);
}

gboolean pixels_are_ragged(const AVFrame *frame, enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(format);
    return frame->width % (1 << layout->log2_chroma_w) != 0 ||
           frame->height % (1 << layout->log2_chroma_h) != 0;
}

static gboolean fits(const AVFrame *frame, Turn turn)
{
    const enum AVPixelFormat id = frame->format;
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(id);
    const gboolean is_planar = (format->flags & AV_PIX_FMT_FLAG_PLANAR) != 0;
    const int depth = format->comp[0].depth;
    const guint odd = AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM | AV_PIX_FMT_FLAG_BAYER |
                      AV_PIX_FMT_FLAG_FLOAT;
    if ((format->flags & odd) != 0 || depth < 8 || depth > 16 || id == AV_PIX_FMT_UYYVYY411 ||
        g_str_has_prefix(format->name, "xyz") || (is_rgb(format) && !is_planar && depth % 8 != 0))
        return FALSE;
    /* Ragged chroma would come out of a mirror a pixel away from its luma. */
    if ((turn.mirrored_x || turn.mirrored_y) && pixels_are_ragged(frame, id))
        return FALSE;
    /* A turn moves whole pixels of each plane. */
    return turn_is_upright(turn) ||
           (format->log2_chroma_w == format->log2_chroma_h || (is_planar && !turn.transposed));
}

enum AVPixelFormat pixels_choose_format(const AVFrame *frame, Turn turn)
{
    static const enum AVPixelFormat plain[] = {
        AV_PIX_FMT_GRAY8,     AV_PIX_FMT_GRAY16,    AV_PIX_FMT_RGB24,   AV_PIX_FMT_RGBA,
        AV_PIX_FMT_RGB48,     AV_PIX_FMT_RGBA64,    AV_PIX_FMT_YUV444P, AV_PIX_FMT_YUV444P10,
        AV_PIX_FMT_YUV444P12, AV_PIX_FMT_YUV444P16, AV_PIX_FMT_NONE,
    };
    const enum AVPixelFormat format = frame->format;
    const gboolean has_alpha = (av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_ALPHA) != 0;
    return fits(frame, turn) ? format
                             : avcodec_find_best_pix_fmt_of_list(plain, format, has_alpha, NULL);
}

EffcodeColours pixels_get_colours(enum AVPixelFormat format)
{
    const AVPixFmtDescriptor *descriptor = av_pix_fmt_desc_get(format);
    return is_rgb(descriptor)   ? EFFCODE_COLOURS_RGB
           : is_yuv(descriptor) ? EFFCODE_COLOURS_YUV
                                : EFFCODE_COLOURS_GREY;
}

gboolean pixels_are_limited(enum AVPixelFormat format, enum AVColorRange range)
{
    const AVPixFmtDescriptor *descriptor = av_pix_fmt_desc_get(format);
    if (is_rgb(descriptor) || g_str_has_prefix(descriptor->name, "yuvj"))
        return FALSE;
    return is_yuv(descriptor) ? range != AVCOL_RANGE_JPEG : range == AVCOL_RANGE_MPEG;
}

/* The matrix between YUV and RGB. */
static enum AVColorSpace find_matrix(const AVFrame *frame)
{
    if (frame->colorspace != AVCOL_SPC_RGB &&
        av_csp_luma_coeffs_from_avcsp(frame->colorspace) != NULL)
        return frame->colorspace;
    return frame->height > SD_HEIGHT && pixels_are_limited(frame->format, frame->color_range)
               ? AVCOL_SPC_BT709
               : AVCOL_SPC_BT470BG;
}

static EffcodeCurve find_curve(const AVFrame *frame)
{
    switch (frame->color_trc) {
    case AVCOL_TRC_LINEAR:
        return EFFCODE_CURVE_LINEAR;
    case AVCOL_TRC_IEC61966_2_1:
    case AVCOL_TRC_GAMMA22:
        return EFFCODE_CURVE_SRGB;
    case AVCOL_TRC_UNSPECIFIED:
        return pixels_are_limited(frame->format, frame->color_range) ? EFFCODE_CURVE_BT709
                                                                     : EFFCODE_CURVE_SRGB;
    default:
        return EFFCODE_CURVE_BT709;
    }
}

EffcodePicture pixels_view(const AVFrame *frame)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    EffcodePicture picture = {
        .colours = pixels_get_colours(frame->format),
        .depth = format->comp[0].depth,
        .shift = format->comp[0].shift,
        .big_endian = (format->flags & AV_PIX_FMT_FLAG_BE) != 0,
        .limited = pixels_are_limited(frame->format, frame->color_range),
        .curve = find_curve(frame),
    };
    if (is_yuv(format)) {
        const AVLumaCoefficients *shares = av_csp_luma_coeffs_from_avcsp(find_matrix(frame));
        picture.red_share = (float)av_q2d(shares->cr);
        picture.blue_share = (float)av_q2d(shares->cb);
    }
    for (guint c = 0; c < effcode_picture_count_components(&picture); c++) {
        const AVComponentDescriptor *component = &format->comp[c];
        picture.components[c] = (EffcodeComponent){
            .data = frame->data[component->plane] + component->offset,
            .rows = AV_CEIL_RSHIFT(frame->height, c > 0 ? format->log2_chroma_h : 0),
            .columns = AV_CEIL_RSHIFT(frame->width, c > 0 ? format->log2_chroma_w : 0),
            .stride = frame->linesize[component->plane],
            .step = component->step,
        };
    }
    return picture;
}

/* Moves the picture of `frame` to `old`, and gives it room for another. */
static int renew(AVFrame *frame, AVFrame *old, enum AVPixelFormat format, int width, int height)
{
    av_frame_move_ref(old, frame);
    frame->format = format;
    frame->width = width;
    frame->height = height;
    const int result = av_frame_get_buffer(frame, 0);
    return result < 0 ? result : av_frame_copy_props(frame, old);
}

/* Pixel (r, c) of `to` comes from from[r * down + c * across]. Strips keep a transpose in cache. */
static void copy_pixels(EffcodeComponent to, const guint8 *from, gssize down, gssize across)
{
    for (gsize left = 0; left < to.columns; left += TURN_TILE) {
        const gsize n = MIN(TURN_TILE, to.columns - left);
        for (gsize r = 0; r < to.rows; r++) {
            guint8 *row = to.data + (gssize)r * to.stride + left * to.step;
            const guint8 *first = from + (gssize)r * down + (gssize)left * across;
            for (guint byte = 0; byte < to.step; byte++) {
                for (gsize c = 0; c < n; c++)
                    row[c * to.step + byte] = first[(gssize)c * across + byte];
            }
        }
    }
}

int pixels_turn(AVFrame *frame, Turn turn)
{
    if (turn_is_upright(turn))
        return 0;
    g_autoptr(AVFrame) old = av_frame_alloc();
    const int result =
        renew(frame, old, frame->format, turn.transposed ? frame->height : frame->width,
              turn.transposed ? frame->width : frame->height);
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(old->format);
    int steps[4];
    av_image_fill_max_pixsteps(steps, NULL, format);
    for (int p = 0; result >= 0 && p < av_pix_fmt_count_planes(old->format); p++) {
        const gboolean is_chroma = p == 1 || p == 2;
        const int rows = AV_CEIL_RSHIFT(frame->height, is_chroma ? format->log2_chroma_h : 0);
        const int columns = AV_CEIL_RSHIFT(frame->width, is_chroma ? format->log2_chroma_w : 0);
        const gssize down = turn.transposed ? steps[p] : old->linesize[p];
        const gssize across = turn.transposed ? old->linesize[p] : steps[p];
        copy_pixels((EffcodeComponent){frame->data[p], rows, columns, frame->linesize[p], steps[p]},
                    old->data[p] + (turn.mirrored_y ? (rows - 1) * down : 0) +
                        (turn.mirrored_x ? (columns - 1) * across : 0),
                    turn.mirrored_y ? -down : down, turn.mirrored_x ? -across : across);
    }
    if (turn.transposed && old->sample_aspect_ratio.num > 0)
        frame->sample_aspect_ratio = av_inv_q(old->sample_aspect_ratio);
    av_frame_remove_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    return result;
}

/* The ranges are set before the scaler starts, as its shortcuts pass over a later change. */
static struct SwsContext *new_scaler(const AVFrame *from, const AVFrame *to)
{
    const int from_full = !pixels_are_limited(from->format, from->color_range);
    const int to_full = !pixels_are_limited(to->format, to->color_range);
    const struct {
        const char *name;
        int value;
    } options[] = {
        {"srcw", from->width},
        {"srch", from->height},
        {"src_format", from->format},
        {"src_range", from_full},
        {"dstw", to->width},
        {"dsth", to->height},
        {"dst_format", to->format},
        {"dst_range", to_full},
        {"sws_flags", SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP},
    };
    struct SwsContext *scaler = sws_alloc_context();
    for (gsize i = 0; i < G_N_ELEMENTS(options); i++)
        av_opt_set_int(scaler, options[i].name, options[i].value, 0);
    if (sws_init_context(scaler, NULL, NULL) < 0) {
        sws_freeContext(scaler);
        return NULL;
    }
    const int *matrix =
        sws_getCoefficients(find_matrix(is_yuv(av_pix_fmt_desc_get(from->format)) ? from : to));
    const int unity = 1 << 16;
    sws_setColorspaceDetails(scaler, matrix, from_full, matrix, to_full, 0, unity, unity);
    return scaler;
}

static gboolean are_alike(const AVFrame *a, const AVFrame *b)
{
    return a->format == b->format && a->width == b->width && a->height == b->height &&
           pixels_are_limited(a->format, a->color_range) ==
               pixels_are_limited(b->format, b->color_range);
}

int pixels_convert(Scaler *scaler, AVFrame *frame, const AVFrame *like)
{
    if (are_alike(frame, like))
        return 0;
    if (scaler->context == NULL || !are_alike(frame, &scaler->from) ||
        !are_alike(like, &scaler->to)) {
        scaler_clear(scaler);
        *scaler = (Scaler){new_scaler(frame, like), *frame, *like};
    }
    if (scaler->context == NULL)
        return AVERROR(ENOTSUP);

    g_autoptr(AVFrame) old = av_frame_alloc();
    const int result = renew(frame, old, like->format, like->width, like->height);
    frame->color_range = like->color_range;
    frame->colorspace = like->colorspace;
    return result < 0 ? result
                      : sws_scale(scaler->context, (const uint8_t *const *)old->data, old->linesize,
                                  0, old->height, frame->data, frame->linesize);
}

void scaler_clear(Scaler *self)
{
    g_clear_pointer(&self->context, sws_freeContext);
}
