lib_sources += files('blas.c', 'error.c', 'matrix.c', 'model-file.c', 'workers.c')
