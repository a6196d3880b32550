#include "core/pool.h"

#include "core/pages.h"

/* Arrays come back in bursts when a queue downstream empties. More than these are freed. */
#define MAX_SPARE 4

typedef struct {
    float *floats;
    gsize count;
    EcPool *pool; /* a reference, while the array is out */
} Array;

static void free_array(gpointer data)
{
    Array *array = data;
    g_aligned_free(array->floats);
    g_free(array);
}

EcPool *ec_pool_new(void)
{
    return g_async_queue_new_full(free_array);
}

void ec_pool_free(EcPool *self)
{
    g_async_queue_unref(self);
}

static void give_back(gpointer data)
{
    Array *array = data;
    EcPool *pool = g_steal_pointer(&array->pool);
    if (g_async_queue_length(pool) < MAX_SPARE)
        g_async_queue_push_front(pool, array); /* the latest is the likeliest to be in cache */
    else
        free_array(array);
    g_async_queue_unref(pool);
}

GBytes *ec_pool_take(EcPool *self, gsize count)
{
    Array *array = NULL;
    while ((array = g_async_queue_try_pop(self)) != NULL && array->count != count)
        free_array(array);
    if (array == NULL) {
        array = g_new(Array, 1);
        *array = (Array){.floats = ec_floats_reserve(MAX(count, 1)), .count = count};
    }
    array->pool = g_async_queue_ref(self);
    return g_bytes_new_with_free_func(array->floats, count * sizeof(float), give_back, array);
}
