#include "audio/meter.h"

#include <math.h>

#include "messages.h"

#define SILENCE 1e-35 /* as a power: -350 dB */

void ec_meter_add(EcMeter *self, const float *frames, gsize n_frames, guint n_channels,
                  GstClockTime time)
{
    if (self->n_frames == 0)
        self->start = time;
    self->n_frames += n_frames;
    for (gsize t = 0; t < n_frames; t++) {
        for (guint channel = 0; channel < n_channels; channel++) {
            const float sample = frames[t * n_channels + channel];
            self->energies[channel] += (double)sample * sample;
            self->peaks[channel] = MAX(self->peaks[channel], fabsf(sample));
        }
    }
}

double ec_to_decibels(double power)
{
    return 10 * log10(power + SILENCE);
}

GstStructure *ec_meter_take(EcMeter *self, const char *name, guint n_channels, guint rate,
                            const GstSegment *segment)
{
    const GstClockTime duration = gst_util_uint64_scale(self->n_frames, GST_SECOND, rate);
    GstStructure *fields = ec_timed_structure_new(name, segment, self->start, duration);

    double rms[EFFCODE_MAX_CHANNELS];
    double peaks[EFFCODE_MAX_CHANNELS];
    for (guint channel = 0; channel < n_channels; channel++) {
        rms[channel] = ec_to_decibels(self->energies[channel] / (double)self->n_frames);
        peaks[channel] = ec_to_decibels((double)self->peaks[channel] * self->peaks[channel]);
    }
    ec_structure_set_numbers(fields, "rms", rms, n_channels);
    ec_structure_set_numbers(fields, "peak", peaks, n_channels);
    *self = (EcMeter){0};
    return fields;
}
