/* Inference in the bilinear model on video: it follows the content of each tile as that moves.
 *
 * A tile's x is the sparse code of a canvas, which is larger than the tile by `reach` on each side.
 * Its y holds the weights of cubic interpolation for the shift of that canvas. Each frame finds y
 * with x held, and then x with y held, if the old one no longer serves. Tiles have no effect on
 * each other. */
#pragma once

#include <effcode/feature.h>

#include "sparse/lasso.h"

typedef struct {
    guint size; /* of a tile */
    guint reach;
    gsize n_atoms;
} EcFollowerSize;

typedef struct EcFollower EcFollower;

/* The floats that it keeps for each tile. */
gsize ec_follower_measure_tile(EcFollowerSize size);

EcFollower *ec_follower_new(EcFollowerSize size, gsize n_tiles, EcWorkers *workers);
void ec_follower_free(EcFollower *self);

/* What is left of the frame before, from the most to the least. */
typedef enum {
    EC_PAST_HOLDS,
    EC_PAST_REDRAWN, /* the atoms have changed, and x may still serve */
    EC_PAST_STALE,   /* every x is found again */
    EC_PAST_NONE,    /* the frame does not follow on */
} EcPast;

typedef struct {
    const EffcodeFeature *frame; /* of one channel */
    const EffcodeLasso *lasso;   /* of canvases */
    EffcodeLassoParams solving;
    float hold;
    EcPast past;

    EffcodeMatrix what;  /* [tiles, atoms] */
    EffcodeMatrix where; /* [tiles, (2 reach + 1)^2] */
} EcFollowing;

/* Sums over the tiles. */
typedef struct {
    double signal; /* squares */
    double error;  /* squares, of what x and y leave */
    gsize n_active;
    gsize n_coded; /* tiles whose x is not zero */
    gsize n_held;  /* those of them whose x is that of the frame before */
} EcFollowerTally;

EcFollowerTally ec_follower_push(EcFollower *self, const EcFollowing *job);
