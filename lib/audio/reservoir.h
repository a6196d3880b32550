/* A random sample of bounded size from a stream of tiles, which leans to the weighty and the
 * recent.
 *
 * A tile of weight w and age a is held with probability min(1, c w exp(-a)), where c is the most,
 * up to 1, that leaves room. Ages are in units of the memory. */
#pragma once

#include <effcode/matrix.h>

typedef struct EcReservoir EcReservoir;

EcReservoir *ec_reservoir_new(gsize n_channels, gsize max_tiles, guint32 seed);
void ec_reservoir_free(EcReservoir *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcReservoir, ec_reservoir_free)

/* `tile` is [n_channels, EC_TILE_WIDTH]. */
void ec_reservoir_offer(EcReservoir *self, EffcodeMatrix tile, float weight);

void ec_reservoir_age(EcReservoir *self, double age);

/* A view of the tiles held, [n_channels, n_tiles * EC_TILE_WIDTH], in no order. */
EffcodeMatrix ec_reservoir_get(EcReservoir *self);
