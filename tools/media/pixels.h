/* FFmpeg's pictures as the library's. The functions that return int give a negative FFmpeg error on
 * failure. */
#pragma once

#include <effcode/picture.h>
#include <libswscale/swscale.h>

#include "media/media.h"

/* How a stored picture is shown: first transposed, then mirrored. All FALSE is upright. */
typedef struct {
    gboolean transposed;
    gboolean mirrored_x;
    gboolean mirrored_y;
} Turn;

/* The nearest to a display matrix, which may be NULL. */
Turn turn_from_matrix(const int32_t *matrix);

static inline gboolean turn_is_upright(Turn turn)
{
    return !turn.transposed && !turn.mirrored_x && !turn.mirrored_y;
}

/* Whether the last samples of chroma would cover fewer pixels than the others. */
gboolean pixels_are_ragged(const AVFrame *frame, enum AVPixelFormat format);

/* The frame's format, or the nearest that can be viewed and given that turn. */
enum AVPixelFormat pixels_choose_format(const AVFrame *frame, Turn turn);

/* These take a format that was chosen so. */
EffcodePicture pixels_view(const AVFrame *frame);
int pixels_turn(AVFrame *frame, Turn turn);

EffcodeColours pixels_get_colours(enum AVPixelFormat format);

/* Whether black and white lie within the range of the codes. */
gboolean pixels_are_limited(enum AVPixelFormat format, enum AVColorRange range);

/* What conversion keeps from one frame to the next. It starts as zeros. */
typedef struct {
    struct SwsContext *context;
    AVFrame from; /* only for its format, size and range */
    AVFrame to;
} Scaler;

void scaler_clear(Scaler *self);

/* Gives `frame` the format, size, range and matrix of `like`, if it lacks them. */
int pixels_convert(Scaler *scaler, AVFrame *frame, const AVFrame *like);
