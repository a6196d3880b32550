/* How much sound of its own each output of a separation has.
 *
 * An output that holds no talker holds noise, which is steady, and what leaks and echoes from the
 * talkers, which follows them. Either way its power can be foretold from theirs. A talker's cannot.
 */
#pragma once

#include "audio/room/bins.h"

/* Steps before a frame, and after it, that foretelling it relies on. */
#define EC_NOVELTY_PAST 5
#define EC_NOVELTY_FUTURE 2

/* Takes the outputs one by one, each time the one that those before it foretell worst. Gives
 * novelties[n], in nats, for the nth. Only `frames`, a rising array of gsize, are judged. */
void ec_measure_novelty(EcBins *bins, const GArray *frames, double *novelties);
