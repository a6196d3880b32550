lib_sources += files('counter.c', 'excerpts.c', 'novelty.c')
