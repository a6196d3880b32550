/* A finishing stage: a step between an audio stream's filters and its output. */
#pragma once

#include <effcode/matrix.h>

typedef struct EcStage EcStage;

/* A stage's output is aligned with its input, and does not depend on how that was cut up. */
typedef struct {
    /* Takes `in`, [channels, n] for any n > 0, whose rows are the outputs of the filters or of the
     * stage before. Writes the frames that are now finished at the start of `out`,
     * [n_outputs, n + delay], and returns how many. It holds back at most `delay` frames. */
    gsize (*process)(EcStage *self, EffcodeMatrix in, EffcodeMatrix out);
    /* Writes all that it holds to `out`, [n_outputs, delay], and returns how many frames. A flush
     * follows. May be NULL if there is no delay. */
    gsize (*drain)(EcStage *self, EffcodeMatrix out);
    /* Forgets the signal. */
    void (*flush)(EcStage *self);
    void (*free)(EcStage *self);
    /* Takes the settings of `other`, a stage of its class and rate with no more outputs, whose
     * output n is this one's places[n]. The rest, or all if `other` is NULL, pass as they are. It
     * does not allocate. May be NULL if there are no settings. */
    void (*imitate)(EcStage *self, const EcStage *other, const guint *places);
} EcStageClass;

/* The first member of each stage. */
struct EcStage {
    const EcStageClass *class;
    guint n_outputs;
    gsize delay; /* frames; it counts in the stream's latency */
    /* Rows that a last stage writes after its outputs, for the stream's owner to watch. */
    guint n_hidden;
};
