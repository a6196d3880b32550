/* The way out of a source pad for buffers: at once, or through a short queue and a thread.
 *
 * With the thread, an element works on its next frame while the next element works on this one, or
 * a sink waits to show it. Events and queries do not queue: their sender waits for the buffers
 * before them. A flush or a stop needs no call, as it makes every push return at once. */
#pragma once

#include <gst/gst.h>

/* Buffers, with the one that is being pushed. They cover the time that a frame which is early waits
 * for a sink: the allowances of a few elements. */
#define EC_OUTLET_CAPACITY 5

typedef struct EcOutlet EcOutlet;

EcOutlet *ec_outlet_new(GstPad *pad, gboolean has_thread);
void ec_outlet_free(EcOutlet *self);

/* Takes the buffer, and waits while the queue is full. With a thread, the result is that of an
 * earlier buffer, and each failure is returned once. */
GstFlowReturn ec_outlet_push(EcOutlet *self, GstBuffer *buffer);

/* Waits until every buffer has gone. */
void ec_outlet_wait(EcOutlet *self);

/* The same, before a serialised event. After a flush, failures are forgotten. At EOS no
 * buffer is left to carry one upstream, so it is posted as an error; and so is `flow`. */
void ec_outlet_make_way(EcOutlet *self, GstEvent *event, GstFlowReturn flow);
