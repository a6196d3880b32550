#include "video/frames.h"

#include "video/meta.h"

static EffcodeCurve get_curve(const GstVideoInfo *info)
{
    switch (info->colorimetry.transfer) {
    case GST_VIDEO_TRANSFER_GAMMA10:
        return EFFCODE_CURVE_LINEAR;
    case GST_VIDEO_TRANSFER_SRGB:
    case GST_VIDEO_TRANSFER_GAMMA22:
    case GST_VIDEO_TRANSFER_ADOBERGB:
        return EFFCODE_CURVE_SRGB;
    case GST_VIDEO_TRANSFER_UNKNOWN:
        return GST_VIDEO_INFO_IS_YUV(info) ? EFFCODE_CURVE_BT709 : EFFCODE_CURVE_SRGB;
    default:
        return EFFCODE_CURVE_BT709;
    }
}

/* Sizes come from the caps, as a GstVideoMeta may state those of a padded picture. */
static EffcodePicture describe_picture(const GstVideoInfo *info, const GstVideoFrame *mapped)
{
    const GstVideoFormatInfo *format = info->finfo;
    EffcodePicture picture = {
        .colours = EFFCODE_COLOURS_GREY, /* which has the full range, whatever the caps say */
        .depth = format->depth[0],
        .shift = format->shift[0],
        .big_endian = format->depth[0] > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE(format),
        .curve = get_curve(info),
    };
    double red = 0;
    double blue = 0;
    if (GST_VIDEO_INFO_IS_YUV(info)) {
        picture.colours = EFFCODE_COLOURS_YUV;
        picture.limited = info->colorimetry.range != GST_VIDEO_COLOR_RANGE_0_255;
        gst_video_color_matrix_get_Kr_Kb(info->colorimetry.matrix, &red, &blue);
    } else if (GST_VIDEO_INFO_IS_RGB(info)) {
        picture.colours = EFFCODE_COLOURS_RGB;
        picture.limited = info->colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235;
    }
    picture.red_share = (float)red;
    picture.blue_share = (float)blue;
    for (guint c = 0; c < effcode_picture_count_components(&picture); c++)
        picture.components[c] = (EffcodeComponent){
            .data = GST_VIDEO_FRAME_COMP_DATA(mapped, c),
            .rows = GST_VIDEO_INFO_COMP_HEIGHT(info, c),
            .columns = GST_VIDEO_INFO_COMP_WIDTH(info, c),
            .stride = GST_VIDEO_FRAME_COMP_STRIDE(mapped, c),
            .step = GST_VIDEO_FRAME_COMP_PSTRIDE(mapped, c),
        };
    return picture;
}

gboolean ec_video_input_set_caps(EcVideoInput *self, const GstCaps *caps)
{
    if (!gst_video_info_from_caps(&self->info, caps))
        return FALSE;
    /* That drops a colorimetry with no matrix, and with it the full range of many a webcam. */
    const char *text = gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry");
    GstVideoColorimetry stated;
    if (gst_video_colorimetry_from_string(&stated, text) &&
        stated.range != GST_VIDEO_COLOR_RANGE_UNKNOWN)
        self->info.colorimetry.range = stated.range;
    return TRUE;
}

static void release(gpointer owner)
{
    gst_video_frame_unmap(owner);
    g_free(owner);
}

EffcodeFrame *ec_frame_wrap(EcVideoInput *input, GstBuffer *buffer, GstMapFlags access)
{
    GstVideoInfo *info = &input->info;
    g_autoptr(GstBuffer) owned =
        (access & GST_MAP_WRITE) != 0 ? gst_buffer_make_writable(buffer) : buffer;
    GstVideoFrame mapped;
    if (!gst_video_frame_map(&mapped, info, owned, access)) {
        GST_ELEMENT_ERROR(input->element, STREAM, FORMAT,
                          ("A buffer of %zu bytes cannot be read as %s of %dx%d, which takes %zu",
                           gst_buffer_get_size(owned), GST_VIDEO_INFO_NAME(info), info->width,
                           info->height, info->size),
                          (NULL));
        return NULL;
    }
    EffcodeFrame *frame = effcode_frame_new(info->width, info->height);
    frame->time = GST_BUFFER_PTS_IS_VALID(owned) ? (gint64)owned->pts : EFFCODE_UNKNOWN_TIME;
    frame->after_a_gap = GST_BUFFER_IS_DISCONT(owned);
    frame->picture = describe_picture(info, &mapped);
    frame->owner = g_memdup2(&mapped, sizeof mapped); /* which has its own reference */
    frame->release = release;
    ec_meta_read(owned, frame, input->element, &input->has_warned);
    return frame;
}

GstBuffer *ec_frame_get_buffer(const EffcodeFrame *frame)
{
    return ((const GstVideoFrame *)frame->owner)->buffer;
}

GstBuffer *ec_frame_unwrap(EffcodeFrame *frame)
{
    g_autoptr(GPtrArray) features = g_ptr_array_ref(frame->features);
    GstBuffer *buffer = gst_buffer_ref(ec_frame_get_buffer(frame));
    effcode_frame_free(frame);
    buffer = gst_buffer_make_writable(buffer); /* at most a new header: the pixels stay shared */
    ec_meta_write(buffer, features);
    return buffer;
}
