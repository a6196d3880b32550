/* An image as a sum of waves, whose phases or amplitudes can be replaced. It wraps round. */
#pragma once

#include <effcode/matrix.h>

typedef struct {
    EffcodeMatrix image; /* without gaps */
    gsize n_kept;        /* columns / 2 + 1: the other frequencies mirror these */
    float *spectrum;     /* [rows][n_kept][re, im], and so are the next two */
    float *turns;        /* what ec_waves_turn() multiplies by */
    float *turned;
    float *amplitudes; /* [rows][n_kept] of the power law; NULL until it is needed */
} EcWaves;

EcWaves ec_waves_new(gsize rows, gsize columns);
void ec_waves_clear(EcWaves *self);

/* Chooses a random turn for each wave. */
void ec_waves_draw_turns(const EcWaves *self, GRand *rand);

/* Takes the turns of the same waves in a finer sampling of the same scene. */
void ec_waves_copy_turns(const EcWaves *self, const EcWaves *finer);

/* Turns the image's phases. Its mean and amplitudes stay. */
void ec_waves_turn(const EcWaves *self);

/* Filters the image so that, if it was white noise of unit variance, it has unit variance and the
 * power 1 / f^exponent. With `flattens`, its own amplitudes are first divided out. The exponent is
 * the same at each call. */
void ec_waves_impose_power_law(EcWaves *self, double exponent, gboolean flattens);
