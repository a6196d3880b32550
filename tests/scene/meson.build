lib_tests += ['scene/layers']
