/* Tests of kernels, which run once for each level. */
#pragma once

#include "kernels/cpu.h"

/* Adds the test PATH/LEVEL for each level that this CPU runs. It gets the level, by
 * GINT_TO_POINTER(). */
static inline void test_add_at_each_level(const char *path, GTestDataFunc test)
{
    for (EcCpuLevel level = EC_CPU_BASELINE; level <= ec_cpu_level(); level++) {
        g_autofree char *full_path = g_strdup_printf("%s/%s", path, ec_cpu_level_name(level));
        g_test_add_data_func(full_path, GINT_TO_POINTER(level), test);
    }
}
