lib_sources += files(
  'align.c',
  'band.c',
  'bins.c',
  'follow.c',
  'judge.c',
  'learner.c',
  'refine.c',
  'rough.c',
  'scene.c',
  'traits.c',
  'verdict.c',
  'wiener.c',
)
