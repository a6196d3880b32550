/* Dictionary learning on video: each step codes a batch of short films, as an eye sees them in the
 * remembered clips, and moves the atoms. */
#pragma once

#include "core/workers.h"
#include "sparse/clips.h"

typedef struct EcFilmLearner EcFilmLearner;

/* The frames that a clip needs, for atoms of `n_frames`. */
guint ec_choose_clip_length(guint n_frames);

/* Starts from a copy of `atoms`, [n_atoms, n_frames * pixels]. `workers` may be NULL. */
EcFilmLearner *ec_film_learner_new(EffcodeMatrix atoms, guint n_frames, guint32 seed,
                                   EcWorkers *workers);
void ec_film_learner_free(EcFilmLearner *self);

/* A view of the unit atoms. */
EffcodeMatrix ec_film_learner_get_atoms(const EcFilmLearner *self);

typedef struct {
    const EcClips *clips; /* not empty */
    double lambda;
    double drift;
    double onset;
    gsize step;    /* its number */
    gsize n_steps; /* in all, or 0 for an endless run */
} EcLesson;

void ec_film_learner_step(EcFilmLearner *self, const EcLesson *lesson);
