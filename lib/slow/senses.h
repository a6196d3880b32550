/* From a frame or a block of samples to the input of a network, and to lessons for it. */
#pragma once

#include "slow/trainer.h"

typedef struct {
    const EcNetwork *network;
    const EffcodeSlowParams *params;
    GRand *rand;
    EffcodeFeature *last;  /* the frame before, if it was learned from and this one follows on */
    EffcodeMatrix history; /* samples: those that the next window reaches back to */
    gsize n_heard;         /* samples since the signal broke, before the last block */
    gsize n_in_block;
    gsize n_taught; /* frames */
} EcSenses;

/* Both must outlive it. */
EcSenses ec_senses_new(const EcNetwork *network, const EffcodeSlowParams *params);
void ec_senses_clear(EcSenses *self);

/* The pooling that suits this feature. */
EffcodePooling ec_choose_pooling(const EffcodeSlowParams *params, const EffcodeFeature *input);

/* Forgets the past: what comes next does not follow on from it. */
void ec_senses_break(EcSenses *self);

/* Returns the input of the first stage. */
EffcodeFeature *ec_senses_read(EcSenses *self, const EffcodeFeature *input);

/* Adds what there is to learn from the frame that was just read, which gave `seen`. */
void ec_senses_teach(EcSenses *self, EcLesson *lesson, const EffcodeFrame *frame,
                     const EffcodeFeature *input, const EffcodeFeature *seen, double seconds);

/* Instead of that, for a frame that is not learned from. */
void ec_senses_skip(EcSenses *self);
