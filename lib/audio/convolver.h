/* Applies a succession of filter banks to a signal, with cross-fades between them.
 *
 * An output whose filters have only their present tap is a weighted sum of the inputs. Any other is
 * made by a ladder if the latency is short, and otherwise by one uniform partition, on all workers.
 * No bit depends on how the work is cut up. */
#pragma once

#include "audio/partition.h"
#include "audio/schedule.h"

typedef struct EcConvolver EcConvolver;

/* For banks with as many inputs and outputs as `filters`, and the schedule's block, lead and tail.
 * Taps outside that lead and tail are ignored. It has no filters until it is cued. */
EcConvolver *ec_convolver_new(const EcSchedule *schedule, const EcFilterBank *filters,
                              EcWorkers *workers);
void ec_convolver_free(EcConvolver *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcConvolver, ec_convolver_free)

/* The most frames that one run makes: a whole number of blocks. */
gsize ec_convolver_get_batch(const EcConvolver *self);

/* How many frames before its output's first a run may read. */
gsize ec_convolver_get_reach(const EcConvolver *self);

/* Changes of filters travel in a GQueue, so that they pass between threads without allocation. The
 * two functions that make and free them may run beside all others. */

/* Appends a fade to `filters` from `start` on. Where the schedule has lessons apart, it is made
 * ready now, and the convolver never allocates or frees. Otherwise that waits until it is heard. */
void ec_convolver_add_change(const EcConvolver *self, GQueue *changes, EcFilterBank *filters,
                             gint64 start, gsize fade, EcWorkers *workers);
void ec_changes_clear(GQueue *changes);

/* Takes over the changes, with their starts counted from `origin` and none before `earliest`. Each
 * replaces any that was to begin then or later. At time 0 there is nothing to fade from. */
void ec_convolver_cue(EcConvolver *self, GQueue *changes, gint64 origin, gint64 earliest);

/* Hands over the changes that will not be heard again. */
GQueue ec_convolver_take_spent(EcConvolver *self);

/* Starts a new signal, at time 0, with the filters that were cued last. */
void ec_convolver_restart(EcConvolver *self);

/* Says that input which earlier runs read has changed. Not for a short latency. */
void ec_convolver_forget_input(EcConvolver *self);

/* Makes `output`, [n_outputs, n], whose first column is at `time`: the start of a block, and where
 * the last run ended. `input` covers those times. */
void ec_convolver_run(EcConvolver *self, EcExcerpt input, EffcodeMatrix output, gint64 time);
