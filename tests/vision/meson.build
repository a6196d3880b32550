lib_tests += ['vision/whitener']
