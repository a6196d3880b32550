#include "kernels/cpu.h"

#include <effcode/runtime.h>

static const char *const level_names[] = {"baseline", "avx2", "avx512"};

static EcCpuLevel supported_level(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return EC_CPU_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return EC_CPU_AVX2;
#endif
    return EC_CPU_BASELINE;
}

static gpointer choose_level(G_GNUC_UNUSED gpointer data)
{
    static EcCpuLevel level;
    const char *cap = g_getenv("EFFCODE_CPU");

    level = supported_level();
    if (cap == NULL || *cap == '\0')
        return &level;
    for (EcCpuLevel named = EC_CPU_BASELINE; named <= EC_CPU_AVX512; named++) {
        if (g_ascii_strcasecmp(cap, level_names[named]) == 0) {
            level = MIN(level, named);
            return &level;
        }
    }
    g_message("EFFCODE_CPU=%s is ignored: it takes baseline, avx2 or avx512", cap);
    return &level;
}

EcCpuLevel ec_cpu_level(void)
{
    static GOnce once = G_ONCE_INIT;
    return *(const EcCpuLevel *)g_once(&once, choose_level, NULL);
}

const char *ec_cpu_level_name(EcCpuLevel level)
{
    return level_names[level];
}

const char *effcode_kernel_level(void)
{
    return ec_cpu_level_name(ec_cpu_level());
}
