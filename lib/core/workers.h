/* Worker threads that share a loop. */
#pragma once

#include <glib.h>

/* NULL stands for the calling thread alone. */
typedef struct EcWorkers EcWorkers;

/* Does one item of a loop. `worker` is below ec_workers_count(), and no two items run at once with
 * the same one, so it can index scratch space. Which worker gets which item varies: results must
 * depend on `item` alone. */
typedef void (*EcTask)(gpointer job, gsize item, guint worker);

/* `n_threads` counts the caller's; 0 is one per core. */
EcWorkers *ec_workers_new(guint n_threads);
void ec_workers_free(EcWorkers *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EcWorkers, ec_workers_free)

guint ec_workers_count(const EcWorkers *self);

/* Calls `task` for each item below `n_items`, with subnormal floats flushed to zero, and returns
 * when all are done. One thread at a time may call it, and not from within a task. */
void ec_workers_run(EcWorkers *self, EcTask task, gpointer job, gsize n_items);

/* Does `count` neighbouring items from `first` on. */
typedef void (*EcSpanTask)(gpointer job, gsize first, gsize count, guint worker);

/* The same loop, in spans of `span` items. The last may be shorter. */
void ec_workers_run_spans(EcWorkers *self, EcSpanTask task, gpointer job, gsize n_items,
                          gsize span);
