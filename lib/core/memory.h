/* Storage that vector kernels can use. */
#pragma once

#include <glib.h>

/* Bytes in a cache line, and in the widest vector. */
#define EC_ALIGNMENT 64

static inline gsize ec_round_up(gsize value, gsize multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Aligned floats, all zero. Free them with g_aligned_free(). */
static inline float *ec_floats_new(gsize count)
{
    return g_aligned_alloc0(ec_round_up(count, EC_ALIGNMENT / sizeof(float)), sizeof(float),
                            EC_ALIGNMENT);
}

/* GLib aborts if an allocation fails, so ask this before any that a user's numbers can make large.
 * It refuses more than EFFCODE_MAX_MEMORY, or than the system will grant now. `subject` and
 * `remedy`, which may be empty, begin sentences. */
gboolean ec_check_memory(double bytes, const char *subject, const char *remedy, GError **error);
