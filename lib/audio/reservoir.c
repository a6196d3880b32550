/* Priority sampling. A tile draws u evenly from (0, 1] and expires log(weight / u) after it came.
 * When there is no room, the tile that would expire first goes. */
#include "audio/reservoir.h"

#include <math.h>

#include "kernels/moments.h"

typedef struct {
    double expiry;
    gsize slot;
} Entry;

struct EcReservoir {
    GRand *rand;
    double now;
    gsize max_tiles;
    gsize n_tiles;       /* the slots in use are the first ones */
    Entry *heap;         /* [n_tiles], the first to expire at the root */
    EffcodeMatrix tiles; /* [n_channels, max_tiles * EC_TILE_WIDTH] */
};

EcReservoir *ec_reservoir_new(gsize n_channels, gsize max_tiles, guint32 seed)
{
    EcReservoir *self = g_new(EcReservoir, 1);
    *self = (EcReservoir){.rand = g_rand_new_with_seed(seed),
                          .max_tiles = max_tiles,
                          .heap = g_new(Entry, max_tiles),
                          /* One tile more keeps the rows out of each other's cache sets. */
                          .tiles = effcode_matrix_new(n_channels, (max_tiles + 1) * EC_TILE_WIDTH)};
    return self;
}

void ec_reservoir_free(EcReservoir *self)
{
    g_rand_free(self->rand);
    g_free(self->heap);
    effcode_matrix_clear(&self->tiles);
    g_free(self);
}

static EffcodeMatrix slot_view(const EcReservoir *self, gsize slot)
{
    return effcode_matrix_columns(self->tiles, slot * EC_TILE_WIDTH, EC_TILE_WIDTH);
}

static void push(EcReservoir *self, Entry entry)
{
    gsize at = self->n_tiles++;

    for (; at > 0 && self->heap[(at - 1) / 2].expiry > entry.expiry; at = (at - 1) / 2)
        self->heap[at] = self->heap[(at - 1) / 2];
    self->heap[at] = entry;
}

/* Returns the slot that this frees. */
static gsize pop(EcReservoir *self)
{
    const gsize slot = self->heap[0].slot;
    const Entry last = self->heap[--self->n_tiles];
    gsize at = 0;

    for (gsize child = 1; child < self->n_tiles; at = child, child = 2 * at + 1) {
        child += self->heap[child + 1].expiry < self->heap[child].expiry;
        if (self->heap[child].expiry >= last.expiry)
            break;
        self->heap[at] = self->heap[child];
    }
    self->heap[at] = last;
    return slot;
}

void ec_reservoir_offer(EcReservoir *self, EffcodeMatrix tile, float weight)
{
    const gboolean full = self->n_tiles == self->max_tiles;
    const double odds = weight / (g_rand_int(self->rand) + 1.0) * 0x1p32;
    if (!(odds > 1))
        return;
    const double expiry = self->now + log(odds);
    if (full && expiry <= self->heap[0].expiry)
        return;

    const gsize slot = full ? pop(self) : self->n_tiles;
    push(self, (Entry){expiry, slot});
    effcode_matrix_copy(slot_view(self, slot), tile);
}

void ec_reservoir_age(EcReservoir *self, double age)
{
    self->now += age;
}

/* Drops the expired tiles, and fills their slots from those past the new end. */
static void drop_expired(EcReservoir *self)
{
    g_autofree gsize *freed = g_new(gsize, self->n_tiles);
    gsize n_freed = 0;

    while (self->n_tiles > 0 && self->heap[0].expiry < self->now)
        freed[n_freed++] = pop(self);
    for (gsize f = 0, e = 0; f < n_freed; f++) {
        if (freed[f] >= self->n_tiles)
            continue;
        while (self->heap[e].slot < self->n_tiles)
            e++;
        effcode_matrix_copy(slot_view(self, freed[f]), slot_view(self, self->heap[e].slot));
        self->heap[e].slot = freed[f];
    }
}

EffcodeMatrix ec_reservoir_get(EcReservoir *self)
{
    drop_expired(self);
    return effcode_matrix_columns(self->tiles, 0, self->n_tiles * EC_TILE_WIDTH);
}
