lib_tests += ['basis/basis', 'basis/comparison']
