/* What AMUSE, SOBI and ICA remember of a stream. Its size is fixed, and it fades with the stream's
 * memory while there is sound.
 *
 * A mix without delay commutes with any filter or transform that treats the channels alike, so the
 * evidence is kept in whichever form tells the sources apart best. */
#pragma once

#include <effcode/covariance.h>
#include <effcode/separator.h>
#include <effcode/whitening.h>

#include "audio/gate.h"
#include "audio/lesson.h"
#include "audio/reservoir.h"

typedef struct {
    /* Of the microphones, by PCA, down to the dimensions that the methods work in. */
    EffcodeWhitening whitening;
    EffcodeCovariance *covariance;
    /* For AMUSE and SOBI: lagged covariances of the signal as it is, and then, unless the user
     * chose the lags, of its differences. The first suit tones and noisy microphones, the second
     * speech and music, whose spectra they flatten so that chance correlates the sources less. */
    EffcodeCovariance *views[2];
    gsize n_views;
    gsize n_lags; /* in each view */
    /* Tiles of short-time spectra, each one frame by a few bins, the louder the likelier. In most
     * of them some source is all but absent. Empty for SOBI on the user's own lags. */
    EcReservoir *spectra;
    EcReservoir *waveforms; /* tiles of plain samples, for ICA */

    /* The rest is for gathering it. */
    EcGate gate;
    double memory; /* frames */
    gsize n_dimensions;
    gsize difference_lag;
    gboolean keeps_spectra;
    EffcodeMatrix window; /* [1, frame] */
} EcEvidence;

/* `params` is as for ec_instant_new(). */
EcEvidence *ec_evidence_new(const EffcodeSeparatorParams *params, guint rate);
void ec_evidence_free(EcEvidence *self);

/* Takes in the lesson's new columns. Returns whether they held sound. */
gboolean ec_evidence_gather(EcEvidence *self, const EcLesson *lesson);
