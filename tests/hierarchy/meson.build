lib_tests += ['hierarchy/bilinear', 'hierarchy/variance']
