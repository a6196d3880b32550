lib_sources += files('blas.c', 'errand.c', 'error.c', 'pages.c', 'pool.c', 'workers.c')
lib_sources += files('matrix.c', 'matrix64.c', 'memory.c')
lib_sources += files('model.c', 'model-file.c', 'setting.c')
lib_sources += files('npy-header.c', 'npy-reader.c', 'npy-writer.c')
