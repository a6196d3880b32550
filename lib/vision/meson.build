lib_sources += files('patches.c', 'resample.c', 'wide-filter.c')
lib_sources += files('equaliser.c', 'noise-floor.c', 'whitener.c', 'whitening-kernels.c')
lib_sources += files('correlate.c', 'gabor.c')
