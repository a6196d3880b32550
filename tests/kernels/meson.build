lib_tests += ['kernels/signal']
