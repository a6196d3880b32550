lib_tests += 'slow/slow'
