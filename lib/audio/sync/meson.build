lib_sources += files('clock.c', 'drift.c', 'lag.c', 'survey.c', 'sync.c', 'tap.c')
