/* What elements of either medium say on the bus. */
#pragma once

#include <gst/gst.h>

/* The fields that begin a message in the manner of `level`. */
GstStructure *ec_timed_structure_new(const char *name, const GstSegment *segment,
                                     GstClockTime timestamp, GstClockTime duration);

/* Tells the user that the element holds back this `amount`, such as "6 frames". */
void ec_post_holding(GstElement *element, const char *amount, GstClockTime latency);

/* Values that hold a GValueArray, which every language binding can read. */
GValue ec_array_new(void);
GValue ec_array_new_of_numbers(const double *numbers, guint count);
/* Appends `item`, and unsets it. */
void ec_array_take(GValue *array, GValue item);

/* Sets a field to such an array of doubles. */
void ec_structure_set_numbers(GstStructure *structure, const char *field, const double *numbers,
                              guint count);
