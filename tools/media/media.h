/* What media readers and writers share. */
#pragma once

#include <glib.h>
#include <libavcodec/avcodec.h>
#include <libavformat/avio.h>

/* How samples are stored, from the coarsest to the finest. */
typedef enum {
    SAMPLE_U8,
    SAMPLE_S16,
    SAMPLE_S24,
    SAMPLE_S32,
    SAMPLE_F32,
    SAMPLE_F64,
} SampleFormat;

typedef struct {
    guint rate; /* Hz */
    guint n_channels;
    SampleFormat format;
    double duration;          /* seconds that the header leads one to expect, or 0 */
    const AVDictionary *tags; /* borrowed */
} AudioInfo;

/* The name that users type, or NULL past the last format. */
const char *sample_format_name(guint format);

/* Sets the error "cannot `verb` '`name`': ..." from an FFmpeg error code, and returns FALSE. */
gboolean media_fail(const char *verb, const char *name, int code, GError **error);

/* Makes the timestamps of one stream rise. It starts as zeros, and keeps to their time base. */
typedef struct {
    gint64 last;
    gint64 last_length; /* 0 until there has been a stamp */
    gint64 shift;       /* added since the file's clock was set back */
} Clock;

/* The stamp for what comes next. What has none, or one that goes back, follows what came before. */
gint64 clock_advance(Clock *self, gint64 stated, gint64 length);

/* Opens an empty file for a muxer. Returns 0 or an FFmpeg error. */
int media_open_draft(AVIOContext **io, const char *path);

static inline void media_frame_free(AVFrame *frame)
{
    av_frame_free(&frame);
}

static inline void media_packet_free(AVPacket *packet)
{
    av_packet_free(&packet);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVFrame, media_frame_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AVPacket, media_packet_free)
