/* Convolution that adds no delay to the filters' lead: non-uniform partitions.
 *
 * The first taps are summed directly. The rest lie on rungs, each a uniform partition with longer
 * blocks than the one before. A long block starts two of its lengths into the filter, so that its
 * input is complete one length before it is heard, and its work is spread over that time. */
#pragma once

#include "audio/partition.h"

/* The taps that are summed directly, and the grid on which the ladder moves, in frames. */
#define EC_LADDER_STEP 64

typedef struct EcLadder EcLadder;

/* A bank as one ladder needs it, with its output so far. */
typedef struct EcLadderBank EcLadderBank;

/* For the `n_taps` taps from the one that looks `lead` ahead. */
EcLadder *ec_ladder_new(guint n_inputs, gsize lead, gsize n_taps);
void ec_ladder_free(EcLadder *self);

/* How many frames before the output it may read. */
gsize ec_ladder_get_reach(const EcLadder *self);

/* This leaves the ladder alone, so it may run beside the functions below. They do not allocate. */
EcLadderBank *ec_ladder_bank_new(const EcLadder *ladder, const EcFilterBank *filters,
                                 EcWorkers *workers);
void ec_ladder_bank_free(EcLadderBank *self);

/* Starts a new signal, at time 0. */
void ec_ladder_restart(EcLadder *self);

/* Moves on to the `n` frames from `time`, which follow the last and lie within one step. */
void ec_ladder_move(EcLadder *self, EcExcerpt input, gint64 time, gsize n);

/* Gives those frames of one output, which last until the next call. A bank may join at any time. */
const float *ec_ladder_make(EcLadder *self, EcLadderBank *bank, guint output);
