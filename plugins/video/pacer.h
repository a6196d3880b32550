/* Keeps an element's time on a live stream: how much delay it must report, and when it must shed
 * work to stay within that. It reads no clock by itself. Times are in seconds. */
#pragma once

#include <effcode/layer.h>

#define EC_PACER_N_STEPS 8

typedef struct {
    /* For the owner to read. */
    EffcodePace pace;
    double period;  /* between frames, as they really come */
    double stretch; /* further delay, while the element cannot keep up at any pace */

    double share;                   /* of a period, that the work on a frame may take */
    double steps[EC_PACER_N_STEPS]; /* between the last frames */
    guint n_frames;
    double last_time;
    double last_end;
    double load;     /* the share of the time that has lately gone on the work */
    double offset;   /* by which frames come late through no fault of this element */
    double excess;   /* of the last frame, over its allowance */
    guint n_late;    /* frames in a row that were late, and caught up too little */
    guint n_early;   /* frames in a row with time to spare */
    double overload; /* how long the work has been too much; or, below 0, how long it has not */
} EcPacer;

/* One frame's passage, in running time. */
typedef struct {
    double time;  /* its timestamp */
    double due;   /* when it should have come: that, plus the latency upstream */
    double begin; /* of the work on it */
    double end;
} EcPassage;

/* `frame_rate` is 0 if it is not known. */
EcPacer ec_pacer_new(double frame_rate, double share);

void ec_pacer_observe(EcPacer *self, EcPassage passage);

/* The time that the work on a frame may take. */
static inline double ec_pacer_get_allowance(const EcPacer *self)
{
    return self->share * self->period + self->stretch;
}
