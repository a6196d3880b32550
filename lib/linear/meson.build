lib_sources += files('assignment.c')
