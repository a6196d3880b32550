lib_tests += ['core/model-file', 'core/workers']
