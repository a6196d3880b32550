/* One piece of work that runs beside its owner's thread. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

typedef enum {
    EC_ERRAND_AT_ONCE, /* on the caller's thread */
    EC_ERRAND_BESIDE,
    EC_ERRAND_HUMBLY, /* and giving way to the process's other threads */
} EcErrandMode;

/* All zero is idle. */
typedef struct {
    void (*work)(gpointer data); /* NULL while idle */
    gpointer data;
    EcErrandMode mode;
    GThread *thread;
    atomic_bool done;
} EcErrand;

/* It must be idle. The work runs with subnormal floats flushed to zero. */
void ec_errand_begin(EcErrand *self, void (*work)(gpointer data), gpointer data, EcErrandMode mode);

static inline gboolean ec_errand_is_idle(const EcErrand *self)
{
    return self->work == NULL;
}

/* Returns whether work has now ended, and the errand become idle. */
gboolean ec_errand_finish(EcErrand *self, gboolean wait);
