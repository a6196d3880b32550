lib_sources += files('codebook.c', 'coder.c', 'inference.c', 'lasso.c')
lib_sources += files('atoms.c', 'clips.c', 'film-learner.c', 'learner.c', 'vector-learner.c')
lib_sources += files('frames.c', 'kind.c', 'samples.c')

lib_sources += custom_target(
  input: 'builtin.safetensors',
  output: 'builtin.c',
  command: [find_program('embed'), 'ec_builtin_model', '@INPUT@'],
  capture: true,
)
install_data(
  'builtin.safetensors',
  rename: 'sparse.safetensors',
  install_dir: get_option('datadir') / 'effcode',
)
lib_sources += files('stock.c')
