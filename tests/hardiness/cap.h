/* A cap on memory, under which a careless allocation aborts the test. */
#pragma once

#include <glib.h>
#include <sys/resource.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CAN_CAP_MEMORY FALSE /* a sanitizer maps terabytes */
#else
#define CAN_CAP_MEMORY TRUE
#endif

/* Lets this process, and those that it starts, map `bytes` more than it has now. */
static inline void test_cap_memory(gsize bytes)
{
    g_autofree char *pages = NULL;
    struct rlimit limit;
    g_assert_true(g_file_get_contents("/proc/self/statm", &pages, NULL, NULL));
    g_assert_no_errno(getrlimit(RLIMIT_AS, &limit));
    limit.rlim_cur = MIN(g_ascii_strtoull(pages, NULL, 10) * getpagesize() + bytes, limit.rlim_max);
    if (CAN_CAP_MEMORY)
        g_assert_no_errno(setrlimit(RLIMIT_AS, &limit));
}
