/* Shows ThreadSanitizer the order that GLib's locks and reference counts impose.
 *
 * GLib locks with futexes and atomics, in a library that is not instrumented, so all that they
 * guard would seem to race. These definitions take the place of GLib's, for the program and its
 * libraries. Each calls the real one, and declares what that guarantees. No report on this
 * project's code is suppressed. */
#define _GNU_SOURCE /* for RTLD_NEXT */

#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

const char *__tsan_default_options(void);

/* Of libraries that are not instrumented it would see memcpy() and free(), but not the atomic
 * reference counts that put those in order. */
const char *__tsan_default_options(void)
{
    return "halt_on_error=1:ignore_noninstrumented_modules=1";
}

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex *mutex)
{
    const gboolean locked = REAL(g_mutex_trylock)(mutex);
    if (locked)
        __tsan_acquire(mutex);
    return locked;
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_cond_wait)(cond, mutex);
    __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    __tsan_release(mutex);
    const gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
    __tsan_acquire(mutex);
    return signalled;
}

void(g_once_init_leave)(volatile void *location, gsize result)
{
    __tsan_release((void *)location);
    REAL(g_once_init_leave)(location, result);
}

typedef struct {
    GOnce *once;
    GThreadFunc function;
    gpointer argument;
} Initialisation;

static gpointer initialise(gpointer data)
{
    const Initialisation *job = data;
    gpointer result = job->function(job->argument);
    __tsan_release((void *)&job->once->status);
    return result;
}

gpointer g_once_impl(GOnce *once, GThreadFunc func, gpointer arg)
{
    gpointer result = REAL(g_once_impl)(once, initialise, &(Initialisation){once, func, arg});
    __tsan_acquire((void *)&once->status);
    return result;
}

static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box)
{
    __tsan_acquire(box);
    if (clear_box != NULL)
        clear_box(box);
}

/* Whoever drops the last reference comes after all who dropped the others. */
void g_atomic_rc_box_release_full(gpointer mem_block, GDestroyNotify clear_func)
{
    clear_box = clear_func;
    __tsan_release(mem_block);
    REAL(g_atomic_rc_box_release_full)(mem_block, acquire_and_clear);
}

/* A queue takes its lock from within GLib, where the definitions above do not reach. */
void g_async_queue_push_front(GAsyncQueue *queue, gpointer item)
{
    __tsan_release(queue);
    REAL(g_async_queue_push_front)(queue, item);
}

gpointer g_async_queue_try_pop(GAsyncQueue *queue)
{
    gpointer item = REAL(g_async_queue_try_pop)(queue);
    __tsan_acquire(queue);
    return item;
}

void g_async_queue_unref(GAsyncQueue *queue)
{
    __tsan_release(queue);
    __tsan_acquire(queue);
    REAL(g_async_queue_unref)(queue);
}

void g_bytes_unref(GBytes *bytes)
{
    if (bytes != NULL) {
        __tsan_release(bytes);
        __tsan_acquire(bytes);
    }
    REAL(g_bytes_unref)(bytes);
}
