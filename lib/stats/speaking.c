#include "stats/speaking.h"

#include <math.h>

#include "core/subnormals.h"
#include "stats/bands.h"

/* Ratios of power that a channel's own sound must pass. */
#define OVER_NOISE 4.0F   /* +6 dB over its noise floor */
#define OF_TOTAL 0.6F     /* most of what is in the channel */
#define OF_OTHERS 0.01F   /* -20 dB from what another channel has just had */
#define OF_LOUDEST 0.001F /* -30 dB from its own loudest */

#define HOPS_PER_WINDOW 4

/* Seconds. */
#define SMOOTHING 0.025     /* a time constant; with the window, about a syllable */
#define ONSET 0.03          /* of speech without a break, which starts a turn */
#define LOUDEST_MEMORY 10.0 /* a time constant */
#define SETTLING 0.1        /* after digital silence, until the smoothed level is the noise's */

/* The noise is the least total in the last few stretches of sound: nobody talks so long without a
 * breath or a stop. */
#define N_STRETCHES 4
#define STRETCH 0.75 /* s */

typedef struct {
    float own;
    float total;
    float lately; /* the total, over an echo's duration */
    float loudest;
    float least[N_STRETCHES]; /* a ring */
    guint64 n_sounding;       /* hops that count in those */
    double sounded;           /* seconds since digital silence */
    double spoken;            /* seconds of speech without a break */
    double turn_left;         /* seconds until a pause ends its turn */
} Voice;

struct EcSpeaking {
    EcBands *bands;
    gsize hop;   /* frames */
    double step; /* the same in seconds */
    guint32 in_turn;
    Voice voices[];
};

gboolean ec_is_speech(EcSpeechEvidence evidence)
{
    const float own = evidence.own;
    return own > OVER_NOISE * evidence.noise && own > OF_LOUDEST * evidence.loudest &&
           own >= OF_TOTAL * evidence.total && own >= OF_OTHERS * evidence.others;
}

EcSpeaking *ec_speaking_new(guint rate, guint n_channels)
{
    EcSpeaking *self = g_malloc0(sizeof *self + n_channels * sizeof(Voice));
    self->bands = ec_bands_new(rate, n_channels);
    self->hop = self->bands->window_size / HOPS_PER_WINDOW;
    self->step = (double)self->hop / rate;
    for (guint channel = 0; channel < n_channels; channel++) {
        for (guint i = 0; i < N_STRETCHES; i++)
            self->voices[channel].least[i] = INFINITY;
    }
    return self;
}

void ec_speaking_free(EcSpeaking *self)
{
    ec_bands_free(self->bands);
    g_free(self);
}

/* Digital silence says nothing of the noise. */
static void track_noise(const EcSpeaking *self, Voice *voice, gboolean sounds)
{
    const guint64 n_hops = (guint64)ceil(STRETCH / self->step);
    float *least = &voice->least[voice->n_sounding / n_hops % N_STRETCHES];
    voice->sounded = sounds ? voice->sounded + self->step : 0;
    if (voice->sounded >= SETTLING)
        *least = voice->n_sounding++ % n_hops == 0 ? voice->total : fminf(*least, voice->total);
}

static void track_levels(EcSpeaking *self)
{
    const float quick = (float)-expm1(-self->step / SMOOTHING);
    const float slow = (float)-expm1(-self->step / (EC_ECHO_DURATION / 2));
    const float kept = (float)exp(-self->step / LOUDEST_MEMORY);
    for (guint channel = 0; channel < self->bands->n_channels; channel++) {
        Voice *voice = &self->voices[channel];
        const float total = ec_bands_get_level(self->bands, channel, EC_VOICE_TOTAL);
        voice->own += quick * (ec_bands_get_level(self->bands, channel, EC_VOICE_OWN) - voice->own);
        voice->total += quick * (total - voice->total);
        voice->lately += slow * (total - voice->lately);
        voice->loudest = fmaxf(kept * voice->loudest, fminf(voice->own, voice->lately));
        track_noise(self, voice, total > 0);
    }
}

static gboolean is_in_turn(EcSpeaking *self, guint channel)
{
    Voice *voice = &self->voices[channel];
    EcSpeechEvidence evidence = {voice->own, voice->total, INFINITY, voice->loudest, 0};
    for (guint i = 0; i < N_STRETCHES; i++)
        evidence.noise = fminf(evidence.noise, voice->least[i]);
    for (guint other = 0; other < self->bands->n_channels; other++) {
        if (other != channel)
            evidence.others = fmaxf(evidence.others, self->voices[other].lately);
    }
    voice->spoken = ec_is_speech(evidence) ? voice->spoken + self->step : 0;
    voice->turn_left = voice->spoken >= ONSET ? EC_LONGEST_PAUSE : voice->turn_left - self->step;
    return voice->turn_left > 0;
}

static void judge_frame(EcSpeaking *self)
{
    const EcFloatMode mode = ec_flush_subnormals();
    ec_bands_analyse(self->bands, self->hop);
    ec_bands_advance(self->bands, self->hop);
    track_levels(self);
    self->in_turn = 0;
    for (guint channel = 0; channel < self->bands->n_channels; channel++)
        self->in_turn |= (guint32)is_in_turn(self, channel) << channel;
    ec_float_mode_set(mode);
}

guint32 ec_speaking_feed(EcSpeaking *self, EffcodeMatrix frames)
{
    EcBands *bands = self->bands;
    guint32 in_turn = 0;
    for (gsize t = 0; t < frames.columns;) {
        const gsize n = MIN(frames.columns - t, bands->window_size - bands->n_recent);
        effcode_matrix_copy(effcode_matrix_columns(bands->recent, bands->n_recent, n),
                            effcode_matrix_columns(frames, t, n));
        bands->n_recent += n;
        t += n;
        in_turn |= self->in_turn;
        if (bands->n_recent == bands->window_size)
            judge_frame(self);
    }
    return in_turn;
}
