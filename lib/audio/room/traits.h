/* What tells the sources of a bin apart: when each is active, and where it is. */
#pragma once

#include "audio/room/bins.h"

/* The traits of one source in neighbouring bins have a large dot product. Those of a bin's sources
 * sum to zero. */
typedef struct {
    EffcodeMatrix rows; /* [n_bins * n_sources, n_timing + n_place] */
    gsize n_timing;     /* each a multiple of EC_ROW_STEP */
    gsize n_place;
} EcTraits;

/* Free `rows` with effcode_matrix_clear(). */
EcTraits ec_traits_new(EcBins *bins);
