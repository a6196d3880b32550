#include "core/pages.h"

#include <sys/mman.h>

#include "core/memory.h"

#define HUGE_PAGE ((gsize)2 << 20)

/* Clearing a huge page takes about as long as the faults of a fraction of its small ones. */
#define WORTH_A_HUGE_PAGE (HUGE_PAGE / 4)

float *ec_floats_reserve(gsize count)
{
    const gsize alignment = count * sizeof(float) >= WORTH_A_HUGE_PAGE ? HUGE_PAGE : EC_ALIGNMENT;
    const gsize size = ec_round_up(count * sizeof(float), alignment);
    float *floats = g_aligned_alloc(size, 1, alignment);
#ifdef MADV_HUGEPAGE
    if (alignment == HUGE_PAGE)
        madvise(floats, size, MADV_HUGEPAGE); /* only a hint */
#endif
    return floats;
}

EffcodeMatrix ec_matrix_reserve(gsize rows, gsize columns)
{
    const gsize stride = ec_round_up(columns, EC_ALIGNMENT / sizeof(float));
    return (EffcodeMatrix){ec_floats_reserve(rows * stride), rows, columns, stride};
}
