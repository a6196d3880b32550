lib_sources += files('fft.c', 'window.c')
