#include "audio/screening.h"

#include <math.h>

#include "audio/survey.h"
#include "linear/algebra.h"

#define BIT(channel) (1U << (channel))

/* The tests that rest on how sound behaves need a rate for sound, and some blocks of it. */
#define LEAST_RATE 4000
#define LEAST_PICKS 6

/* Noise of any colour swings by under 2, and a second of speech or music by over 3. */
#define LIVELY_SWING 3.0

/* Noise stays under 1.3 times the coherence that chance gives. */
#define RELATED 2.0

/* Noise 40 dB under the loudest channel is called dead, and goes on being so up to 10 dB under. */
#define FAINT 1e-4
#define STILL_FAINT 0.1

/* A remainder 50 dB down is rounding. */
#define EXACT 1e-5

/* A coder's error is 10 dB down or more once all frequencies count alike, where microphones in a
 * room differ by over -4 dB. A gain for each moment removes a few per cent of that error, but much
 * of what sets two channels of a mix without delay apart. A finding that stands gets more room. */
#define LEAST_MATCH 0.8
#define CODED_SHARE 0.125
#define CODED_STRUCTURE 0.07
#define BENEFIT_OF_DOUBT 1.5

/* What the picks leave may grow this much over all blocks, the quiet ones included. */
#define UNPICKED_GROWTH 10.0

/* The first of two copies is kept, unless it goes this much worse with the other channels. Less
 * will do where the choice cannot change the microphones' order. */
#define LESS_FAITHFUL 0.995
#define LESS_FAITHFUL_NEIGHBOUR 0.9999

/* Keeps the covariance invertible: -60 dB. */
#define LOADING 1e-6

/* A channel is out when it is 40 dB further under its mean than another that sounds, at most 10 dB
 * under its own. Half a second of that on end is a break. */
#define OUT 1e-4
#define SOUNDING 0.1
#define LEAST_BREAK 0.5 /* s */

typedef struct {
    EcScreener *screener; /* whose `found` is still that of the stretch before */
    EcSurvey survey;
    EcScreening found;
    gboolean is_sound;      /* as opposed to a few samples, or those of an electrode */
    guint32 lively;         /* channels in which anything happens */
    guint32 busy;           /* and for long enough that any microphone would show it */
    gboolean allows_coding; /* the search has moved on from exact matches */
    gboolean is_proof;      /* there is enough lively sound for a difference to be remembered */
    EcKinship kinships[EFFCODE_MAX_CHANNELS][EFFCODE_MAX_CHANNELS];
} Trial;

static void leave_out(EcScreening *found, guint channel, EcChannelKind kind, guint32 origins)
{
    found->usable &= ~BIT(channel);
    found->kinds[channel] = kind;
    found->origins[channel] = origins;
}

static void find_constants(Trial *self)
{
    EC_EACH_CHANNEL (channel, self->found.usable) {
        if (self->survey.powers[channel] == 0)
            leave_out(&self->found, channel, EC_CHANNEL_DEAD, 0);
    }
}

static void measure(Trial *self)
{
    self->is_sound = self->screener->rate >= LEAST_RATE && self->survey.n_picks >= LEAST_PICKS;
    EC_EACH_CHANNEL (channel, self->found.usable) {
        const EcSwing swing = ec_survey_get_swing(&self->survey, channel);
        if (self->is_sound && fmax(swing.peak, swing.spread) > LIVELY_SWING)
            self->lively |= BIT(channel);
        if (self->is_sound && swing.spread > LIVELY_SWING)
            self->busy |= BIT(channel);
    }
    self->is_proof = self->busy != 0 && self->survey.n_picks == EC_SURVEY_PICKS;
}

/* The first of the two follows the second by the delay. */
static EcKinship relate(Trial *self, guint first, guint second)
{
    EcKinship *kinship = &self->kinships[first][second];
    if (kinship->coherence == 0) {
        *kinship = self->kinships[second][first] = ec_survey_relate(&self->survey, first, second);
        self->kinships[second][first].delay *= -1;
    }
    return *kinship;
}

/* Copies and mixdowns */

static gboolean is_made_from(const Trial *self, guint channel, guint32 origins, int delay)
{
    const EcRemainder left = ec_survey_subtract(&self->survey, channel, origins, delay);
    const double room = self->screener->found.origins[channel] == origins ? BENEFIT_OF_DOUBT : 1;
    const gboolean is_coded = self->allows_coding &&
                              ec_count_channels(self->found.usable) > self->screener->n_needed &&
                              left.white_share < room * CODED_SHARE &&
                              left.structure < room * (CODED_STRUCTURE + left.white_share);

    return (left.share < EXACT || is_coded) &&
           ec_survey_confirm(&self->survey, channel, origins, delay, left.gain) <
               (is_coded ? UNPICKED_GROWTH * left.share : 0) + EXACT;
}

/* The choice is made once, when there is enough sound to make it on. */
static gboolean is_the_copy(Trial *self, guint first, guint second)
{
    const guint32 *origins = self->screener->found.origins;
    if (self->screener->has_proof &&
        (origins[first] == BIT(second) || origins[second] == BIT(first)))
        return origins[first] == BIT(second);
    if (relate(self, first, second).delay != 0 || !self->is_proof)
        return relate(self, first, second).delay > 0;

    const guint32 between = self->found.usable & (BIT(second) - 2 * BIT(first));
    const double margin = between != 0 ? LESS_FAITHFUL : LESS_FAITHFUL_NEIGHBOUR;
    double lead = 0;
    EC_EACH_CHANNEL (other, self->found.usable & ~BIT(first) & ~BIT(second))
        lead += ec_survey_agree(&self->survey, first, other) -
                margin * ec_survey_agree(&self->survey, second, other);
    return lead < 0;
}

static gboolean find_copy(Trial *self, guint first, guint second)
{
    if (relate(self, first, second).match < LEAST_MATCH)
        return FALSE;
    const guint copy = is_the_copy(self, first, second) ? first : second;
    const guint original = first + second - copy;
    if (!is_made_from(self, copy, BIT(original), relate(self, copy, original).delay))
        return FALSE;
    leave_out(&self->found, copy, EC_CHANNEL_COPY, BIT(original));
    return TRUE;
}

static void find_copies(Trial *self)
{
    guint32 *apart = self->screener->apart;
    for (guint second = 1; second < self->screener->n_channels; second++) {
        for (guint first = 0; first < second; first++) {
            const guint32 pair = BIT(first) | BIT(second);
            if ((self->found.usable & pair) == pair && !(apart[first] & BIT(second)) &&
                !find_copy(self, first, second) && self->is_proof && self->allows_coding)
                apart[first] |= BIT(second);
        }
    }
}

/* The other channels that weigh at least half as much as any in this one's regression on them. */
static guint32 guess_origins(EffcodeMatrix64 precision, guint channel, guint32 others)
{
    double most = 0;
    guint32 origins = 0;
    EC_EACH_CHANNEL (other, others)
        most = fmax(most, -EC_AT(precision, channel, other));
    EC_EACH_CHANNEL (other, others)
        origins |= -EC_AT(precision, channel, other) > most / 2 ? BIT(other) : 0;
    return origins;
}

static gboolean find_mixdown(Trial *self, EffcodeMatrix64 covariance, guint channel,
                             guint32 origins)
{
    double cross = 0;
    double power = 0;
    EC_EACH_CHANNEL (origin, origins) {
        cross += EC_AT(covariance, channel, origin);
        for (guint other = 0; other < covariance.columns; other++)
            power += origins & BIT(other) ? EC_AT(covariance, origin, other) : 0;
    }
    if (ec_count_channels(origins) < 2 ||
        !(cross > sqrt(LEAST_MATCH * power * EC_AT(covariance, channel, channel))) ||
        !is_made_from(self, channel, origins, 0))
        return FALSE;
    leave_out(&self->found, channel, EC_CHANNEL_MIXDOWN, origins);
    return TRUE;
}

/* Each term of a mixdown is a combination of the rest too, but with weights of both signs. */
static void find_mixdowns(Trial *self)
{
    const guint32 suspects = self->found.usable & ~self->screener->unmixed;
    if (suspects == 0 || ec_count_channels(self->found.usable) < 3)
        return;

    g_auto(EffcodeMatrix64) covariance = ec_survey_get_covariance(&self->survey);
    for (guint i = 0; i < covariance.rows * covariance.rows; i++) {
        const guint row = i / covariance.rows;
        const guint column = i % covariance.rows;
        if ((BIT(row) | BIT(column)) & ~self->found.usable)
            EC_AT(covariance, row, column) = row == column;
        else if (row == column)
            EC_AT(covariance, row, column) *= 1 + LOADING;
    }
    g_auto(EffcodeMatrix64) precision = ec_inverse(covariance);
    EC_EACH_CHANNEL (channel, suspects) {
        /* With more microphones than sources and no delay, the regression says nothing. */
        const guint32 others = self->found.usable & ~BIT(channel);
        const guint32 guess = guess_origins(precision, channel, others);
        if (!find_mixdown(self, covariance, channel, guess) &&
            (guess == others || !find_mixdown(self, covariance, channel, others)) &&
            self->is_proof && self->allows_coding)
            self->screener->unmixed |= BIT(channel);
    }
}

/* Noise and breaks */

static gboolean is_related(Trial *self, guint channel)
{
    EC_EACH_CHANNEL (other, self->found.usable & ~BIT(channel)) {
        if (relate(self, channel, other).coherence > RELATED / (double)self->survey.n_picks)
            return TRUE;
    }
    return FALSE;
}

/* Unless another channel is busy, noise cannot be told from a microphone in a quiet room. */
static void find_noise(Trial *self)
{
    const double *powers = self->survey.powers;
    const EcScreening *before = &self->screener->found;
    double loudest = 0;
    EC_EACH_CHANNEL (channel, self->lively)
        loudest = fmax(loudest, powers[channel]);

    EC_EACH_CHANNEL (channel, self->found.usable & ~self->lively) {
        const EcChannelKind was = before->kinds[channel];
        const gboolean was_noise = was == EC_CHANNEL_DEAD || was == EC_CHANNEL_NOISE;
        if ((self->busy == 0 && !was_noise) || is_related(self, channel))
            continue;
        const double faint = was == EC_CHANNEL_DEAD ? STILL_FAINT : FAINT;
        const EcChannelKind kind =
            powers[channel] < faint * loudest ? EC_CHANNEL_DEAD : EC_CHANNEL_NOISE;
        leave_out(&self->found, channel, self->busy != 0 ? kind : was, 0);
    }
}

/* In a lull, rounding and coding may be all that a copy holds. */
static void keep_derived(Trial *self)
{
    const EcScreening *before = &self->screener->found;
    EC_EACH_CHANNEL (channel, ec_all_channels(self->screener->n_channels)) {
        const guint32 origins = before->origins[channel];
        if (origins != 0 && (origins & ~self->found.usable) == 0)
            leave_out(&self->found, channel, before->kinds[channel], origins);
    }
}

static double get_level(const Trial *self, guint channel, gsize block)
{
    return effcode_matrix_row(self->survey.levels, channel)[block] / self->survey.powers[channel];
}

static void find_breaks(const Trial *self, gint64 time)
{
    const EcSurvey *survey = &self->survey;
    gsize n_out[EFFCODE_MAX_CHANNELS] = {0}; /* frames on end */
    for (gsize block = 0; block < survey->levels.columns; block++) {
        double most = 0;
        EC_EACH_CHANNEL (channel, self->found.usable)
            most = fmax(most, get_level(self, channel, block));
        EC_EACH_CHANNEL (channel, most > SOUNDING ? self->found.usable : 0) {
            const gboolean is_out = get_level(self, channel, block) < OUT * most;
            n_out[channel] = is_out ? n_out[channel] + survey->block : 0;
            if ((double)n_out[channel] > LEAST_BREAK * self->screener->rate)
                self->screener->broken_until[channel] =
                    time + (gint64)((block + 1) * survey->block);
        }
    }
}

/* A channel that has come alive keeps its old name until it is taken back. */
static void spare_the_broken(Trial *self, gint64 end, gint64 since)
{
    EcScreener *screener = self->screener;
    guint32 broken = 0;
    EC_EACH_CHANNEL (channel, ec_all_channels(screener->n_channels)) {
        if (self->found.usable & BIT(channel))
            broken |= screener->broken_until[channel] > since ? BIT(channel) : 0;
        else if (self->found.origins[channel] == 0 && self->is_proof)
            screener->broken_until[channel] = end;
    }
    if (ec_count_channels(self->found.usable & ~broken) < screener->n_wanted)
        return;
    EC_EACH_CHANNEL (channel, broken) {
        const EcChannelKind was = screener->found.kinds[channel];
        leave_out(&self->found, channel,
                  was == EC_CHANNEL_DEAD || was == EC_CHANNEL_NOISE ? was : EC_CHANNEL_BROKEN, 0);
    }
}

/* The screener */

EcScreener ec_screener_new(guint n_channels, guint n_needed, guint n_wanted, guint rate)
{
    EcScreener self = {rate, n_channels, n_needed, n_wanted,
                       .found.usable = ec_all_channels(n_channels)};
    for (guint channel = 0; channel < n_channels; channel++)
        self.broken_until[channel] = G_MININT64;
    return self;
}

void ec_screener_assume(EcScreener *self, const EcScreening *found)
{
    self->found = *found;
    self->has_proof = TRUE;
    self->unmixed = found->usable;
    EC_EACH_CHANNEL (channel, found->usable)
        self->apart[channel] = found->usable;
}

void ec_screener_update(EcScreener *self, EffcodeMatrix samples, gint64 time, gint64 since)
{
    g_auto(EcSurvey) survey = ec_survey_new(samples, self->rate);
    Trial trial = {self, survey, .found.usable = ec_all_channels(self->n_channels)};

    find_constants(&trial);
    if (trial.found.usable == 0)
        return;
    measure(&trial);
    if (trial.busy == 0)
        keep_derived(&trial);
    find_copies(&trial);
    find_mixdowns(&trial);
    if (trial.is_sound) {
        /* A mixdown that one microphone dominates would pass for a coded copy, so it went first. */
        trial.allows_coding = TRUE;
        find_copies(&trial);
        find_mixdowns(&trial);
        find_noise(&trial);
        find_breaks(&trial, time);
    }
    spare_the_broken(&trial, time + (gint64)samples.columns, since);
    if (trial.found.usable == 0)
        return;
    self->found = trial.found;
    self->has_heard = TRUE;
    self->has_proof |= trial.is_proof;
}

EcScreening ec_screen(EffcodeMatrix samples, guint rate)
{
    EcScreener screener = ec_screener_new(samples.rows, 2, 2, rate);
    ec_screener_update(&screener, samples, 0, G_MAXINT64);
    return screener.found;
}
