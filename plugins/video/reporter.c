#include "video/reporter.h"

#include <effcode/gst-meta.h>
#include <gio/gio.h>

#include "messages.h"
#include "video/frames.h"

/* Containers round timestamps, to as much as this. */
#define ROUNDING GST_MSECOND

static void forget_frame(EcReporter *self)
{
    g_clear_slist(&self->notes, (GDestroyNotify)g_variant_unref);
    self->has_frame = FALSE;
}

void ec_reporter_clear(EcReporter *self)
{
    forget_frame(self);
    self->due = 0;
}

gboolean ec_reporter_note(EcReporter *self, const EffcodeFrame *frame, EffcodePace pace,
                          GstClockTime interval)
{
    GstBuffer *buffer = ec_frame_get_buffer(frame);
    forget_frame(self);
    for (guint i = 0; i < frame->features->len; i++) {
        const EffcodeFeature *feature = frame->features->pdata[i];
        if (feature->notes != NULL && feature != effcode_buffer_get_feature(buffer, feature->name))
            self->notes = g_slist_prepend(self->notes, g_variant_ref(feature->notes));
    }
    self->has_frame = TRUE;
    self->time = GST_BUFFER_PTS(buffer);
    self->duration = GST_BUFFER_DURATION(buffer);
    self->pace = pace;
    if (!GST_CLOCK_TIME_IS_VALID(self->time))
        return TRUE;

    const GstClockTimeDiff wait = GST_CLOCK_DIFF(self->time + ROUNDING, self->due);
    if (wait > 0 && (GstClockTime)wait <= interval)
        return FALSE;
    /* The first frame, or a jump in time, begins the count anew. */
    const gboolean follows = self->due > 0 && wait <= 0 && (GstClockTime)-wait < interval;
    self->due = (follows ? self->due : self->time) + interval;
    return TRUE;
}

static void add_note(GstStructure *fields, const char *name, GVariant *note)
{
    if (g_variant_is_of_type(note, G_VARIANT_TYPE("ad"))) {
        gsize count = 0;
        const double *numbers = g_variant_get_fixed_array(note, &count, sizeof(double));
        ec_structure_set_numbers(fields, name, numbers, count);
    } else {
        GValue value = G_VALUE_INIT;
        g_dbus_gvariant_to_gvalue(note, &value);
        gst_structure_take_value(fields, name, &value);
    }
}

void ec_reporter_post(EcReporter *self, GstElement *element, const GstSegment *segment)
{
    static const char *const paces[] = {"easy", "behind", "late"};
    if (!self->has_frame)
        return;
    GstStructure *fields = ec_timed_structure_new(GST_OBJECT_NAME(gst_element_get_factory(element)),
                                                  segment, self->time, self->duration);
    gst_structure_set(fields, "pace", G_TYPE_STRING, paces[self->pace], NULL);
    for (const GSList *notes = self->notes; notes != NULL; notes = notes->next) {
        GVariantIter each;
        const char *name = NULL;
        GVariant *note = NULL;
        g_variant_iter_init(&each, notes->data);
        while (g_variant_iter_loop(&each, "{&sv}", &name, &note)) {
            if (!gst_structure_has_field(fields, name))
                add_note(fields, name, note);
        }
    }
    forget_frame(self);
    gst_element_post_message(element, gst_message_new_element(GST_OBJECT(element), fields));
}
