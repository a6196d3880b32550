/* What the parts of refinement share: refine.c goes through the bands, weights.c has the model of
 * the sources, and descent.c moves the filters. */
#pragma once

#include "audio/room/refine.h"

/* Bins between knots. So a longer scene gets longer filters: a sixteenth of its length. */
#define EC_KNOT_SPACING 16

#define EC_FIT_TINY 1e-20F

typedef struct {
    const EcScene *scene;
    const EcRefinement *how;
    EcSpline spline;
    EffcodeMatrix responses;
    EffcodeMatrix refined_responses;
    const EcRefined *result;
    const EcContrast *first_contrast;
    struct EcFit *fits; /* one for each worker, made when it starts */
} EcFitJob;

/* The fit of one band. A pair (n, k) is the leak from output k into output n, in row n * n_outputs
 * + k of each matrix that has pairs. */
typedef struct EcFit {
    const EcFitJob *job;
    EcBand band;
    gsize index;
    gsize n_intervals;
    gsize n_knots;

    EffcodeMatrix recent;     /* [EC_BAND_SLICES, n_frames] */
    EffcodeMatrix weights;    /* [n_outputs * EC_BAND_SLICES, n_frames] */
    EffcodeMatrix curvatures; /* [pairs, EC_BAND_SLICES]: the weighted power of output k */
    EffcodeMatrix shapes;     /* [n_outputs, n_knots]: a knot's part in its slice's power */
    EffcodeMatrix gradients;  /* [pairs, n_knots][re, im], preconditioned */
    EffcodeMatrix directions; /* the same shape */
    EffcodeMatrix moved;      /* the sum of the steps so far */
    EffcodeMatrix leaks;      /* [n_outputs, n_bins][re, im]: what the directions take out */
    EffcodeMatrix scratch;    /* [EC_FIT_SCRATCH_ROWS, n_bins][re, im] */
    EffcodeMatrix points;     /* [2 * n_outputs + pairs, points][re, im] */
    float slopes[EFFCODE_MAX_CHANNELS]; /* each output's last gradient, times its preconditioned */
    float steps[EFFCODE_MAX_CHANNELS];
} EcFit;

enum {
    EC_FIT_SCORE,
    EC_FIT_FRAMES,
    EC_FIT_KNOTS,
    EC_FIT_SCRATCH_ROWS
};

static inline float *ec_fit_curvatures(const EcFit *self, guint n, guint k)
{
    return effcode_matrix_row(self->curvatures, (gsize)n * self->band.n_outputs + k);
}

static inline float *ec_fit_certainty(const EcFit *self, gsize slice, guint n, guint k)
{
    return effcode_matrix_row(self->job->how->certainty, self->index * EC_BAND_SLICES + slice) +
           n * self->band.n_outputs + k;
}

static inline guint ec_fit_mic(const EcRefinement *how, guint output)
{
    return how->mics[output < how->n_sources ? output : 0];
}

/* Sets `recent`, from a band that has been analysed. */
void ec_fit_find_recent_power(const EcFit *self);

/* Sets `weights` and `curvatures`. `floor` is a share of all outputs' level. */
void ec_fit_weigh(const EcFit *self, float floor);

/* Takes a step of conjugate gradients with those weights. Returns the energy that moved. */
float ec_fit_descend(EcFit *self, guint round);
