/* As it is loaded, OpenBLAS starts a thread for each further core, and each spins for 2^26 cycles
 * before it sleeps. main() comes too late to prevent that, and before main() the environment cannot
 * be changed. But OpenBLAS counts the cores that the process may run on: so that is one core while
 * libraries initialise. */
#include "blas-start.h"

#include <effcode/runtime.h>
#include <sched.h>

static cpu_set_t allowed;
static gboolean narrowed;

static void narrow_to_one_core(int argc G_GNUC_UNUSED, char **argv G_GNUC_UNUSED, char **envp)
{
    for (; *envp != NULL; envp++) {
        if (g_str_has_prefix(*envp, "OPENBLAS_NUM_THREADS="))
            return;
    }
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    narrowed = sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
               sched_setaffinity(0, sizeof one, &one) == 0;
}

/* The loader calls what is in this section before any library's constructor. */
static void (*const before_libraries)(int, char **, char **)
    __attribute__((section(".preinit_array"), used)) = narrow_to_one_core;

void blas_start_finish(void)
{
    if (narrowed)
        sched_setaffinity(0, sizeof allowed, &allowed);
    effcode_limit_blas_threads();
}
