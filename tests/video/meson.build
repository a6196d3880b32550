lib_tests += ['video/layer', 'video/picture']
