lib_sources += files('atoms.c', 'codebook.c', 'coder.c', 'frames.c', 'inference.c', 'kind.c')
