/* Steers the sound above the band in which live filters are learned.
 *
 * The filters share that sound equally. It is mostly hisses and bursts, which reach down into the
 * top of the band too. So from moment to moment each source gets as much of its microphone's treble
 * as it has of the power just below. */
#pragma once

#include "audio/stage.h"

/* For filters that are learned at the rate divided by `factor`. NULL where there is nothing to
 * steer. At first the sources pass as they are. */
EcStage *ec_treble_new(guint n_sources, guint rate, guint factor);

/* Source n is heard at mics[n]. With NULL the sources pass as they are. */
void ec_treble_set_mics(EcStage *stage, const guint *mics);
