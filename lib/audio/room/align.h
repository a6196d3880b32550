/* Each bin is separated by itself, so its sources come in any order. This makes the orders agree.
 */
#pragma once

#include "audio/room/bins.h"

/* Most of the spectrum keeps the order that it had. */
void ec_align(EcBins *bins);
