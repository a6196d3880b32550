/* The last step: a filter that varies with who speaks.
 *
 * Each output is its source plus an error, and since the outputs sum to the microphone, the rest
 * hold that error negated. Take the source, the rest and the error to be Gaussian, of variances s,
 * r and e. Then the source's expected value lies between the output and the share s / (s + r) of
 * the microphone, at e / (e + s r / (s + r)) of the way. So where one talker speaks alone, all the
 * sound becomes theirs, and where both speak well above the error, the outputs pass as they are.
 *
 * Outputs that are far louder than the microphone are mostly error, whatever e is, and go at least
 * as far as that says. */
#pragma once

#include "audio/stage.h"
#include "core/workers.h"

/* Takes `n_inputs` channels: the sources, and perhaps the background. */
EcStage *ec_wiener_new(guint n_sources, guint n_inputs, guint rate, EcWorkers *workers);

/* `errors` is [n_sources, bands of `band_width` Hz]: e, as a share of the recent power. The last
 * band goes on to the top. Without bands the sources pass as they are. */
void ec_wiener_set_errors(EcStage *stage, EffcodeMatrix errors, double band_width);
