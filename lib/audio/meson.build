lib_sources += files('backlog.c', 'convolver.c', 'filter-bank.c', 'schedule.c', 'stream.c')
