/* A stage that keeps the output under a ceiling, with no delay. One gain serves all the channels.
 * It falls at once and recovers in some 50 ms, and under the ceiling it is exactly 1. */
#pragma once

#include "audio/stage.h"

/* With `ducks`, what is far over the ceiling is taken well under it. That suits a gain which was
 * learned from something much quieter, and would else hold the output at the ceiling. */
EcStage *ec_limiter_new(guint n_channels, guint rate, float ceiling, gboolean ducks);
