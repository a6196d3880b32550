lib_sources += files(
  'algebra.c',
  'assignment.c',
  'eigen.c',
  'ica.c',
  'joint-diagonalisation.c',
  'likelihood.c',
  'matching.c',
  'oriented.c',
  'projection.c',
  'whitening.c',
)
lib_sources += files('random-rotation.c')
