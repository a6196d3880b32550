#include "core/blas.h"

#include <cblas.h>
#include <effcode/runtime.h>

GMutexLocker *ec_blas_lock_if_serial(void)
{
    static GMutex mutex;
    return openblas_get_parallel() == 0 ? g_mutex_locker_new(&mutex) : NULL;
}

void effcode_limit_blas_threads(void)
{
    if (g_getenv("OPENBLAS_NUM_THREADS") == NULL)
        openblas_set_num_threads(1);
}
