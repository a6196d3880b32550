lib_sources += files('blas.c', 'error.c', 'matrix.c', 'matrix64.c', 'model.c', 'model-file.c', 'pages.c', 'workers.c')
