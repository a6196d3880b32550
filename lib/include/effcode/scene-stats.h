/* The statistics of a scene: a layer that measures the picture, a feature or samples.
 *
 * It attaches "statistics", [1, 1, EFFCODE_N_STATISTICS]. Its notes hold those numbers by name and
 * many more, with curves and histograms; docs/scene-statistics.md lists them. What is undefined is
 * NaN in the notes and 0 in the array.
 *
 * The statistics cover the last `memory` seconds, and the costly ones read a part of each frame.
 * With `batch` they cover every frame evenly, and nothing is attached. It has no delay or model. */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

#define EFFCODE_STATISTICS "statistics"

/* The channels of that feature. */
typedef enum {
    EFFCODE_STATISTIC_MEAN,
    EFFCODE_STATISTIC_DEVIATION,
    EFFCODE_STATISTIC_SKEWNESS,
    EFFCODE_STATISTIC_EXCESS_KURTOSIS,
    EFFCODE_STATISTIC_ENTROPY_BITS,
    EFFCODE_STATISTIC_NEGENTROPY_BITS,
    EFFCODE_STATISTIC_SHAPE,
    EFFCODE_STATISTIC_SPECTRUM_EXPONENT,
    EFFCODE_N_STATISTICS,
} EffcodeStatistic;

/* What is measured of a picture. Other features are taken as they are. */
typedef enum {
    EFFCODE_TRANSFER_CODED,  /* the luma as it is stored */
    EFFCODE_TRANSFER_LINEAR, /* the luminance, by the picture's curve */
    EFFCODE_TRANSFER_LOG,    /* ln(luminance + EFFCODE_DARKEST) */
} EffcodeTransfer;

/* Of white: about what flare leaves in a black, whose logarithm would be infinite. */
#define EFFCODE_DARKEST 0.001F

/* Which entry of a feature is another's neighbour. */
typedef enum {
    EFFCODE_NEIGHBOUR_RIGHT,
    EFFCODE_NEIGHBOUR_BELOW,
    EFFCODE_NEIGHBOUR_CHANNEL,
} EffcodeNeighbour;

typedef struct {
    EffcodeLayerParams layer;
    EffcodeTransfer transfer;
    EffcodeNeighbour neighbour; /* if there is none that way, the channel, or else the one below */
} EffcodeSceneStatsParams;

EFFCODE_API EffcodeSceneStatsParams effcode_scene_stats_defaults(void);

/* A new "statistics" of all that such a layer has seen, or NULL if that is nothing. */
EFFCODE_API EffcodeFeature *effcode_scene_stats_summarise(EffcodeLayer *layer);

/* A new feature of what `transfer` makes of a frame's picture, or of the floats that stand in for
 * it: "luma", [height, width, 1]. NULL if it has neither. */
EFFCODE_API EffcodeFeature *effcode_read_light(const EffcodeFrame *frame, EffcodeTransfer transfer);

G_END_DECLS
