/* Codes tiles frame by frame, with atoms that are convolved in time.
 *
 * The code of frame t adds slice s of its atom to frame t + s. It is open to revision over the ages
 * of the codebook's window, and is then final. Tiles have no effect on each other. */
#pragma once

#include <effcode/feature.h>

#include "core/workers.h"
#include "sparse/codebook.h"
#include "sparse/inference.h"

typedef struct EcCoder EcCoder;

/* Any codebook of the shape and window of `like` may serve each frame. */
EcCoder *ec_coder_new(const EcCodebook *like, gsize n_tiles, EcWorkers *workers);
void ec_coder_free(EcCoder *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcCoder, ec_coder_free)

/* Takes the next frame, in tiles of size x size entries. At most last_age frames may be pending. */
void ec_coder_push(EcCoder *self, const EcCodebook *codebook, const EcEffort *effort,
                   const EffcodeFeature *frame, guint size);

/* Frames that were pushed, and not pulled. */
guint ec_coder_count_pending(const EcCoder *self);

/* Gives the oldest pending frame's `codes`, [n_tiles, n_atoms], and what all codes leave of it,
 * [n_tiles, n_pixels], unless the data of `residuals` is NULL. If no more than last_age frames are
 * pending, the signal ends: nothing more may be pushed before a reset. */
EcTally ec_coder_pull(EcCoder *self, const EcCodebook *codebook, const EcEffort *effort,
                      EffcodeMatrix codes, EffcodeMatrix residuals);

/* Forgets the signal. */
void ec_coder_reset(EcCoder *self);
