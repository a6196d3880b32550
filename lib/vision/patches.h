/* Square patches of a feature, each as one row: [size, size, channels].
 *
 * Past its edges a feature counts as mirrored, so a patch may lie anywhere, and be larger than it.
 */
#pragma once

#include <effcode/feature.h>

/* The index within [0, length) that mirrors `index`. The edge sample is repeated. */
static inline gsize ec_reflect(gssize index, gsize length)
{
    if ((gsize)index < length)
        return index;
    const gsize folded = (gsize)(index < 0 ? -1 - index : index) % MAX(2 * length, 1);
    return folded < length ? folded : 2 * length - 1 - folded;
}

/* The patch whose top left entry is at (row, column). */
void ec_cut_patch(float *to, const EffcodeFeature *from, gssize row, gssize column, guint size);

/* Tiles `first` on of effcode_layout_of_tiles(), counted row by row: one for each row of `to`. */
void ec_cut_tiles(EffcodeMatrix to, const EffcodeFeature *from, guint size, guint step,
                  gsize first);

/* A patch from a random place within the feature, for each row of `to`. */
void ec_sample_patches(EffcodeMatrix to, const EffcodeFeature *from, guint size, GRand *rand);

/* Takes each row's own mean off it. */
void ec_remove_means(EffcodeMatrix patches);
