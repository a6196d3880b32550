/* What concerns the whole process. */
#pragma once

#include <effcode/api.h>

G_BEGIN_DECLS

/* Bytes that one layer or audio stream may expect to take; see docs/limits.md. */
#define EFFCODE_MAX_MEMORY 8e9

/* The kernels in use: "baseline", "avx2" or "avx512". They are the best that the CPU runs, unless
 * the environment variable EFFCODE_CPU names a lower level. */
EFFCODE_API const char *effcode_kernel_level(void);

/* Sets OpenBLAS to one thread, unless OPENBLAS_NUM_THREADS is set. effcode has threads of its own,
 * and OpenBLAS's spin while idle. The count is process-wide, so the choice is the program's: the
 * plugin and the command call this at start. */
EFFCODE_API void effcode_limit_blas_threads(void);

G_END_DECLS
