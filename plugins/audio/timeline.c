#include "audio/timeline.h"

/* Nanoseconds by which two ways of rounding one time can differ. */
#define ROUNDING 2

/* Marks that fit before the queue has to grow: a second of small buffers. */
#define USUAL_MARKS 1024

void ec_timeline_init(EcTimeline *self)
{
    self->marks = gst_queue_array_new_for_struct(sizeof(EcTimeMark), USUAL_MARKS);
    ec_timeline_reset(self, 0);
}

void ec_timeline_clear(EcTimeline *self)
{
    gst_queue_array_free(self->marks);
}

void ec_timeline_reset(EcTimeline *self, guint rate)
{
    const EcTimeMark start = {.time = GST_CLOCK_TIME_NONE};
    while (!gst_queue_array_is_empty(self->marks))
        gst_queue_array_pop_head_struct(self->marks);
    *self = (EcTimeline){
        .rate = rate, .latest = start, .current = start, .marks = self->marks, .is_new = TRUE};
}

static GstClockTime get_time(const EcTimeline *self, const EcTimeMark *mark, guint64 frame)
{
    if (!GST_CLOCK_TIME_IS_VALID(mark->time))
        return GST_CLOCK_TIME_NONE;
    return mark->time + gst_util_uint64_scale(frame - mark->frame, GST_SECOND, self->rate);
}

static gboolean is_expected(const EcTimeline *self, GstClockTime time, GstClockTimeDiff tolerance)
{
    const GstClockTime expected = get_time(self, &self->latest, self->n_in);
    return GST_CLOCK_TIME_IS_VALID(time) && GST_CLOCK_TIME_IS_VALID(expected) &&
           ABS(GST_CLOCK_DIFF(expected, time)) <= tolerance;
}

gboolean ec_timeline_is_broken_by(const EcTimeline *self, const GstBuffer *buffer)
{
    return GST_BUFFER_IS_DISCONT(buffer) &&
           !is_expected(self, GST_BUFFER_PTS(buffer),
                        (GstClockTimeDiff)GST_SECOND / 2 / self->rate);
}

void ec_timeline_enter(EcTimeline *self, const GstBuffer *buffer, gsize n_frames)
{
    const gboolean is_stamped = GST_BUFFER_PTS_IS_VALID(buffer);
    EcTimeMark mark = {
        .frame = self->n_in,
        .time = is_stamped ? GST_BUFFER_PTS(buffer) : get_time(self, &self->latest, self->n_in),
        .discont = self->is_new || GST_BUFFER_IS_DISCONT(buffer),
        .offset = GST_BUFFER_OFFSET(buffer),
    };
    if (mark.discont || (is_stamped && !is_expected(self, mark.time, ROUNDING))) {
        self->latest = mark;
        if (self->n_in == self->n_out)
            self->current = mark;
        else
            gst_queue_array_push_tail_struct(self->marks, &mark);
    }
    self->is_new = FALSE;
    self->n_in += n_frames;
}

gsize ec_timeline_get_span(const EcTimeline *self, gsize n_frames)
{
    const EcTimeMark *next = gst_queue_array_peek_head_struct(self->marks);
    return next != NULL ? MIN(n_frames, next->frame - self->n_out) : n_frames;
}

void ec_timeline_leave(EcTimeline *self, GstBuffer *buffer, gsize n_frames)
{
    if (self->current.discont && self->current.frame == self->n_out) {
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_DISCONT);
        if (self->current.offset != GST_BUFFER_OFFSET_NONE)
            self->offset = self->current.offset;
    }
    GST_BUFFER_PTS(buffer) = get_time(self, &self->current, self->n_out);
    self->n_out += n_frames;
    GST_BUFFER_DURATION(buffer) =
        GST_BUFFER_PTS_IS_VALID(buffer)
            ? get_time(self, &self->current, self->n_out) - GST_BUFFER_PTS(buffer)
            : gst_util_uint64_scale(n_frames, GST_SECOND, self->rate);
    GST_BUFFER_OFFSET(buffer) = self->offset;
    self->offset += n_frames;
    GST_BUFFER_OFFSET_END(buffer) = self->offset;

    if (ec_timeline_get_span(self, 1) == 0)
        self->current = *(EcTimeMark *)gst_queue_array_pop_head_struct(self->marks);
}
