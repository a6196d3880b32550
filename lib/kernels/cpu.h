/* Run-time choice of kernels.
 *
 * A family of kernels is one source file that fills one table of functions. The build compiles it
 * once per level. Its header says EC_DECLARE_KERNELS(EcFooKernels, ec_foo_kernels), its source
 * defines `const EcFooKernels EC_KERNEL_TABLE(ec_foo_kernels)`, and callers use ec_foo_kernels().
 */
#pragma once

#include <glib.h>

typedef enum {
    EC_CPU_BASELINE, /* SSE2 or NEON */
    EC_CPU_AVX2,
    EC_CPU_AVX512,
} EcCpuLevel;

/* The best level that this CPU runs, capped by the environment's EFFCODE_CPU. */
EcCpuLevel ec_cpu_level(void);

const char *ec_cpu_level_name(EcCpuLevel level);

#if defined(__x86_64__)
#define EC_EACH_LEVEL(prefix) prefix##_baseline, prefix##_avx2, prefix##_avx512
#else
#define EC_EACH_LEVEL(prefix) prefix##_baseline
#endif

/* Declares name(), the table to use, and name_at(level), for a level up to ec_cpu_level(). */
#define EC_DECLARE_KERNELS(Table, name)                                                            \
    extern const Table EC_EACH_LEVEL(name);                                                        \
    static inline const Table *name##_at(EcCpuLevel level)                                         \
    {                                                                                              \
        static const Table *const tables[] = {EC_EACH_LEVEL(&name)};                               \
        return tables[level];                                                                      \
    }                                                                                              \
    static inline const Table *name(void)                                                          \
    {                                                                                              \
        return name##_at(ec_cpu_level());                                                          \
    }

#define EC_KERNEL_TABLE(name) G_PASTE(name##_, EC_LEVEL)
