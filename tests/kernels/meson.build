lib_tests += ['kernels/drift']
lib_tests += ['kernels/signal']
lib_tests += ['kernels/contrast', 'kernels/moments']
lib_tests += ['kernels/bins', 'kernels/rows', 'kernels/spline', 'kernels/variance']
