support_includes = include_directories('..')
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    files('matrices.c', 'files.c', 'films.c', 'scenes.c', 'scores.c', 'streams.c'),
    files('shell.c'),
    c_args: '-DSOURCE_PATH="@0@"'.format(meson.project_source_root()),
    include_directories: support_includes,
    dependencies: effcode_internal_dep,
  ),
  include_directories: support_includes,
  sources: get_option('b_sanitize') == 'thread' ? files('tsan.c') : [],
)
