lib_tests += ['transform/fft']
