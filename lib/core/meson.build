lib_sources += files('blas.c', 'error.c', 'matrix.c', 'workers.c')
