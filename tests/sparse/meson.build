lib_tests += ['sparse/lasso', 'sparse/layer']
