/* What an audio stream needs of the thing that learns its filters. */
#pragma once

#include "audio/lesson.h"
#include "core/model.h"

typedef struct EcLearner EcLearner;

/* No two of these run at once. In real time learn(), get_filters() and save() run on a thread of
 * their own, beside the stream's, and so must touch nothing that a stage reads. */
typedef struct {
    /* Appends one or more EcCue to `cues`, in order of start, each with a reference to its filters
     * that the stream takes over. Appends none if the lesson held nothing to learn from. The last
     * cue holds until another answer replaces it, which at the end of a signal may be never. */
    void (*learn)(EcLearner *self, const EcLesson *lesson, GArray *cues);
    /* A new reference to the filters with which a signal starts: those of the model, loaded or
     * learned, and without one something harmless. They are also what the stream saves. */
    EcFilterBank *(*get_filters)(const EcLearner *self);
    /* Adds the learner's own settings and tensors to those of the stream. */
    void (*save)(const EcLearner *self, EffcodeModel *file);
    /* Forgets the model. */
    void (*reset)(EcLearner *self);
    void (*free)(EcLearner *self);
    /* Hands the learner's stage what it needs of the model. Runs on the stream's thread, at the
     * start, after a reset, and as each answer takes effect, cues or none: so it must be quick, and
     * neither allocate nor free. May be NULL. */
    void (*publish)(EcLearner *self);
} EcLearnerClass;

/* The first member of each learner. It does not change once a stream has it. All of a learner's
 * banks have the same numbers of inputs and outputs. */
struct EcLearner {
    const EcLearnerClass *class;
    /* Seconds between lessons, and seconds that each holds, where the latency is shorter. */
    double period;
    double history;
    /* Bounds on the filters, in frames; all zero for plain matrices. The stream's latency grows to
     * allow `least_lead`, and it allows up to `most_lead` where the latency has room. */
    gsize least_lead;
    gsize most_lead;
    gsize most_taps;
    /* Seconds of input between a lesson's end and its answer's taking effect, where the latency is
     * short or the input comes in real time; at most `period`. A file waits for the answer. In real
     * time a late one takes effect when it comes, and the next lesson holds what was missed. */
    double reaction;
};

static inline void ec_learner_free(EcLearner *self)
{
    self->class->free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcLearner, ec_learner_free)
