#include "video/outlet.h"

struct EcOutlet {
    GstPad *pad;
    GThread *thread; /* or NULL */

    GMutex lock; /* guards the rest */
    GCond changed;
    GQueue buffers; /* the first keeps its place until it has been pushed */
    GstFlowReturn flow;
    gboolean is_ending;
};

static gpointer push_buffers(gpointer data)
{
    EcOutlet *self = data;
    g_mutex_lock(&self->lock);
    while (!self->is_ending || self->buffers.length > 0) {
        GstBuffer *buffer = g_queue_peek_head(&self->buffers);
        if (buffer == NULL) {
            g_cond_wait(&self->changed, &self->lock);
            continue;
        }
        g_mutex_unlock(&self->lock);
        const GstFlowReturn flow = gst_pad_push(self->pad, buffer);
        g_mutex_lock(&self->lock);
        self->flow = MIN(self->flow, flow); /* the worse */
        g_queue_pop_head(&self->buffers);
        g_cond_broadcast(&self->changed);
    }
    g_mutex_unlock(&self->lock);
    return NULL;
}

EcOutlet *ec_outlet_new(GstPad *pad, gboolean has_thread)
{
    EcOutlet *self = g_new0(EcOutlet, 1);
    self->pad = pad;
    g_mutex_init(&self->lock);
    g_cond_init(&self->changed);
    if (has_thread)
        self->thread = g_thread_new("effcode-outlet", push_buffers, self);
    return self;
}

void ec_outlet_free(EcOutlet *self)
{
    g_mutex_lock(&self->lock);
    self->is_ending = TRUE;
    g_cond_broadcast(&self->changed);
    g_mutex_unlock(&self->lock);
    g_clear_pointer(&self->thread, g_thread_join);
    g_mutex_clear(&self->lock);
    g_cond_clear(&self->changed);
    g_free(self);
}

static void wait_for_fewer_than(EcOutlet *self, guint n_buffers)
{
    while (self->buffers.length >= n_buffers)
        g_cond_wait(&self->changed, &self->lock);
}

static GstFlowReturn take_flow(EcOutlet *self)
{
    g_mutex_lock(&self->lock);
    const GstFlowReturn flow = self->flow;
    self->flow = GST_FLOW_OK;
    g_mutex_unlock(&self->lock);
    return flow;
}

GstFlowReturn ec_outlet_push(EcOutlet *self, GstBuffer *buffer)
{
    if (self->thread == NULL)
        return gst_pad_push(self->pad, buffer);
    g_mutex_lock(&self->lock);
    wait_for_fewer_than(self, EC_OUTLET_CAPACITY);
    g_queue_push_tail(&self->buffers, buffer);
    g_cond_broadcast(&self->changed);
    g_mutex_unlock(&self->lock);
    return take_flow(self);
}

void ec_outlet_wait(EcOutlet *self)
{
    g_mutex_lock(&self->lock);
    wait_for_fewer_than(self, 1);
    g_mutex_unlock(&self->lock);
}

void ec_outlet_make_way(EcOutlet *self, GstEvent *event, GstFlowReturn flow)
{
    const GstEventType type = GST_EVENT_TYPE(event);
    ec_outlet_wait(self);
    if (type != GST_EVENT_FLUSH_STOP && type != GST_EVENT_EOS)
        return;
    const GstFlowReturn last = take_flow(self);
    if (type == GST_EVENT_EOS && MIN(flow, last) <= GST_FLOW_NOT_NEGOTIATED)
        GST_ELEMENT_FLOW_ERROR(GST_PAD_PARENT(self->pad), MIN(flow, last));
}
