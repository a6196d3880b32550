#include <effcode/runtime.h>

#include <cblas.h>

void effcode_limit_blas_threads(void)
{
    if (g_getenv("OPENBLAS_NUM_THREADS") == NULL)
        openblas_set_num_threads(1);
}
