/* Applies a succession of filter banks to a signal, with cross-fades between them.
 *
 * An output whose filters have only their present tap is a weighted sum of the inputs. Any other is
 * made by uniformly partitioned overlap-save, on a grid of blocks that is fixed in the signal's
 * time. So all banks share the input's spectra, and no bit depends on how the work is cut up. */
#pragma once

#include "audio/schedule.h"

typedef struct EcConvolver EcConvolver;

/* For banks with as many inputs and outputs as `filters`, and the schedule's block, lead and tail.
 * Taps outside that lead and tail are ignored. */
EcConvolver *ec_convolver_new(const EcSchedule *schedule, EcFilterBank *filters,
                              EcWorkers *workers);
void ec_convolver_free(EcConvolver *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcConvolver, ec_convolver_free)

/* The most frames that one run makes: a whole number of blocks. */
gsize ec_convolver_get_batch(const EcConvolver *self);

/* How many frames before its output's first a run may read. */
gsize ec_convolver_get_reach(const EcConvolver *self);

/* Starts a new signal, at time 0, with these filters. */
void ec_convolver_restart(EcConvolver *self, EcFilterBank *filters);

/* Fades to `filters` from time `start` on, in place of any change that was to begin then or later.
 * At time 0 there is nothing to fade from. */
void ec_convolver_cue(EcConvolver *self, EcFilterBank *filters, gint64 start, gsize fade);

/* Says that input which earlier runs read has changed. */
void ec_convolver_forget_input(EcConvolver *self);

/* Makes `output`, [n_outputs, n], whose first column is at `output_time`: the start of a block, and
 * where the last run ended. `input` covers those times, and counts as zero outside its columns. */
void ec_convolver_run(EcConvolver *self, EffcodeMatrix input, gint64 input_time,
                      EffcodeMatrix output, gint64 output_time);
