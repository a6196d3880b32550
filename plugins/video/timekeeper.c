#include "video/timekeeper.h"

#include <math.h>

#include "messages.h"
#include "upstream.h"

GST_DEBUG_CATEGORY_EXTERN(ec_debug);
#define GST_CAT_DEFAULT ec_debug

#define LIGHT_SHARE 0.25

/* Seconds. With the 15 ms that a video sink adds, a longer line passes 200 ms. */
#define BRISK_LINE 0.185

/* NAN for no time. */
static double to_seconds(GstClockTime time)
{
    return GST_CLOCK_TIME_IS_VALID(time) ? (double)time / GST_SECOND : NAN;
}

void ec_timekeeper_set_video(EcTimekeeper *self, GstElement *element, const GstVideoInfo *info,
                             EcWork work)
{
    if (self->outlet == NULL) {
        self->element = element;
        self->is_live = ec_upstream_is_live(element->sinkpads->data);
        self->outlet = ec_outlet_new(element->srcpads->data, self->is_live);
    }
    /* The sink asks only once it has a frame, which is too late to pace the first ones. */
    g_autoptr(GstQuery) query = gst_query_new_latency();
    gst_pad_query(element->srcpads->data, query);

    ec_outlet_wait(self->outlet);
    self->info = *info;
    self->pacer = ec_pacer_new((double)info->fps_n / info->fps_d, 1);
    GST_OBJECT_LOCK(element);
    const gboolean is_brisk = to_seconds(self->upstream_latency) + self->pacer.period <= BRISK_LINE;
    GST_OBJECT_UNLOCK(element);
    if (work == EC_WORK_LIGHT || (work == EC_WORK_ELASTIC && !is_brisk))
        self->pacer.share = LIGHT_SHARE;
}

void ec_timekeeper_stop(EcTimekeeper *self, GstElement *element)
{
    g_clear_pointer(&self->outlet, ec_outlet_free);
    GST_OBJECT_LOCK(element);
    *self = (EcTimekeeper){0};
    GST_OBJECT_UNLOCK(element);
}

double ec_timekeeper_read_clock(const EcTimekeeper *self)
{
    if (!self->is_live)
        return NAN;
    GST_OBJECT_LOCK(self->element);
    const gboolean is_playing = GST_STATE(self->element) == GST_STATE_PLAYING;
    GST_OBJECT_UNLOCK(self->element);
    return is_playing ? to_seconds(gst_element_get_current_running_time(self->element)) : NAN;
}

void ec_timekeeper_note_work(EcTimekeeper *self, const GstSegment *segment, GstClockTime timestamp,
                             double begin)
{
    if (isnan(begin) || segment->format != GST_FORMAT_TIME)
        return;
    const double time =
        to_seconds(gst_segment_to_running_time(segment, GST_FORMAT_TIME, timestamp));
    GST_OBJECT_LOCK(self->element);
    const double due = self->knows_upstream ? time + to_seconds(self->upstream_latency) : NAN;
    GST_OBJECT_UNLOCK(self->element);
    const double end = ec_timekeeper_read_clock(self);
    if (isnan(due + end))
        return;

    const gboolean was_stretched = self->pacer.stretch > 0;
    ec_pacer_observe(&self->pacer, (EcPassage){time, due, begin, end});
    GST_LOG_OBJECT(self->element, "began %+.1f ms after it was due, took %.1f ms; pace %d",
                   1e3 * (begin - due), 1e3 * (end - begin), self->pacer.pace);
    if (self->pacer.stretch > 0 && !was_stretched)
        GST_ELEMENT_WARNING(self->element, CORE, CLOCK,
                            ("This machine cannot keep up with %dx%d at %.3g frames a second, so "
                             "the delay grows. Ask the source for smaller or fewer frames",
                             self->info.width, self->info.height, 1 / self->pacer.period),
                            (NULL));
}

void ec_timekeeper_announce(EcTimekeeper *self, guint n_held)
{
    GstElement *element = self->element;
    const double allowance = self->is_live ? ec_pacer_get_allowance(&self->pacer) : 0;
    const GstClockTime latency = llround((n_held * self->pacer.period + allowance) * GST_SECOND);
    GST_OBJECT_LOCK(element);
    const gboolean changed = latency != self->own_latency;
    self->own_latency = latency;
    GST_OBJECT_UNLOCK(element);
    if (!changed)
        return;
    g_autofree char *held = g_strdup_printf("%u frame%s", n_held, n_held > 1 ? "s" : "");
    if (n_held > 0)
        ec_post_holding(element, held, latency);
    gst_element_post_message(element, gst_message_new_latency(GST_OBJECT(element)));
}

void ec_timekeeper_answer(EcTimekeeper *self, GstElement *element, GstQuery *query)
{
    if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY)
        return;
    GST_OBJECT_LOCK(element);
    gst_query_parse_latency(query, NULL, &self->upstream_latency, NULL);
    self->knows_upstream = TRUE;
    ec_query_add_latency(query, self->own_latency);
    GST_OBJECT_UNLOCK(element);
}
