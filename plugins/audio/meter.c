#define GLIB_DISABLE_DEPRECATION_WARNINGS /* for GValueArray */

#include "audio/meter.h"

#include <math.h>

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

GValue ec_array_new(void)
{
    GValue array = G_VALUE_INIT;
    g_value_take_boxed(g_value_init(&array, G_TYPE_VALUE_ARRAY), g_value_array_new(0));
    return array;
}

void ec_array_take(GValue *array, GValue item)
{
    g_value_array_append(g_value_get_boxed(array), &item);
    g_value_unset(&item);
}

GValue ec_array_new_of_numbers(const double *numbers, guint count)
{
    GValue array = ec_array_new();
    for (guint i = 0; i < count; i++) {
        GValue number = G_VALUE_INIT;
        g_value_set_double(g_value_init(&number, G_TYPE_DOUBLE), numbers[i]);
        ec_array_take(&array, number);
    }
    return array;
}

void ec_structure_set_numbers(GstStructure *structure, const char *field, const double *numbers,
                              guint count)
{
    GValue array = ec_array_new_of_numbers(numbers, count);
    gst_structure_take_value(structure, field, &array);
}

GstStructure *ec_meter_take(EcMeter *self, const char *name, guint n_channels, guint rate,
                            const GstSegment *segment)
{
    const GstClockTime duration = gst_util_uint64_scale(self->n_frames, GST_SECOND, rate);
    GstClockTime stream_time = GST_CLOCK_TIME_NONE;
    GstClockTime running_time = GST_CLOCK_TIME_NONE;
    if (segment->format == GST_FORMAT_TIME) {
        stream_time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, self->start);
        running_time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, self->start);
    }
    GstStructure *fields = gst_structure_new(
        name, "timestamp", G_TYPE_UINT64, self->start, "stream-time", G_TYPE_UINT64, stream_time,
        "running-time", G_TYPE_UINT64, running_time, "duration", G_TYPE_UINT64, duration, NULL);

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
