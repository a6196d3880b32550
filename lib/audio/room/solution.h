/* Filters that separate a scene, and how fresh ones take over the outputs of a model. */
#pragma once

#include "audio/reference.h"
#include "audio/room/refine.h"

typedef struct {
    EcRefined refined;     /* ICA's filters have one tap, and no leaks */
    EcReference reference; /* in the order of the outputs */
    double contrast;
    EffcodeMatrix places; /* of the outputs, if it is fresh from a room; see places.h */
    gboolean is_exact;    /* see ec_is_exact() */
    gboolean corrects;    /* the model has a talker on another's output or microphone */
} EcSolution;

void ec_solution_clear(EcSolution *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcSolution, ec_solution_clear)

static inline gboolean ec_solution_is_ica(const EcSolution *self)
{
    return self->refined.filters->taps.columns == 1;
}

/* Freshly separated sources, in any order. */
typedef struct {
    EffcodeMatrix powers; /* [n_mics, n_sources] */
    EffcodeMatrix places; /* or empty */
    /* Gives filters whose output n is source n at microphone mics[n]. */
    EcFilterBank *(*project)(gpointer data, const guint *mics);
    gpointer data;
} EcSources;

/* Chooses each source's output and microphone. Talkers with a microphone each take the microphones'
 * order. Otherwise a source goes to the output that had its place, of those that are `known`, or
 * else to the one of `model` that sounds like it. The model need have no filters yet. */
EcSolution ec_solution_new(const EcSources *sources, const EcScene *scene, const EcSolution *model,
                           EffcodeMatrix known);
