custom_target(
  'manual',
  output: 'effcode.1',
  command: [files('make-manual'), effcode_command],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)
install_data(
  'completion.bash',
  rename: 'effcode',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)
install_subdir('../docs', install_dir: get_option('datadir') / 'doc' / 'effcode')
install_data('../README.md', install_dir: get_option('datadir') / 'doc' / 'effcode')
