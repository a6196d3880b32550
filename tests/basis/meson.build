lib_tests += ['basis/basis']
