/* The levels of an element's output over an interval, as the `level` element reports them. */
#pragma once

#include <effcode/audio-stream.h>
#include <gst/gst.h>

/* All zero is empty. */
typedef struct {
    GstClockTime start;
    guint64 n_frames;
    double energies[EFFCODE_MAX_CHANNELS];
    float peaks[EFFCODE_MAX_CHANNELS];
} EcMeter;

/* Adds [n_frames, n_channels], whose first frame is at `time`. */
void ec_meter_add(EcMeter *self, const float *frames, gsize n_frames, guint n_channels,
                  GstClockTime time);

/* Gives the fields of a message, and empties the meter. */
GstStructure *ec_meter_take(EcMeter *self, const char *name, guint n_channels, guint rate,
                            const GstSegment *segment);

/* Silence gives -350. */
double ec_to_decibels(double power);
