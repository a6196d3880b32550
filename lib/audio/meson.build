lib_sources += files('backlog.c', 'convolver.c', 'filter-bank.c', 'schedule.c', 'stream.c')
lib_sources += files('delays.c', 'ladder.c', 'partition.c', 'teacher.c', 'watch.c')
lib_sources += files('gate.c', 'instant-evidence.c', 'instant-methods.c', 'instant.c', 'reservoir.c')
lib_sources += files('instant-learner.c', 'offset.c', 'reference.c', 'select.c', 'separator.c')
lib_sources += files(
  'limiter.c',
  'taper.c',
  'whitener-filters.c',
  'whitener-learner.c',
  'whitener-spectra.c',
  'whitener.c',
)
lib_sources += files(
  'screened-learner.c',
  'screening-record.c',
  'screening.c',
  'subarray.c',
  'survey.c',
)
subdir('room')
subdir('talkers')
subdir('sync')
