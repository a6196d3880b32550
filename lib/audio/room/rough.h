/* A first separation of a scene, for refine.h to finish. */
#pragma once

#include "audio/room/bins.h"
#include "audio/room/scene.h"

/* Separates from nothing, or from `seed` if it is not NULL. The sources then mostly keep its order.
 * Without a seed the bass may be guided: see EcBins. */
EcBins *ec_separate_roughly(const EcScene *scene, guint n_sources, const EcFilterBank *seed,
                            gboolean guides_bass);

/* Whether all of the sources are heard at the same microphone. */
gboolean ec_is_one_mic(const guint *mics, guint n_sources);

/* With spare microphones a bank has one more output than sources: the background. */
static inline guint ec_count_outputs(guint n_sources, guint n_mics)
{
    return n_sources + (n_mics > n_sources);
}

/* A bank whose output n is output order[n] of `sources`, or output n if `order` is NULL, and is
 * heard at mics[n]. Any background is what they leave of their microphone, or silent if they have
 * several. */
EcFilterBank *ec_arrange_outputs(const EcFilterBank *sources, const guint *order,
                                 const guint *mics);
