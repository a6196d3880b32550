lib_tests += ['linear/assignment']
