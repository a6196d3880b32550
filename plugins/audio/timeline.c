#include "audio/timeline.h"

/* Nanoseconds by which two ways of rounding one time can differ. */
#define ROUNDING 2

void ec_timeline_reset(EcTimeline *self, guint rate)
{
    g_queue_clear_full(&self->marks, g_free);
    *self = (EcTimeline){.rate = rate, .current.time = GST_CLOCK_TIME_NONE, .discont = TRUE};
}

static GstClockTime get_time(const EcTimeline *self, const EcTimeMark *mark, guint64 frame)
{
    if (!GST_CLOCK_TIME_IS_VALID(mark->time))
        return GST_CLOCK_TIME_NONE;
    return mark->time + gst_util_uint64_scale(frame - mark->frame, GST_SECOND, self->rate);
}

void ec_timeline_enter(EcTimeline *self, const GstBuffer *buffer, gsize n_frames)
{
    const EcTimeMark *last = self->marks.tail != NULL ? self->marks.tail->data : &self->current;
    const GstClockTime expected = get_time(self, last, self->n_in);
    const EcTimeMark mark = {self->n_in, GST_BUFFER_PTS(buffer)};

    if (self->n_in == self->n_out) {
        self->discont |= GST_BUFFER_IS_DISCONT(buffer);
        if (self->discont && GST_BUFFER_OFFSET_IS_VALID(buffer))
            self->offset = GST_BUFFER_OFFSET(buffer);
    }
    if (GST_CLOCK_TIME_IS_VALID(mark.time) &&
        (!GST_CLOCK_TIME_IS_VALID(expected) ||
         ABS(GST_CLOCK_DIFF(expected, mark.time)) > ROUNDING)) {
        if (self->n_in == self->n_out)
            self->current = mark;
        else
            g_queue_push_tail(&self->marks, g_memdup2(&mark, sizeof mark));
    }
    self->n_in += n_frames;
}

gsize ec_timeline_get_span(const EcTimeline *self, gsize n_frames)
{
    const EcTimeMark *next = self->marks.head != NULL ? self->marks.head->data : NULL;
    return next != NULL ? MIN(n_frames, next->frame - self->n_out) : n_frames;
}

void ec_timeline_leave(EcTimeline *self, GstBuffer *buffer, gsize n_frames)
{
    GST_BUFFER_PTS(buffer) = get_time(self, &self->current, self->n_out);
    self->n_out += n_frames;
    GST_BUFFER_DURATION(buffer) =
        GST_BUFFER_PTS_IS_VALID(buffer)
            ? get_time(self, &self->current, self->n_out) - GST_BUFFER_PTS(buffer)
            : gst_util_uint64_scale(n_frames, GST_SECOND, self->rate);
    GST_BUFFER_OFFSET(buffer) = self->offset;
    self->offset += n_frames;
    GST_BUFFER_OFFSET_END(buffer) = self->offset;
    if (self->discont)
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
    self->discont = FALSE;

    if (ec_timeline_get_span(self, 1) == 0) {
        g_autofree EcTimeMark *next = g_queue_pop_head(&self->marks);
        self->current = *next;
    }
}
