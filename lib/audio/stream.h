/* The engine behind effcode/audio-stream.h. It keeps the latest input, gives a learner lessons at
 * the times that schedule.h sets, applies the filters that it answers with, and passes the result
 * through any finishing stages. */
#pragma once

#include <effcode/audio-stream.h>

#include "audio/learner.h"
#include "audio/stage.h"
#include "core/workers.h"

#define EC_MAX_STAGES 2

typedef struct {
    const char *kind; /* of its model files; a static string */
    EffcodeAudioParams params;
    EffcodeAudioInput input;
    const guint *channels; /* the input channel for each input of the filters; NULL is all */
    EcWorkers *workers;    /* the learner's; must outlive the stream */
    EcLearner *learner;
    gboolean has_model;             /* the learner starts from a model file */
    EcStage *stages[EC_MAX_STAGES]; /* in order; any may be NULL */
    /* Adds the owner's settings to a model file. May be NULL. */
    void (*save)(gconstpointer owner, EffcodeModel *file);
    /* Lets the owner copy what it shows of the learner, as EcLearnerClass.publish. May be NULL. */
    void (*publish)(gpointer owner);
    /* Shows the owner each lesson after the learner, on its thread, even with learning off. May be
     * NULL. */
    void (*review)(gpointer owner, const EcLesson *lesson, gboolean has_new_filters);
    /* Shows the owner the frames that are being read: the last stage's hidden rows, or else the
     * outputs. May be NULL. */
    void (*watch)(gpointer owner, EffcodeMatrix frames);
    gpointer owner;
} EcAudioStreamSetup;

/* The workers for a stream's own loops and its stages. In real time the learner has them all. */
static inline EcWorkers *ec_choose_stream_workers(EffcodeAudioInput input, EcWorkers *workers)
{
    return input.real_time ? NULL : workers;
}

/* Call this first: everything else here takes the settings and the input to be valid. */
gboolean ec_audio_params_check(const EffcodeAudioParams *params, EffcodeAudioInput input,
                               GError **error);

/* Takes over the learner and the stages, even if it fails, as it does past a limit on memory. */
EffcodeAudioStream *ec_audio_stream_new(const EcAudioStreamSetup *setup, GError **error);
void ec_audio_stream_free(EffcodeAudioStream *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeAudioStream, ec_audio_stream_free)

void ec_audio_stream_store_filters(EffcodeModel *file, const EcFilterBank *filters);

/* The filters in a file that a stream saved. Refuses those that do not have `n_inputs`, and those
 * of more than one tap that were learned at another rate. */
EcFilterBank *ec_audio_stream_load_filters(const EffcodeModel *file, guint n_inputs, guint rate,
                                           GError **error);
