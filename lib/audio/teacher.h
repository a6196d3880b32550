/* Gives an audio stream's learner its lessons, and makes the answers ready for the convolver.
 *
 * In real time that is done on a thread of its own. The stream's thread then only copies new input
 * aside and passes semaphores: unless it asks to wait, it never waits, allocates or frees. */
#pragma once

#include "audio/convolver.h"

typedef struct EcTeacher EcTeacher;

/* What to teach. Times count from the lesson's end. */
typedef struct {
    /* The latest input and how much of it is new, unless the schedule has lessons apart. The
     * teacher then keeps what it hears, and takes these offsets off all of it. */
    EffcodeMatrix samples;
    gsize n_new;
    float offsets[EFFCODE_MAX_CHANNELS];

    gboolean learns; /* otherwise only the stream's owner sees the lesson */
    gint64 first_used;
    gsize n_used;
    GQueue spent; /* changes to free */
} EcAssignment;

/* The learner and the convolver must outlive it. */
EcTeacher *ec_teacher_new(const EcAudioStreamSetup *setup, const EcSchedule *schedule,
                          const EcConvolver *convolver, guint n_inputs, GError **error);
void ec_teacher_free(EcTeacher *self);

/* Takes new input, where the schedule has lessons apart. */
void ec_teacher_hear(EcTeacher *self, EffcodeMatrix frames);

/* Whether an answer is yet to be collected. */
gboolean ec_teacher_is_busy(const EcTeacher *self);

/* The changes of the answer, with times from the lesson's end. NULL if none has come. */
GQueue *ec_teacher_collect(EcTeacher *self, gboolean wait);

/* These need a teacher that is not busy. */
void ec_teacher_begin(EcTeacher *self, const EcAssignment *assignment);
/* A change to the filters with which a signal starts. */
GQueue *ec_teacher_recall(EcTeacher *self);
void ec_teacher_forget(EcTeacher *self);

/* These two may run on any thread, beside the others. */
gboolean ec_teacher_has_model(const EcTeacher *self);
/* The model, between two lessons. NULL if there is none. */
EffcodeModel *ec_teacher_copy_model(EcTeacher *self);
