/* A two-filter Kalman smoother over the last few frames.
 *
 * As each frame comes, it is averaged with all that went before. When it is finished, the same
 * filter is run backwards from the newest frame, the two are averaged, and the rest of the noise is
 * shrunk. The averages themselves are never shrunk, so detail that is too faint for one frame
 * builds up over many. */
#pragma once

#include "denoise/channels.h"
#include "denoise/noise.h"
#include "denoise/shrinker.h"
#include "denoise/tracker.h"

#define EC_MAX_LOOK_AHEAD 8

typedef struct {
    guint look_ahead; /* frames */
    EcTrackingEffort tracking;
    EcTrackingEffort backtracking;
    EcShrinkingEffort forward;
    EcShrinkingEffort backward;
    EcBlockGrid meeting;     /* of the two directions */
    EcShrinkingEffort pilot; /* the cleaning of what motion is found in */
    EcShrinkingEffort cleaning;
    EcShrinkingEffort cleaning_first; /* of a frame with no past */
    guint grouping_step;              /* for a still, as in groups.h; 0 is no grouping */
} EcDenoisingEffort;

typedef struct EcSmoother EcSmoother;

/* For pictures of this format, of which it holds up to `delay` + 1. */
EcSmoother *ec_smoother_new(const EffcodePicture *format, guint delay, EcWorkers *workers);
void ec_smoother_free(EcSmoother *self);

/* About the most bytes that it takes. */
guint64 ec_smoother_predict_size(const EffcodePicture *format, guint delay);

typedef enum {
    EC_FRAME_FIRST, /* of a shot */
    EC_FRAME_NEXT,
    EC_FRAME_REPEAT, /* the same as the last, noise and all */
} EcFrameRole;

/* A frame is taken in two steps, between which the caller works out its noise. The first reads it,
 * finds its motion, and fills `evidence` for each plane. */
EcFrameRole ec_smoother_read(EcSmoother *self, const EffcodePicture *picture, gboolean is_cut,
                             const EcDenoisingEffort *effort, EcNoiseEvidence *evidence);

/* `noise` is for each plane. It also replaces that of a first frame just before, which could only
 * be guessed. */
void ec_smoother_filter(EcSmoother *self, const EcNoise *noise, const EcDenoisingEffort *effort);

/* Writes the frame that came `age` frames before the newest, unless `picture` is NULL, and gives
 * the mean variance of the noise that each of its planes had. If `is_last`, no frame follows
 * it, so a first frame is a still. */
void ec_smoother_finish(EcSmoother *self, guint age, const EffcodePicture *picture,
                        const EcDenoisingEffort *effort, gboolean is_last, float *variances);
