/* The solvers, on problems that are given as slopes and a Gram table. */
#pragma once

#include <effcode/lasso.h>

#include "kernels/descent.h"

/* A code that is not zero. */
typedef struct {
    guint32 place; /* age * width + atom */
    float value;
} EcCode;

/* Sums over many tiles or vectors. */
typedef struct {
    double signal;    /* squares */
    double error;     /* squares */
    double magnitude; /* of the codes */
    gsize n_active;
} EcTally;

EcTally ec_add_tallies(const EcTally *tallies, gsize n);

typedef struct {
    EffcodeSolver solver;
    float lambda;
    float tolerance;     /* as a share of lambda */
    float relaxation;    /* of the fast solver's steps, from 1 to below 2 */
    float telling_share; /* of the fast solver, as in EcDescent */
    guint most_steps;    /* for each problem */
} EcEffort;

typedef struct {
    gint16 *slopes;  /* [gram.n]: each atom's correlation with the residual */
    float lambda;    /* its own, at least that of the effort */
    float tolerance; /* the same, at most that of the effort */
    float unit;      /* from ec_choose_unit() */
    float energy;    /* at the start, if the effort has a telling share */
    const EcCode *codes;
    gsize n_codes;
    float peak;            /* afterwards: about the largest slope, or more */
    gboolean is_cut_short; /* afterwards: it ran out of steps, range or precision */
} EcProblem;

/* The unit for slopes of up to `peak`, which leaves them room to grow. */
float ec_choose_unit(float peak, float lambda);

/* Problems are made when their turn comes, while they can stay in the cache. */
typedef struct {
    /* Returns FALSE if there is nothing to solve. */
    gboolean (*pose)(gpointer job, gsize item, EcProblem *problem);
    /* The codes are in order of place, and last until it returns. */
    void (*accept)(gpointer job, gsize item, const EcProblem *solved);
    gpointer job;
    gsize n_items;
} EcProblems;

/* Scratch space for one thread, for up to `n` codes in a problem. */
typedef struct EcInference EcInference;

EcInference *ec_inference_new(gsize n);
void ec_inference_free(EcInference *self);

/* No problem has any effect on another. */
void ec_inference_run(EcInference *self, const EcGram *gram, const EcEffort *effort,
                      const EcProblems *problems);
