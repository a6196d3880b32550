/* What screening.h measures of a stretch of sound: the level of every block, and the spectra of a
 * few dozen blocks that are spread over it. */
#pragma once

#include <effcode/audio-stream.h>
#include <effcode/matrix64.h>

#include "kernels/signal.h"

#define EC_SURVEY_PICKS 48
#define EC_SURVEY_BINS ((gsize)256) /* to 8 kHz or so, or to half the rate */

typedef struct {
    EffcodeMatrix samples;               /* [n_channels, n]; borrowed */
    gsize block;                         /* frames */
    gsize most_delay;                    /* frames before the first block and after the last */
    EffcodeMatrix levels;                /* [n_channels, n_blocks]: variances */
    double powers[EFFCODE_MAX_CHANNELS]; /* their means; zero for a constant */

    gsize n_picks;
    gsize picks[EC_SURVEY_PICKS]; /* blocks: the loudest of each part */
    EffcodeMatrix spectra;        /* [n_channels * n_picks, bins][re, im], of unit power */
    EffcodeMatrix conjugates;     /* of those */
    EffcodeMatrix colours;        /* [n_channels, bins]: powers, summed over the picks */
    EffcodeMatrix window;
    EffcodeMatrix scratch;
} EcSurvey;

/* How a channel's picks differ in power, with all frequencies made to count alike. */
typedef struct {
    double peak;   /* the loudest over the median */
    double spread; /* the loudest eighth over the quietest, at their inner ends */
} EcSwing;

/* How one channel goes with another. */
typedef struct {
    double coherence; /* squared, and averaged over frequency: 1 / n_picks by chance */
    int delay;        /* frames by which the first follows the second */
    double match;     /* the squared correlation at that delay */
} EcKinship;

/* What is left of a channel once a multiple of some signal is taken off. */
typedef struct {
    double gain;        /* the multiple */
    double share;       /* of the channel's power */
    double white_share; /* the same to 4 kHz or so, with all frequencies made to count alike */
    double structure;   /* how much of that a gain for each pick would remove, from 0 to 1 */
} EcRemainder;

/* Has no picks if the samples are shorter than a block. */
EcSurvey ec_survey_new(EffcodeMatrix samples, guint rate);
void ec_survey_clear(EcSurvey *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EcSurvey, ec_survey_clear)

/* The channels below are not constant. */

EcSwing ec_survey_get_swing(const EcSurvey *self, guint channel);

EcKinship ec_survey_relate(const EcSurvey *self, guint first, guint second);

/* How well the phases of two channels agree, summed over frequency. Unlike the coherence it goes
 * as much by quiet moments as by loud ones, and those are where coding and rounding do harm. */
double ec_survey_agree(const EcSurvey *self, guint first, guint second);

/* Allocates the channels' covariance over the picks, in which a constant one has zeros. */
EffcodeMatrix64 ec_survey_get_covariance(const EcSurvey *self);

/* The signal is the sum of the channels in the mask `origins`, `delay` frames later. */
EcRemainder ec_survey_subtract(const EcSurvey *self, guint channel, guint32 origins, int delay);

/* The remainder's share again, over every block and not only the picks. */
double ec_survey_confirm(const EcSurvey *self, guint channel, guint32 origins, int delay,
                         double gain);
