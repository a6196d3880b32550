lib_tests += ['core/model-file', 'core/workers']
lib_tests += ['core/npy']
