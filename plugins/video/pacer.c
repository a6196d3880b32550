#include "video/pacer.h"

#include <math.h>

#define USUAL_FRAME_RATE 30.0
#define LONGEST_PERIOD 1.0
#define RATE_TOLERANCE 1.2 /* a smaller change of the frame rate is jitter */

#define LOAD_FRAMES 8.0
#define LIGHT_LOAD 0.5 /* below it, a backlog is not of this element's making */
#define FULL_LOAD 0.85
#define FORGIVING_SECONDS 2.0

/* In periods. */
#define FAR_BEHIND 0.5
#define CATCHING_UP 0.1
#define TIME_TO_SPARE 0.1

#define LATE_FRAMES 2  /* before precision is shed too */
#define EARLY_FRAMES 3 /* before work is taken up again */

#define OVERLOAD_SECONDS 2.0 /* longer than a slow start, or another program's burst */
#define MOST_STRETCH 1.0

EcPacer ec_pacer_new(double frame_rate, double share)
{
    return (EcPacer){.period = 1 / (frame_rate > 0 ? frame_rate : USUAL_FRAME_RATE),
                     .share = share,
                     .offset = INFINITY};
}

/* In dim light a webcam halves its rate and does not say so. Frames that are held back are then
 * twice as old. The shortest of the last steps is blind to lost frames. */
static void follow_rate(EcPacer *self, double time)
{
    self->steps[self->n_frames % EC_PACER_N_STEPS] = time - self->last_time;
    self->last_time = time;
    double step = LONGEST_PERIOD;
    double longest = 0;
    for (guint i = 0; i < EC_PACER_N_STEPS; i++) {
        step = fmin(step, self->steps[i]);
        longest = fmax(longest, self->steps[i]);
    }
    if (self->n_frames < EC_PACER_N_STEPS || step <= 0)
        return;
    if (step > self->period * RATE_TOLERANCE)
        self->period = step;
    else if (longest < self->period / RATE_TOLERANCE)
        self->period = longest;
}

/* A source may understate its latency, or its clock may drift. Shedding work cures neither. */
static void forgive(EcPacer *self, double lateness)
{
    lateness = fmax(lateness, 0);
    if (lateness < self->offset)
        self->offset = lateness;
    else if (self->load < LIGHT_LOAD)
        self->offset += (lateness - self->offset) * fmin(self->period / FORGIVING_SECONDS, 1);
}

static void choose_pace(EcPacer *self, double excess)
{
    const gboolean is_catching_up = excess < self->excess - CATCHING_UP * self->period;
    self->n_late = excess > 0 && !is_catching_up ? self->n_late + 1 : 0;
    self->n_early = excess < -TIME_TO_SPARE * self->period ? self->n_early + 1 : 0;
    self->excess = excess;

    if (excess > 0 && self->pace == EFFCODE_PACE_EASY) {
        self->pace = EFFCODE_PACE_BEHIND;
        self->n_late = 0;
    } else if (excess > FAR_BEHIND * self->period || self->n_late >= LATE_FRAMES) {
        self->pace = EFFCODE_PACE_LATE;
    } else if (self->n_early >= EARLY_FRAMES && self->pace != EFFCODE_PACE_EASY) {
        self->pace--;
        self->n_early = 0;
    }
}

/* A sink drops frames that come after the reported delay. If they all do, report the real one. */
static void stretch(EcPacer *self, double excess, double elapsed)
{
    if (excess > self->stretch && self->load > FULL_LOAD)
        self->overload = fmax(self->overload, 0) + elapsed;
    else if (excess < 0)
        self->overload = fmin(self->overload, 0) - elapsed;
    if (fabs(self->overload) < OVERLOAD_SECONDS)
        return;
    self->stretch = self->overload > 0 ? fmin(excess + 2 * self->period, MOST_STRETCH) : 0;
    self->overload = 0;
}

void ec_pacer_observe(EcPacer *self, EcPassage passage)
{
    const double elapsed = self->n_frames > 0 ? passage.end - self->last_end : self->period;
    if (elapsed > 0)
        self->load += (fmin((passage.end - passage.begin) / elapsed, 1) - self->load) / LOAD_FRAMES;
    self->last_end = passage.end;
    follow_rate(self, passage.time);
    forgive(self, passage.begin - passage.due);

    /* An element that idles half of the time sheds nothing, whatever it has asked for. */
    const double taken = passage.end - passage.due;
    choose_pace(self, taken - self->offset - fmax(self->share, LIGHT_LOAD) * self->period);
    stretch(self, taken - self->share * self->period, CLAMP(elapsed, 0, LONGEST_PERIOD));
    self->n_frames++;
}
