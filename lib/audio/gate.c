#include "audio/gate.h"

#include <math.h>

#include "kernels/moments.h"

#define SILENCE 1e-3      /* of the usual power */
#define LONGEST_PAUSE 1.0 /* seconds */
#define LEVEL_MEMORY 20.0 /* seconds */
/* Powers past which floats can no longer hold the products of samples. */
#define MIN_POWER 1e-30
#define MAX_POWER 1e30

gboolean ec_gate_admits(EcGate *self, EffcodeMatrix block, gsize n_frames)
{
    const double seconds = (double)n_frames / self->rate;
    double power = 0;

    for (gsize c = 0; c < block.rows; c++)
        power += ec_moment_kernels()->variance(effcode_matrix_row(block, c), block.columns);
    if (!(power < MAX_POWER))
        return FALSE;

    const gboolean varies = power > MIN_POWER;
    if (varies && (self->heard == 0 || power > SILENCE * exp(self->level)))
        self->paused = 0;
    else
        self->paused += seconds;
    if (self->paused > LONGEST_PAUSE)
        return FALSE;

    if (varies) {
        self->heard = fmax(fmin(self->heard + seconds, LEVEL_MEMORY), seconds);
        self->level += (log(power) - self->level) * seconds / self->heard;
    }
    return self->heard > 0;
}
