/* Whether each frame carries on the motion of the one before, and how much time it stands for. */
#pragma once

#include <effcode/frame.h>

#define EC_THUMBNAIL_ROWS 18
#define EC_THUMBNAIL_COLUMNS 24

/* All zero is the start of a signal. */
typedef struct {
    double duration;   /* s since the frame before, or the usual time for a frame */
    gboolean is_cut;   /* it is the first frame, or shows another scene */
    gboolean is_break; /* that, or frames are missing before it */

    gboolean has_begun;
    gint64 time;
    float thumbnail[EC_THUMBNAIL_ROWS * EC_THUMBNAIL_COLUMNS];
    double usual_change;
} EcContinuity;

/* `frame_rate` is 0 if it is not known. */
void ec_continuity_observe(EcContinuity *self, const EffcodeFrame *frame, double frame_rate);

/* Seconds that a frame lasts. */
double ec_frame_period(double frame_rate);
