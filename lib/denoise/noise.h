/* The noise of one plane: how it depends on frequency and on brightness, and its measurement. */
#pragma once

#include "denoise/flow.h"

#define EC_N_BRIGHTNESSES 8

/* Coefficient k of a block in the middle of band b of brightness has spectrum[k] * variances[b]. */
typedef struct {
    float spectrum[EC_N_FREQUENCIES]; /* with a mean of 1 */
    float variances[EC_N_BRIGHTNESSES];
} EcNoise;

EcNoise ec_white_noise(float variance);
gboolean ec_noise_is_white(const EcNoise *self);

/* `brightness` is from 0 to 1. */
float ec_noise_at(const EcNoise *self, float brightness);

/* The brightness of a plane's cells. */
typedef struct {
    EffcodeMatrix cells; /* of the first plane */
    guint halvings_x;    /* from that plane to this */
    guint halvings_y;
} EcBrightness;

/* Fills the variances of an estimate that is the noisy plane itself, and returns their mean. */
float ec_noise_lay_out(const EcNoise *self, EffcodeMatrix variances, EcBrightness brightness);

/* Sums of the powers of blocks that showed little but noise. All zeros is a meter that has seen
 * nothing. */
typedef struct {
    double powers[EC_N_FREQUENCIES];  /* relative to the variance at the block's brightness */
    double squares[EC_N_FREQUENCIES]; /* of those */
    double n_powers[EC_N_FREQUENCIES];
    double variances[EC_N_BRIGHTNESSES];
    double n_variances[EC_N_BRIGHTNESSES];
    double contrast;         /* of the last frame that counted */
    guint n_stale;           /* frames since then */
    gboolean is_from_motion; /* the sums are of differences between frames */
    guint32 n_blocks;        /* looked at so far, which decides where the next lie */
} EcNoiseMeter;

typedef struct {
    EffcodeMatrix plane;
    EcBrightness brightness;
    float ends[2]; /* the least and the most brightness that can be stored */
    /* The frame before, and the motion from `plane` to it. Without them texture cannot be told from
     * correlated noise, and the noise is taken to be white. */
    EffcodeMatrix previous;
    EcFlow flow;
} EcNoiseEvidence;

/* Adds a frame, and updates `noise`. The past keeps `retention` of its weight, or none if the noise
 * has plainly changed. */
void ec_noise_meter_observe(EcNoiseMeter *self, EcNoise *noise, const EcNoiseEvidence *evidence,
                            double retention);
