#include "audio/gate.h"

#include <math.h>

#include "kernels/moments.h"

#define SILENCE 1e-3 /* of the usual power */
/* Seconds. */
#define LONGEST_PAUSE 1.0
#define SOUND_MEMORY 20.0
#define SILENCE_MEMORY 4.0
/* A standard deviation of the logarithm of the power, 7 dB, that speech passes and noise does not.
 */
#define LIVELY 1.6
/* Powers past which floats can no longer hold the products of samples. */
#define MIN_POWER 1e-30
#define MAX_POWER 1e30

static void add_power(EcLoudness *loudness, double power, double seconds, double memory)
{
    const double level = log(power);

    loudness->seconds = fmax(fmin(loudness->seconds + seconds, memory), seconds);
    loudness->mean += (level - loudness->mean) * seconds / loudness->seconds;
    loudness->mean_square += (level * level - loudness->mean_square) * seconds / loudness->seconds;
}

/* What goes on rising and falling is no silence: the gain was turned down, or a talker moved off.
 */
static void watch_silence(EcGate *self, double power, double seconds)
{
    const EcLoudness *silence = &self->silence;

    add_power(&self->silence, power, seconds, SILENCE_MEMORY);
    if (silence->seconds >= SILENCE_MEMORY &&
        silence->mean_square - silence->mean * silence->mean > LIVELY * LIVELY)
        self->sound = *silence;
}

gboolean ec_gate_admits(EcGate *self, EffcodeMatrix block, gsize n_frames)
{
    const double seconds = (double)n_frames / self->rate;
    double power = 0;

    for (gsize c = 0; c < block.rows; c++)
        power += ec_moment_kernels()->variance(effcode_matrix_row(block, c), block.columns);
    if (!(power < MAX_POWER))
        return FALSE;

    const gboolean varies = power > MIN_POWER;
    if (varies && (self->sound.seconds == 0 || power > SILENCE * exp(self->sound.mean))) {
        self->paused = 0;
        self->silence = (EcLoudness){0};
    } else {
        self->paused += seconds;
    }

    const gboolean silent = self->paused > LONGEST_PAUSE;
    if (varies && silent)
        watch_silence(self, power, seconds);
    else if (varies)
        add_power(&self->sound, power, seconds, SOUND_MEMORY);
    return !silent && self->sound.seconds > 0;
}
