/* Codes tiles frame by frame, with atoms that are convolved in time.
 *
 * The code of frame t adds slice s of its atom to frame t + s. It is open to revision for the
 * codebook's `n_open` frames, and is then final. Tiles have no effect on each other. */
#pragma once

#include <effcode/feature.h>

#include "core/workers.h"
#include "sparse/codebook.h"
#include "sparse/inference.h"

typedef struct EcCoder EcCoder;

/* The open frames past which codes get little better, for atoms of `n_frames`. */
guint ec_choose_open_frames(guint n_frames);

/* Bytes that a coder keeps for each tile, about. */
gsize ec_coder_measure_tile(const EcCodebook *like);

/* Any codebook of the size of `like` may serve each frame. */
EcCoder *ec_coder_new(const EcCodebook *like, gsize n_tiles, EcWorkers *workers);
void ec_coder_free(EcCoder *self);

/* Takes the next frame, in tiles of size x size entries. Fewer than `n_open` may be pending. */
void ec_coder_push(EcCoder *self, const EcCodebook *codebook, const EcEffort *effort,
                   const EffcodeFeature *frame, guint size);

/* Frames that were pushed, and not pulled. */
guint ec_coder_count_pending(const EcCoder *self);

/* Gives the oldest pending frame's `codes`, [n_tiles, n_atoms], and what all codes leave of it,
 * [n_tiles, n_pixels], unless the data of `residuals` is NULL. If fewer than `n_open` frames are
 * pending, the signal has ended: nothing more may be pushed before a reset. */
EcTally ec_coder_pull(EcCoder *self, const EcCodebook *codebook, EffcodeMatrix codes,
                      EffcodeMatrix residuals);

/* Forgets the signal. */
void ec_coder_reset(EcCoder *self);
