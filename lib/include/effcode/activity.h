/* Who speaks when, among separated sources. */
#pragma once

#include <effcode/spectrogram.h>

G_BEGIN_DECLS

typedef struct {
    double start; /* seconds */
    double end;
} EffcodeTurn;

/* The turns of one channel of a finished spectrogram that has a source in each: a new array of
 * EffcodeTurn, in order, and as fine in time as the columns are.
 *
 * A channel speaks while it stands above its own noise with sound that no other channel has far
 * more of. So neither steady background nor another talker's leakage counts. Any other sound that
 * comes and goes does: this does not tell speech from music. */
EFFCODE_API GArray *effcode_activity_find_turns(const EffcodeSpectrogram *sources, guint channel);

G_END_DECLS
