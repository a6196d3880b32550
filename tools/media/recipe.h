/* Which encoder suits a file, and how to set it so that nothing visible is lost. */
#pragma once

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>

#include "media/media.h"

/* For every format of single images. */
#define IMAGE_MUXER "image2"

typedef struct {
    const AVOutputFormat *muxer;
    const char *name;      /* of the file; its extension tells one image format from another */
    const char *encoder;   /* the user's choice, or NULL */
    enum AVCodecID origin; /* how the input was coded */
    gboolean lossless;     /* whatever that was */
} RecipeWish;

typedef struct {
    const AVCodec *encoder;
    enum AVPixelFormat format;
    const char *options; /* "key=value:key=value" */
    int loss;            /* FF_LOSS_* of the change of format */
} Recipe;

/* For pictures like `frame`. Returns FALSE if no encoder will do. */
gboolean recipe_choose(Recipe *self, const RecipeWish *wish, const AVFrame *frame);

/* Whether the muxer can store that codec. */
gboolean muxer_holds(const AVOutputFormat *muxer, enum AVCodecID codec);

static inline gboolean muxer_is(const AVOutputFormat *muxer, const char *names)
{
    return av_match_name(muxer->name, names);
}
