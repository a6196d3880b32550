/* Kernels that improve sparse codes. They keep each code's slope, the correlation of its atom with
 * the residual, in 16 bits, and after a step on one code take its row of the Gram table off them.
 */
#pragma once

#include "kernels/cpu.h"

/* What stands for 1 in a Gram table. */
#define EC_GRAM_ONE 32768.0F

/* Slopes are told apart in steps of this. The bits below say where they are. */
#define EC_SLOPE_GRAIN 16

/* Problems that descend() takes side by side, so that none waits for its own last step. */
#define EC_DESCENTS 8

typedef struct {
    const gint16 *table;
    const guint32 *rows;   /* [n]: where each code's row starts in the table */
    const float *inverses; /* [n]: 1 over its diagonal element */
    gsize n;               /* a multiple of EcFixedKernels.panel */
} EcGram;

/* All of it is in the unit of its slopes. */
typedef struct {
    float *codes;   /* [n] */
    gint16 *slopes; /* [n], less `penalty` times the sign of the code */
    /* [n]: `penalty` if the code is not zero, plus the number of its vector modulo the grain. So
     * |slope| + bonus is `penalty` plus the steepest descent of the energy along that code. */
    gint16 *bonuses;

    gint16 penalty; /* a multiple of the grain */
    gint16 enough;  /* it ends when no |slope| + bonus is above this; at least the grain */
    gint steps_left;
    /* It does not end yet if the energy fell by more than this share on the way from twice the
     * tolerance, which is `enough` less `penalty`. The tolerance is then halved. 0 is never. */
    float telling_share;
    float energy; /* at the start, for that */

    /* For the kernel. At the start `row` is any, and the rest are zero. */
    const gint16 *row;
    gint16 change;

    gboolean has_more_to_gain; /* at the end: the grain was too coarse to go on */
    float gain;                /* of energy, since the tolerance was halved */
    gint16 steepest;           /* the largest |slope| + bonus; it also ends if that saturates */

} EcDescent;

typedef enum {
    EC_NEURON_SOFT,   /* u' = slope + code - u, and the code is u shrunk by the threshold */
    EC_NEURON_HARD,   /* the same, and it is u where that is above the threshold */
    EC_NEURON_CAUCHY, /* u' = slope - 2 threshold v / (1 + v^2), v = u / width; the code is u */
} EcNeuron;

typedef struct {
    EcNeuron neuron;
    float threshold;
    float width;
    float rate;      /* the length of a step in time */
    float tolerance; /* a code follows its neuron when they differ by more than this */
} EcDynamics;

typedef struct {
    /* Greedy coordinate descent, with each step on an active code `relaxation` times as long as the
     * best. It returns
     * when any of up to EC_DESCENTS problems are done: bit p is set if problem p is. */
    guint (*descend)(const EcGram *gram, EcDescent *const *problems, gsize n_problems,
                     float relaxation);
    /* One step in time of the neurons' `potentials`, [n], for a problem without a penalty. Returns
     * the largest |u'|. */
    float (*relax)(const EcGram *gram, const EcDescent *problem, float *potentials,
                   const EcDynamics *dynamics);
} EcDescentKernels;

EC_DECLARE_KERNELS(EcDescentKernels, ec_descent_kernels)
