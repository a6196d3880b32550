/* Counts the talkers that several microphones hear, to give a separator its number of sources.
 *
 * Feed any number of frames and ask at any time. Memory is bounded: of a long stream it keeps 40 s
 * of excerpts, chosen to differ in where their sound comes from, so a talker counts wherever in the
 * stream they speak. The count does not depend on how the input was cut, nor on the threads.
 *
 * A talker is any source that comes and goes, music included. Steady noise is not one.
 *
 * Thread safety: one thread at a time per counter. */
#pragma once

#include <effcode/separator.h>

G_BEGIN_DECLS

typedef struct EffcodeTalkerCounter EffcodeTalkerCounter;

/* `params` are those of the separator to come, or NULL for the defaults. Its microphones and
 * threads are used. */
EFFCODE_API EffcodeTalkerCounter *effcode_talker_counter_new(const EffcodeSeparatorParams *params,
                                                             EffcodeAudioInput input,
                                                             GError **error);
EFFCODE_API void effcode_talker_counter_free(EffcodeTalkerCounter *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EffcodeTalkerCounter, effcode_talker_counter_free)

/* Takes [n_frames, n_channels]. NaN and infinite samples count as zero. */
EFFCODE_API void effcode_talker_counter_feed(EffcodeTalkerCounter *self, const float *frames,
                                             gsize n_frames);

/* From 1 to the number of usable microphones. It is that number when there is nothing to count by,
 * so that no source is lost: under 2 s of sound, only steady sound, or a rate under 4 kHz, as of
 * electrodes. `counted`, which may be NULL, is then set to FALSE. Each call does the whole of the
 * counting. */
EFFCODE_API guint effcode_talker_counter_count(EffcodeTalkerCounter *self, gboolean *counted);

G_END_DECLS
