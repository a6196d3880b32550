/* Flush-to-zero. A decaying float goes subnormal and stays there, which many CPUs compute slowly.
 */
#pragma once

#include <glib.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

typedef guint64 EcFloatMode;

static inline void ec_float_mode_set(EcFloatMode mode)
{
#if defined(__x86_64__)
    _mm_setcsr((unsigned)mode);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
#else
    (void)mode;
#endif
}

/* Makes this thread flush subnormals. Returns the mode to give ec_float_mode_set() afterwards. */
static inline EcFloatMode ec_flush_subnormals(void)
{
    EcFloatMode mode = 0;
#if defined(__x86_64__)
    mode = _mm_getcsr();
    ec_float_mode_set(mode | 0x8040); /* FTZ and DAZ */
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    ec_float_mode_set(mode | 1U << 24); /* FZ */
#endif
    return mode;
}
