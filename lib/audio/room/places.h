/* Where talkers are, as the microphones see it. This is what gives a talker their output back after
 * a silence so long that the filters have forgotten them. */
#pragma once

#include "audio/room/bins.h"

/* Allocates [n_sources, frequencies * n_mics][re, im]. A row's squared length is its source's
 * power, as a share of the strongest's. `by_mic` is from ec_bins_get_powers(), on the bins as they
 * are. */
EffcodeMatrix ec_find_places(const EcBins *bins, EffcodeMatrix by_mic);

/* A bit for each source that is not just the echoes of another. */
guint32 ec_find_talkers(EffcodeMatrix found);

gboolean ec_has_place(EffcodeMatrix known, guint output);

/* Sets order[n] to the source for output n. `known` has the places of the outputs so far, zero
 * where there has been none. A source goes to the output that had its place, or else to an empty
 * one. Where places do not tell, the order that was given stays. */
void ec_match_places(EffcodeMatrix known, EffcodeMatrix found, guint *order);

/* Allocates `found` in that order. */
EffcodeMatrix ec_order_places(EffcodeMatrix found, const guint *order);

/* Copies the rows of the talkers, but not over stronger ones. An empty `known` is allocated first.
 */
void ec_remember_places(EffcodeMatrix *known, EffcodeMatrix found);
