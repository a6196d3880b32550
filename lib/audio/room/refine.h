/* Takes filters that separate roughly, and makes them longer and exact.
 *
 * A room's filters last a second, while speech is sparse only in frames a tenth as long, and one
 * short-time transform cannot serve both. So the two are kept apart. What leaks from output k into
 * output n is a long filter: a spline over the scene's spectrum. It is fitted by least squares over
 * short frames, each weighted by how quiet source n is there; that is a step up the likelihood of
 * Gaussian sources with varying variance. The leak is then moved back to output k, so the outputs
 * still sum to their microphone. */
#pragma once

#include "audio/room/judge.h"

typedef struct {
    /* Output n is source n at microphone mics[n]. Any output past the sources is the background. */
    const guint *mics;
    guint n_sources;
    guint most_rounds;
    gsize reach; /* the most taps to each side */
    /* How well earlier scenes have pinned down each leak, [all bands * EC_BAND_SLICES, n_outputs *
     * n_outputs], or empty. The filters move less where it is high. Afterwards it is the greater of
     * what it was, and retention * (that + novelty * this scene's). So it outlasts a talker's
     * silence, however long. */
    EffcodeMatrix certainty;
    float retention;
    float novelty;
} EcRefinement;

typedef struct {
    EcFilterBank *filters;
    EcContrast contrast;
    double gain; /* dB by which refining raised it */
    /* [n_outputs, n_bands]: each output's power in its quiet moments, as a share of all outputs' */
    EffcodeMatrix leaks;
} EcRefined;

EcRefined ec_refine(const EcScene *scene, const EcFilterBank *filters, const EcRefinement *how);
void ec_refined_clear(EcRefined *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcRefined, ec_refined_clear)
