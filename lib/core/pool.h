/* Arrays of one size that are used again, since fresh pages cost more than most work on them. */
#pragma once

#include <glib.h>

typedef GAsyncQueue EcPool;

EcPool *ec_pool_new(void);

/* Arrays that are out may outlive it. */
void ec_pool_free(EcPool *self);

/* `count` floats, aligned and not cleared. Any thread may drop them. */
GBytes *ec_pool_take(EcPool *self, gsize count);
