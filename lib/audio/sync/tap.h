/* A recording, read on another clock. */
#pragma once

#include <effcode/sync.h>

#define EC_ALL_CHANNELS (-1)

typedef struct EcTap EcTap;

/* Rewinds `recording`, which must outlive the tap and have no other reader meanwhile. The tap gives
 * one `channel` or all, at `rate`, from the time 0 of the clock that `clock` is measured by. The
 * offset is rounded to the recording's frames. Where there is nothing to resample, all channels
 * pass unchanged; otherwise, samples that are not finite count as zero. */
EcTap *ec_tap_new(const EffcodeRecording *recording, int channel, EffcodeClock clock, guint rate,
                  GError **error);
void ec_tap_free(EcTap *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcTap, ec_tap_free)

/* Fills [n_frames, channels], with silence before the recording and after it. */
gboolean ec_tap_read(EcTap *self, float *frames, gsize n_frames, GError **error);
