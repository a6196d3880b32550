#define GLIB_DISABLE_DEPRECATION_WARNINGS /* for GValueArray */

#include "messages.h"

GstStructure *ec_timed_structure_new(const char *name, const GstSegment *segment,
                                     GstClockTime timestamp, GstClockTime duration)
{
    GstClockTime stream_time = GST_CLOCK_TIME_NONE;
    GstClockTime running_time = GST_CLOCK_TIME_NONE;
    if (segment->format == GST_FORMAT_TIME) {
        stream_time = gst_segment_to_stream_time(segment, GST_FORMAT_TIME, timestamp);
        running_time = gst_segment_to_running_time(segment, GST_FORMAT_TIME, timestamp);
    }
    return gst_structure_new(name, "timestamp", G_TYPE_UINT64, timestamp, "stream-time",
                             G_TYPE_UINT64, stream_time, "running-time", G_TYPE_UINT64,
                             running_time, "duration", G_TYPE_UINT64, duration, NULL);
}

void ec_post_holding(GstElement *element, const char *amount, GstClockTime latency)
{
    /* gst-launch shows only the debug text of such a message. */
    g_autofree char *text = g_strdup_printf(
        "Holding back up to %s. A branch beside this one needs a queue as long", amount);
    GST_ELEMENT_INFO_WITH_DETAILS(element, CORE, CLOCK, ("%s", text), ("%s", text),
                                  ("latency", G_TYPE_UINT64, latency, NULL));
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
