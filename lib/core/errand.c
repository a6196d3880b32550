#include "core/errand.h"

#include <sys/resource.h>

#include "core/subnormals.h"

/* Against a busy thread of the usual priority, this still gets a quarter of a core. */
#define NICENESS 5

static gpointer run(gpointer data)
{
    EcErrand *self = data;
    const EcFloatMode mode = ec_flush_subnormals();
    self->work(self->data);
    ec_float_mode_set(mode);
    self->done = TRUE;
    return NULL;
}

static gpointer run_beside(gpointer data)
{
#ifdef __linux__ /* where each thread has a priority of its own */
    const EcErrand *self = data;
    if (self->mode == EC_ERRAND_HUMBLY)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
#endif
    return run(data);
}

void ec_errand_begin(EcErrand *self, void (*work)(gpointer data), gpointer data, EcErrandMode mode)
{
    *self = (EcErrand){.work = work, .data = data, .mode = mode};
    if (mode != EC_ERRAND_AT_ONCE)
        self->thread = g_thread_try_new("effcode-learn", run_beside, self, NULL);
    if (self->thread == NULL)
        run(self);
}

gboolean ec_errand_finish(EcErrand *self, gboolean wait)
{
    if (ec_errand_is_idle(self) || !(wait || self->done))
        return FALSE;
    g_clear_pointer(&self->thread, g_thread_join);
    self->work = NULL;
    return TRUE;
}
