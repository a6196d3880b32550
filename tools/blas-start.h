/* Keeps OpenBLAS from starting threads. */
#pragma once

/* Call this first in main(). */
void blas_start_finish(void);
