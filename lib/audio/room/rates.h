/* Takes a separation's filters between a stream's rate and the fraction of it at which they are
 * learned. A plain matrix is the same at both. */
#pragma once

#include "audio/filter-bank.h"

/* Taps at the lower rate over which raising it smears each one, to either side. */
#define EC_RATE_SMEAR 16

EcFilterBank *ec_lower_rate(const EcFilterBank *filters, guint factor);

/* Above the lower rate's band, the sources share their microphones mics[n] equally. */
EcFilterBank *ec_raise_rate(const EcFilterBank *filters, guint factor, const guint *mics);
