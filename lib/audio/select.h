/* The finishing stage that gives one source in mono: a chosen one, or whoever speaks. */
#pragma once

#include "audio/stage.h"
#include "core/workers.h"

/* `choice` is a source's number or EFFCODE_SELECT_SPEAKING. With `look_ahead` the stage has a
 * delay, and turns to a talker in time for the first syllable. The sources are the first rows of
 * its input, and its hidden rows. */
EcStage *ec_select_new(guint n_sources, guint rate, int choice, gboolean look_ahead,
                       EcWorkers *workers);

/* Fades to another choice. */
void ec_select_choose(EcStage *stage, int choice);
