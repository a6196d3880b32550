#pragma once

#include <glib.h>

/* Debian's serial OpenBLAS gives wrong results to two callers at once. Hold this over each call. It
 * is NULL for any other build. */
GMutexLocker *ec_blas_lock_if_serial(void);
