/* Blind judgements of what filters make of a scene. */
#pragma once

#include "audio/room/band.h"

/* Talkers seldom sound at the same time and frequency, but what leaks from one always does. So how
 * far the strongest output stands above the others, averaged in dB, rises with the separation. It
 * also depends on the sounds, so it compares only separations of the same stretch. */
typedef struct {
    EffcodeMatrix sums;   /* [n_bands * 3, n_frames]: weights, and both kinds of contrast */
    EffcodeMatrix levels; /* [n_outputs, n_bands]: mean powers */
    gsize frame_step;
} EcContrast;

/* A contrast under this share of the usual one is more than the ups and downs of speech. */
#define EC_TELLING_SHARE 0.72

/* dB from which a stretch is well separated, or holds mostly one talker. */
#define EC_AMPLE_CONTRAST 24.0

/* Without any bands yet. */
EcContrast ec_contrast_new(const EcScene *scene, guint n_outputs);
void ec_contrast_clear(EcContrast *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcContrast, ec_contrast_clear)

/* Takes band `index`, which has been analysed. Threads may add different bands at once. */
void ec_contrast_add(const EcContrast *self, gsize index, const EcBand *band);

/* In dB, from sample `first` up to `end`. */
double ec_contrast_get(const EcContrast *self, gsize first, gsize end);

/* The same over all of the scene, with the outputs made equally loud at each frequency first. One
 * output that takes all the sound has a high contrast, but a low one by this measure. */
double ec_contrast_get_levelled(const EcContrast *self);

/* The contrast of these filters' outputs. */
EcContrast ec_judge(const EcScene *scene, const EcFilterBank *filters);

/* How far the phases of the first `n_sources` outputs agree, frequency by frequency, as a multiple
 * of what chance gives. Under 2 no filter could part them further. */
double ec_measure_coherence(const EcScene *scene, const EcFilterBank *filters, guint n_sources);

/* For each of the first `n_sources` outputs of `old`, the output of `new` that sounds most like it.
 * No output serves twice. Returns the share of the sound that the pairs agree on, from 0 to 1. */
double ec_match_outputs(const EcScene *scene, const EcFilterBank *old, const EcFilterBank *new,
                        guint n_sources, guint *order);
