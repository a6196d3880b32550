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

/* Values that hold a GValueArray, which every language binding can read. */
GValue ec_array_new(void);
GValue ec_array_new_of_numbers(const double *numbers, guint count);
/* Appends `item`, and unsets it. */
void ec_array_take(GValue *array, GValue item);

/* Sets a field to such an array of doubles. */
void ec_structure_set_numbers(GstStructure *structure, const char *field, const double *numbers,
                              guint count);
