/* The orientation in an image's EXIF. FFmpeg reports it only for JPEG. */
#pragma once

#include "media/pixels.h"

/* `image` is a whole PNG, WebP or TIFF file. Anything else is upright, as is a damaged tag. */
Turn exif_find_turn(enum AVCodecID codec, const AVPacket *image);
