lib_sources += files('fft.c')
