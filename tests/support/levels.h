/* Tests of kernels, which run once for each level. */
#pragma once

#include "kernels/cpu.h"

/* Adds the test /family/level/name, which gets that level's table of `kernels`. */
static inline void test_add_at_level(const char *family, EcCpuLevel level, const char *name,
                                     gconstpointer kernels, GTestDataFunc test)
{
    g_autofree char *path = g_strdup_printf("/%s/%s/%s", family, ec_cpu_level_name(level), name);
    g_test_add_data_func(path, kernels, test);
}
