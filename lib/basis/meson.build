lib_sources += files('directions.c', 'fixed.c', 'solve.c', 'sparse-axes.c')
lib_sources += files('kind.c', 'layer.c', 'observer.c', 'row-sample.c')
lib_sources += files('comparison.c', 'coring.c', 'patch-set.c')
