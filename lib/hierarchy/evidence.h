/* What the coefficients of each tile say about their scales: rows of evidence, as in
 * kernels/scales.h, averaged over the tile's neighbours and its recent past. */
#pragma once

#include <effcode/feature.h>

#include "core/workers.h"

typedef struct {
    const EffcodeFeature *input;
    float pool;           /* the weight of the tile next door; that of a corner is its square */
    EffcodeMatrix recent; /* [tiles, 2 width], or empty if each tile stands alone */
} EcTileEvidence;

/* Half the floats in a row of evidence. */
gsize ec_tile_evidence_get_width(gsize n_channels);

/* Takes the next frame, which must last while it is gathered from. It weighs `fading` against the
 * past, which at 1 is not read. */
void ec_tile_evidence_advance(EcTileEvidence *self, const EffcodeFeature *input, float fading,
                              EcWorkers *workers);

/* Fills a row for one tile. If next to nothing is there, it gives zeros and returns FALSE. */
gboolean ec_tile_evidence_gather(const EcTileEvidence *self, gsize tile, float *row);
