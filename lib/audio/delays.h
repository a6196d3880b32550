/* When each separated source reaches each microphone, whatever method made the filters.
 *
 * In each frequency bin, the microphones are regressed on all the outputs at once. With the
 * microphones' cross-spectrum R and the filters W that is R W^H (W R W^H)^-1: each source's way to
 * each microphone, free of the others' leakage. Its phase alone, summed over the bins, peaks at the
 * delay of the direct sound. */
#pragma once

#include <effcode/separator.h>

#include "audio/filter-bank.h"

typedef struct EcDelays EcDelays;

/* `memory` is in seconds. */
EcDelays *ec_delays_new(guint n_mics, guint rate, double memory);
void ec_delays_free(EcDelays *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcDelays, ec_delays_free)

/* Takes the last `n_new` columns of `samples`, [n_mics, n], and may read some before them. */
void ec_delays_hear(EcDelays *self, EffcodeMatrix samples, gsize n_new);

/* Fills `seconds`, [n_sources, n_mics], for the first outputs of `filters`, of which output n is
 * heard at microphone heard_at[n]. A delay is found within some 20 ms, and is 0 if nothing
 * shows it. */
void ec_delays_find(EcDelays *self, const EcFilterBank *filters, const guint *heard_at,
                    EffcodeMatrix seconds);
